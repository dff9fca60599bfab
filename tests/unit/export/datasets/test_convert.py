import json

import numpy as np
import pytest

from cli_helpers import get_error_output, run_command
from kinedge import JOINTS, KinedgeError, read_recording
from kinedge.performer import Performer
from kinedge.skeletons.joints import mirror_joint_name
from kinedge_export.cli.commands.convert import convert
from kinedge_export.datasets.loading import load_dataset

EXPECTED_POSES = Performer().perform(["raise_left_hand"]).recording.poses[20:30]

# Each vendor's joint order and scale, independent of `layouts.py`. A dash is an extra joint.
KINECT_JOINTS = (
    "pelvis spine neck head left_shoulder left_elbow left_wrist left_hand right_shoulder "
    "right_elbow right_wrist right_hand left_hip left_knee left_ankle left_foot right_hip "
    "right_knee right_ankle right_foot"
)
VENDOR_LAYOUTS = {
    "kinect-v1": (KINECT_JOINTS, (1, 1, 1)),
    "kinect-v2": (KINECT_JOINTS + " - - - - -", (1, 1, 1)),
    "openni": (
        "head neck left_shoulder right_shoulder left_elbow right_elbow left_hand right_hand spine "
        "left_hip right_hip left_knee right_knee left_foot right_foot",
        (1000, 1000, 1000),
    ),
    "azure-kinect": (
        "pelvis spine - neck - left_shoulder left_elbow left_wrist left_hand - - - right_shoulder "
        "right_elbow right_wrist right_hand - - left_hip left_knee left_ankle left_foot right_hip "
        "right_knee right_ankle right_foot head - - - - -",
        (-1000, -1000, 1000),
    ),
    "mediapipe": (
        "- - - - - - - head head - - left_shoulder right_shoulder left_elbow right_elbow "
        "left_wrist right_wrist - - - - - - left_hip right_hip left_knee right_knee left_ankle "
        "right_ankle - - left_foot right_foot",
        (-1, -1, 1),
    ),
}


def run_convert(source, output_directory, **options):
    """Run the command in this process, with `options` as its flags."""
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]
    convert.main([str(source), "-o", str(output_directory), *flags], standalone_mode=False)


def to_vendor_layout(layout, poses=EXPECTED_POSES):
    names, scale = VENDOR_LAYOUTS[layout]
    return poses[:, [JOINTS.index(n.replace("-", "spine")) for n in names.split()]] * scale


def assert_expected_motion(recording, layout="kinect-v1"):
    shared_joints = [
        JOINTS.index(name) for name in VENDOR_LAYOUTS[layout][0].split() if name != "-"
    ]
    np.testing.assert_allclose(
        recording.poses[:, shared_joints], EXPECTED_POSES[:, shared_joints], atol=1e-4
    )
    np.testing.assert_allclose(np.diff(recording.times), 0.04, atol=1e-5)


@pytest.fixture
def convert_array(tmp_path):
    """Convert an array, saved as .npy or, with `csv_options` for `np.savetxt`, as CSV."""

    def convert_one(array, csv_options=None, **options):
        source = tmp_path / ("in.npy" if csv_options is None else "in.csv")
        if csv_options is None:
            np.save(source, array)
        else:
            np.savetxt(source, array, **{"delimiter": ",", "comments": "", **csv_options})
        run_convert(source, tmp_path / "out", **options)
        return read_recording(tmp_path / "out" / "in.csv")

    return convert_one


@pytest.mark.parametrize("layout", VENDOR_LAYOUTS)
def test_layout_is_converted_to_native_joints_units_and_axes(convert_array, layout):
    assert_expected_motion(convert_array(to_vendor_layout(layout), layout=layout, rate=25), layout)


@pytest.mark.parametrize(("layout", "threshold"), [("kinect-v2", 0), ("mediapipe", 0.3)])
def test_untracked_joints_become_unseen(convert_array, layout, threshold):
    tracked = to_vendor_layout(layout)
    confidence = np.ones(tracked.shape[:2])
    confidence[3, VENDOR_LAYOUTS[layout][0].split().index("left_wrist")] = threshold
    poses = convert_array(np.dstack([tracked, confidence]), layout=layout, rate=25).poses
    assert np.flatnonzero(np.isnan(poses[:, JOINTS.index("left_wrist"), 0])).tolist() == [3]


def test_mirrored_option_undoes_reflection(convert_array):
    mirrored = EXPECTED_POSES[:, [JOINTS.index(mirror_joint_name(joint)) for joint in JOINTS]] * (
        -1,
        1,
        1,
    )
    tracked = to_vendor_layout("kinect-v1", mirrored)
    assert_expected_motion(convert_array(tracked, layout="kinect-v1", rate=25, mirrored=True))


