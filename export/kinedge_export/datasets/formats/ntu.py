"""NTU RGB+D's `.skeleton` files (Shahroudy, Liu, Ng and Wang, 2016), and its 120 actions."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_table import read_lines
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.recording import Recording
from kinedge_export.datasets.formats.layouts import KINECT_2
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons

_RATE_HZ = 30
_FILE_NAME_PATTERN = re.compile(r"S\d{3}C\d{3}P(\d{3})R\d{3}A(\d{3})")
_JOINT_COUNT = len(KINECT_2.joints)
_EMPTY_BODY_LINES = ["0 " * 12] * _JOINT_COUNT
_POSITION_AND_STATE_COLUMNS = (0, 1, 2, 11)
_ACTION_NAMES = """
drink_water eat brush_teeth brush_hair drop pick_up throw sit_down stand_up clap
read write tear_paper put_on_jacket take_off_jacket put_on_shoe take_off_shoe put_on_glasses
take_off_glasses put_on_hat take_off_hat cheer wave kick_something reach_into_pocket hop jump
phone_call play_with_phone type point selfie check_time rub_hands bow shake_head wipe_face salute
put_palms_together cross_hands sneeze stagger fall touch_head touch_chest touch_back touch_neck
vomit fan_self punch_person kick_person push_person pat_on_back point_at_person hug give_something
touch_pocket shake_hands walk_towards walk_apart
put_on_headphones take_off_headphones shoot_at_basket bounce_ball tennis_swing juggle_ball hush
flick_hair thumb_up thumb_down ok_sign victory_sign staple count_money cut_nails cut_paper
snap_fingers open_bottle sniff squat toss_coin fold_paper ball_up_paper play_magic_cube
cream_on_face cream_on_hand put_on_bag take_off_bag put_into_bag take_out_of_bag open_box
move_heavy_object shake_fist throw_hat hands_up cross_arms arm_circles arm_swings run_on_the_spot
butt_kicks cross_toe_touch side_kick yawn stretch blow_nose hit_with_object wield_knife knock_over
grab_stuff shoot_with_gun step_on_foot high_five cheers_and_drink carry_together take_photo follow
whisper exchange_things support_person rock_paper_scissors
"""
ACTIONS = dict(enumerate(_ACTION_NAMES.split(), 1))


def parse_file_name(path: Path) -> tuple[str, str] | None:
    """Return the subject and the label in a name such as S001C002P003R002A023."""
    match = _FILE_NAME_PATTERN.fullmatch(path.stem)
    return (match[1], ACTIONS[int(match[2])]) if match and int(match[2]) in ACTIONS else None


def read_skeletons(path: Path, _options: ConversionOptions) -> RawSkeletons:
    """Read a `.skeleton` file, numbering its bodies from 0."""
    lines = iter([line for line in read_lines(path) if line.strip()])
    # The sensor's ids have 17 digits, which a spreadsheet would round.
    person_ids: dict[str, int] = {}
    clock: list[int] = []
    joint_lines: list[str] = []
    people: list[PersonId | None] = []
    frame = 0
    try:
        for frame in range(int(next(lines))):
            body_count = int(next(lines))
            for _ in range(body_count):
                people.append(person_ids.setdefault(next(lines).split()[0], len(person_ids)))
                joint_lines += islice(lines, int(next(lines)))
                if len(joint_lines) != _JOINT_COUNT * len(people):
                    raise ValueError(f"a body lacks its {_JOINT_COUNT} joints")
            if not body_count:
                people.append(None)
                joint_lines += _EMPTY_BODY_LINES
            clock += [frame] * max(body_count, 1)
        values = np.loadtxt(joint_lines or _EMPTY_BODY_LINES, usecols=_POSITION_AND_STATE_COLUMNS)
    except (StopIteration, ValueError) as error:
        raise KinedgeError(
            f"{path}, by frame {frame + 1}: is not a complete NTU RGB+D skeleton file "
            f"({str(error) or 'it ends early'}). Download it again, or remove it."
        ) from error
    return RawSkeletons(
        path,
        KINECT_2.joints,
        values.reshape(-1, _JOINT_COUNT, len(_POSITION_AND_STATE_COLUMNS)),
        people or [None],
        np.array(clock or [0], np.float64),
        is_frame_number=True,
        rate_hz=_RATE_HZ,
    )


def find_actor(recording: Recording) -> PersonId | None:
    """Among several bodies, return the one that moves most, as the dataset's authors do."""
    row_people = np.array(recording.people)

    def measure_motion(person: PersonId) -> float:
        poses = np.ma.masked_invalid(recording.poses[row_people == person])
        return float(poses.var(axis=0).sum() * len(poses))

    people = [person for person in dict.fromkeys(recording.people) if person is not None]
    return max(people, key=measure_motion) if len(people) > 1 else None
