"""UTD-MHAD's skeleton files as published (Chen, Jafari and Kehtarnavaz, 2015)."""

import re
from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.recording import Recording, build_recording
from kinedge_export.datasets.formats.layouts import KINECT_LIMBS
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons

_RATE_HZ = 30
ACTIONS = tuple(
    """swipe_left swipe_right wave clap throw cross_arms basketball_shoot draw_x
    draw_circle_clockwise draw_circle_anticlockwise draw_triangle bowling boxing baseball_swing
    tennis_swing arm_curl tennis_serve push knock catch pick_up_and_throw jog walk sit_to_stand
    stand_to_sit lunge squat""".split()  # noqa: SIM905 (reads better than 27 quoted lines)
)
_JOINTS = ("head", "neck", "spine", "pelvis", *KINECT_LIMBS)
_FILE_NAME_PATTERN = re.compile(r"a(\d+)_s(\d+)_t(\d+)_skeleton\.mat")


def parse_file_name(path: Path) -> tuple[str, str] | None:
    """Return the subject and the label in a name such as a1_s2_t3_skeleton.mat."""
    match = _FILE_NAME_PATTERN.fullmatch(path.name)
    if match and 1 <= int(match[1]) <= len(ACTIONS):
        return str(int(match[2])), ACTIONS[int(match[1]) - 1]
    return None


def read_skeletons(path: Path, _options: ConversionOptions | None = None) -> RawSkeletons:
    """Read the `d_skel` array of a `.mat` file."""
    from scipy.io import loadmat  # slow to import, and only this format needs it

    try:
        positions = np.moveaxis(loadmat(path)["d_skel"].astype(np.float64), 2, 0)
    except Exception as error:  # SciPy raises many exception types for a corrupt file
        raise KinedgeError(
            f"{path}: is not a UTD-MHAD skeleton file ({error!r}). Download it again."
        ) from error
    if positions.shape[1:] != (len(_JOINTS), 3) or not len(positions):
        raise KinedgeError(
            f"{path}: `d_skel` must have shape (20, 3, frames), got "
            f"{(*positions.shape[1:], len(positions))}. Download it again."
        )
    times = np.arange(len(positions), dtype=np.float64) / _RATE_HZ
    return RawSkeletons(path, _JOINTS, positions, [0] * len(positions), times)


def read_recording(path: Path) -> Recording:
    """Read a `.mat` file, whose units and axes are already kinedge's."""
    skeletons = read_skeletons(path)
    return build_recording(skeletons.clock, skeletons.people, skeletons.values, _JOINTS)