def test_array_with_several_people(convert_array):
    pair = np.stack([to_vendor_layout("kinect-v1")] * 2, axis=1)
    pair[1:, 1] = 0
    frames = list(convert_array(pair, layout="kinect-v1", rate=25))
    assert [list(frame.people) for frame in frames[:2]] == [[0, 1], [0]]


FLAT_POSES = to_vendor_layout("kinect-v1").reshape(10, -1)
FRAME_NUMBERS = np.arange(10)
NAMED_HEADER = ",".join(f"{joint}_{axis}" for joint in KINECT_JOINTS.split() for axis in "xyz")
NUMBERED_COLUMNS = [f"{axis}{n}" for n in range(20) for axis in "xyz"]
LAYOUT = {"layout": "kinect-v1"}
TABLES = {
    "bare": (FLAT_POSES, {}, {**LAYOUT, "rate": 25}),
    "spaces": (FLAT_POSES, {"delimiter": " "}, {**LAYOUT, "rate": 25}),
    "time first": (np.c_[FRAME_NUMBERS * 0.04, FLAT_POSES], {"delimiter": "\t"}, LAYOUT),
    "by pandas": (
        np.c_[FRAME_NUMBERS, FLAT_POSES],
        {"header": "," + ",".join(map(str, range(60)))},
        {**LAYOUT, "rate": 25},
    ),
    "all x, then y, then z": (
        np.c_[
            FRAME_NUMBERS + 500,
            FLAT_POSES[:, ::3],
            FLAT_POSES[:, 1::3],
            FLAT_POSES[:, 2::3],
            FRAME_NUMBERS,
        ],
        {"header": ",".join(["frame", *(f"{a}{n}" for a in "xyz" for n in range(20)), "class"])},
        {**LAYOUT, "rate": 25},
    ),
    "sorted by name": (
        FLAT_POSES[:, np.argsort(NUMBERED_COLUMNS)],
        {"header": ",".join(sorted(NUMBERED_COLUMNS))},
        {**LAYOUT, "rate": 25},
    ),
    "named, in other units and axes": (
        np.c_[
            FRAME_NUMBERS * 40,
            (to_vendor_layout("kinect-v1")[..., [0, 2, 1]] * (100, 100, -100)).reshape(10, -1),
        ],
        {"header": "t," + NAMED_HEADER},
        {"units": "cm", "time_units": "ms", "axes": "x,-z,y"},
    ),
}


@pytest.mark.parametrize(("array", "csv_options", "options"), TABLES.values(), ids=TABLES)
def test_table_is_converted(convert_array, array, csv_options, options):
    assert_expected_motion(convert_array(array, csv_options, **options))


def test_tracking_state_columns_mask_joints(convert_array):
    header = ",".join(
        f"{j}_{part}" for j in KINECT_JOINTS.split() for part in ("X", "Y", "Z", "TrackingState")
    )
    values = np.dstack([to_vendor_layout("kinect-v1"), np.full((10, 20), 2)])
    values[4, 3, 3] = 0
    poses = convert_array(values.reshape(10, -1), {"header": header}, rate=25).poses
    assert np.argwhere(np.isnan(poses[..., 0])).tolist() == [[4, JOINTS.index("head")]]


IMAGE_LANDMARKS = (to_vendor_layout("mediapipe") - (0, 0, 2.8)) / 3 + (0.5, 0.5, 0)


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (FLAT_POSES, {"rate": 25}, "Give --layout"),
        (FLAT_POSES, LAYOUT, "no times.*--rate"),
        (FLAT_POSES, {"layout": "kinect-v2", "rate": 25}, r"shape \(10, 60\)"),
        (FLAT_POSES * 1000, {**LAYOUT, "rate": 25}, "--units mm"),
        (FLAT_POSES, {**LAYOUT, "rate": 25, "units": "mm"}, "not in meters"),
        (-FLAT_POSES, {**LAYOUT, "rate": 25}, "upside down"),
        (FLAT_POSES * 0, {**LAYOUT, "rate": 25}, "nobody is seen"),
        (FLAT_POSES, {**LAYOUT, "rate": 25, "axes": "x,x,z"}, "each axis once"),
        (np.array([{}]), {**LAYOUT, "rate": 25}, "not a plain NumPy array"),
        (IMAGE_LANDMARKS, {"layout": "mediapipe", "rate": 25}, "pose_world_landmarks"),
    ],
)
def test_wrong_options_are_rejected_without_output(
    convert_array, tmp_path, array, options, message
):
    with pytest.raises(KinedgeError, match=message):
        convert_array(array, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def list_subjects_and_labels(directory):
    return [(item.subject, item.spans[0].label) for item in load_dataset([directory])]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["high_wave_s01_a.npy", "=1+1_s2_a.npy"], {"pattern": "{label}_s{subject}_*"}),
        (["high_wave/1/labels.npy", "=1+1/2/labels.npy"], {}),
        (["a.npy", "b.npy"], {"labels": "table.csv"}),
    ],
)
def test_labels_come_from_pattern_directories_or_table(tmp_path, names, options):
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "in" / name, FLAT_POSES)
    (tmp_path / "table.csv").write_text("file;label;subject\na.npy;high_wave;1\nb.npy;=1+1;2\n")
    if "labels" in options:
        options = {"labels": tmp_path / options["labels"]}
    run_convert(tmp_path / "in", tmp_path / "out", rate=25, **LAYOUT, **options)
    assert sorted(list_subjects_and_labels(tmp_path / "out")) == [("1", "high_wave"), ("2", "=1+1")]


def format_ntu_file(frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, joints in bodies.items():
            lines += [f"{body} 0 1 1 1 1 0 0.02 0.05 2", 25]
            for n, (x, y, z) in enumerate(joints):
                lines.append(
                    f"{x} {y} {z} 277 191 1036 519 -0.2 0.05 0.96 -0.1 {0 if n == 19 else 2}"
                )
    return "\r\n".join(map(str, lines)) + "\r\n"


def test_ntu_files_give_names_subjects_and_the_main_actor(tmp_path, capsys):
    actor = to_vendor_layout("kinect-v2")
    frames = [{72057594037931101: actor[0] + 1, 72057594037931102: pose} for pose in actor]
    (tmp_path / "S001C002P003R002A023.skeleton").write_text(format_ntu_file([{}, *frames]))
    (tmp_path / "S001C002P003R002A024.skeleton").write_text("0\n")
    run_convert(tmp_path, tmp_path / "out")
    assert "Left out, with nobody seen: 1" in capsys.readouterr().out
    [item] = load_dataset([tmp_path / "out"])
    assert (item.subject, item.spans[0].label, item.spans[0].person) == ("3", "wave", 1)
    last = list(item.recording)[-1]
    assert last.t == pytest.approx(10 / 30, abs=1e-6)
    np.testing.assert_allclose(last.people[1][:-1], EXPECTED_POSES[-1, :-1], atol=1e-4)
    assert np.isnan(last.people[1][JOINTS.index("right_foot")]).all()

    (tmp_path / "S001C002P003R002A024.skeleton").write_text(format_ntu_file(frames)[:-400])
    with pytest.raises(KinedgeError, match=r"A024\.skeleton, by frame 10"):
        run_convert(tmp_path, tmp_path / "again")


def test_utd_mhad_converts_once_and_is_never_overwritten(public_dataset, tmp_path):
    source = public_dataset("utd-mhad")
    result = run_command("kinedge-export", "convert", source, "-o", tmp_path)
    assert "Recordings: 861, labels: 27, subjects: 8" in result.stdout, result.stderr
    for original, converted in zip(
        *(load_dataset([f], ["8"]) for f in (source, tmp_path)), strict=True
    ):
        assert original.spans[0].label == converted.spans[0].label
        np.testing.assert_allclose(converted.recording.poses, original.recording.poses, atol=6e-5)
    assert "already exists" in get_error_output(
        run_command("kinedge-export", "convert", source, "-o", tmp_path)
    )


@pytest.fixture
def convert_text(tmp_path):
    def convert_file(lines, name="in.csv", **options):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        run_convert(tmp_path / name, tmp_path / "out", **options)
        return read_recording(tmp_path / "out" / "in.csv")

    return convert_file


def format_cells(*values):
    return ",".join(map(str, np.hstack(values).tolist()))


@pytest.mark.parametrize("cell_format", ["{} {} {}", '"<{}, {}, {}>"', '"[{},{},{}]"'])
def test_cells_that_hold_a_vector(convert_text, cell_format):
    rows = (
        ",".join([*(cell_format.format(*point) for point in pose), "good"])
        for pose in to_vendor_layout("kinect-v1")
    )
    assert_expected_motion(
        convert_text([",".join([*KINECT_JOINTS.split(), "quality"]), *rows], rate=25)
    )


@pytest.mark.parametrize("has_frame_column", [True, False])
def test_row_per_landmark_with_indices(convert_text, has_frame_column):
    lines = [f"{'frame' if has_frame_column else 'note'},landmark_index,x,y,z,visibility"]
    for frame, pose in enumerate(to_vendor_layout("mediapipe")):
        lines += [format_cells(frame, index, point, 0.9) for index, point in enumerate(pose)]
    assert_expected_motion(convert_text(lines, layout="mediapipe", rate=25), "mediapipe")


LANDMARK_LINES = [
    f"{frame * 40},{person},PoseLandmark.{name.upper()},{format_cells(point + person)}"
    for frame, pose in enumerate(EXPECTED_POSES)
    for person in (0, 1)
    for name, point in zip(JOINTS, pose, strict=True)
]


def test_row_per_landmark_with_names_and_two_people(convert_text):
    recording = convert_text(["time_ms,person,landmark,x_m,y_m,z_m", *LANDMARK_LINES])
    assert recording.people == [0, 1] * 10
    np.testing.assert_allclose(recording.poses[1::2], EXPECTED_POSES + 1, atol=1e-4)


def test_row_per_landmark_never_overwrites_a_position(convert_text):
    with pytest.raises(KinedgeError, match="line 2: head has a second position"):
        convert_text(["time_ms,who,landmark,x,y,z", *LANDMARK_LINES])


def test_two_people_without_times_share_frames(convert_text):
    rows = (format_cells(person, pose + person) for pose in FLAT_POSES for person in (0, 1))
    recording = convert_text([f"person,{NAMED_HEADER}", *rows], rate=25)
    np.testing.assert_allclose(recording.times, FRAME_NUMBERS.repeat(2) / 25)


def test_rounded_times_are_rejected_with_rate_too(convert_text):
    rows = (format_cells(frame // 4, pose) for frame, pose in enumerate(FLAT_POSES))
    with pytest.raises(KinedgeError, match="line 3: has the same 't' as line 2"):
        convert_text([f"t,{NAMED_HEADER}", *rows], rate=25)


def test_rate_uses_the_frame_column_instead_of_rounded_times(convert_text):
    rows = (format_cells(frame // 4, frame, pose) for frame, pose in enumerate(FLAT_POSES))
    assert_expected_motion(convert_text([f"t,frame,{NAMED_HEADER}", *rows], rate=25))


def format_body_tracking(poses):
    frames = [
        {
            "frame_id": index,
            "timestamp_usec": 500_000 + 40_000 * index,
            "num_bodies": 1,
            "bodies": [{"body_id": 3, "joint_positions": pose, "joint_orientations": []}],
        }
        for index, pose in enumerate(poses.tolist())
    ]
    return json.dumps({"k4abt_sdk_version": "1.1.2", "frames": frames}, indent=4).splitlines()


def test_azure_kinect_json_needs_no_options(convert_text):
    recording = convert_text(format_body_tracking(to_vendor_layout("azure-kinect")), "in.json")
    assert_expected_motion(recording, "azure-kinect")
    assert set(recording.people) == {3}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (format_body_tracking(to_vendor_layout("openni")), r"frames\[0\]: .*32 `joint_positions`"),
        (format_body_tracking(to_vendor_layout("azure-kinect"))[:99], "is not Azure Kinect"),
    ],
)
def test_invalid_azure_kinect_json_is_rejected(convert_text, lines, message):
    with pytest.raises(KinedgeError, match=message):
        convert_text(lines, "in.json")


def test_skeleton_log_is_converted(convert_text):
    messages = (
        {"t": frame * 40, "people": [{"person": 1, "joints": dict(zip(JOINTS, pose, strict=True))}]}
        for frame, pose in enumerate(EXPECTED_POSES.tolist())
    )
    assert_expected_motion(convert_text(map(json.dumps, messages), "in.jsonl", time_units="ms"))


def test_joints_that_give_no_usable_person_are_rejected(convert_text):
    header = NAMED_HEADER.replace("shoulder", "acromion")
    with pytest.raises(KinedgeError, match=r"no left_shoulder.*unknown: left_acromion"):
        convert_text([header, *map(format_cells, FLAT_POSES)], rate=25)


def test_files_of_another_format_are_reported(tmp_path, capsys):
    np.save(tmp_path / "a.npy", FLAT_POSES)
    for name in ("b.csv", "README.txt"):
        (tmp_path / name).touch()
    run_convert(tmp_path, tmp_path / "out", rate=25, **LAYOUT)
    assert f"of another format: 1, such as {tmp_path / 'b.csv'}" in capsys.readouterr().out
