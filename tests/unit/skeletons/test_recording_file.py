import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import JOINTS, Frame, KinedgeError, read_recording
from kinedge.performer import Performer
from kinedge.skeletons import csv_table
from kinedge.skeletons.recording_file import recording_of, write_recording

CLEAN_CSV = """\
t,head_x,head_y,head_z,left_hand_x,left_hand_y,left_hand_z,pelvis_x,pelvis_y,pelvis_z
0.0,0.1,0.7,2.5,-0.3,0.1,2.4,0.1,-0.1,2.5
0.1,0.1,0.7,2.5,,,,0.1,-0.1,2.5
0.2,0.1,0.7,2.5,-0.3,0.3,2.4,0.1,-0.1,2.5
0.3,0.1,0.7,2.5,-0.3,0.4,2.4,0.1,-0.1,2.5
0.4,0.1,0.7,2.5,-0.3,0.5,2.4,0.1,-0.1,2.5
"""
HEADER, *ROWS = CLEAN_CSV.splitlines()
LEFT_HAND = JOINTS.index("left_hand")


@pytest.fixture
def read_csv(tmp_path):
    def read_content(content):
        path = tmp_path / "clip.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_recording(path)

    return read_content


def transform_cells(transform, header=HEADER):
    rows = (
        [transform(column, cell) if cell else "" for column, cell in enumerate(row.split(","))]
        for row in ROWS
    )
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def quote_cells(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


def test_clean_file_is_parsed(read_csv):
    frames = list(read_csv(CLEAN_CSV))
    assert [frame.t for frame in frames] == [0, 0.1, 0.2, 0.3, 0.4]
    assert frames[2].people[0][LEFT_HAND] == pytest.approx([-0.3, 0.3, 2.4])
    assert np.isnan(frames[1].people[0][LEFT_HAND]).all()
    assert np.isnan(frames[0].people[0][JOINTS.index("left_wrist")]).all()


FORMATTING_VARIANTS = {
    "semicolons and decimal commas": CLEAN_CSV.replace(",", ";").replace(".", ","),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "UTF-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "CR CR LF": CLEAN_CSV.replace("\n", "\r\r\n"),
    "upper case and spaces": CLEAN_CSV.upper().replace(",", " , "),
    "Kinect's names": CLEAN_CSV.replace("left_hand_x", "HandLeft_X").replace("pelvis", "SpineBase"),
    "words": CLEAN_CSV.replace("left_hand_", "Left Hand.Position.").replace("t,", "Time (s),", 1),
    "extra columns": "".join(f'"a, note",{line},max\n' for line in CLEAN_CSV.splitlines()),
    "empty rows": CLEAN_CSV.replace("\n", "\n\n,,,,,,,,,\n"),
    "title": "Kitchen; Tuesday, take 2\n\n" + CLEAN_CSV,
    "quotes and decimal commas": quote_cells(CLEAN_CSV).replace(".", ","),
    "no last newline": CLEAN_CSV.strip(),
    "truncated": CLEAN_CSV + "0.5,0.1,0.7,2.5,-0.3,0.5,2",
    "truncated at a sign": CLEAN_CSV + "0.5,0.1,0.7,2.5,-0.3,0.5,2.4,0.1,-0.1,-",
    "truncated in quotes": quote_cells(CLEAN_CSV) + '"0.5","0.',
    "truncated by a power failure": CLEAN_CSV + "0.5,0.1" + "\0" * 300,
    "a repeated time": CLEAN_CSV + "0.4,1,1,1,1,1,1,1,1,1\n",
    "a repeated row": CLEAN_CSV.replace(ROWS[1], "\n".join([ROWS[1]] * 3)),
    "row numbers as id": "".join(
        f"{number or 'id'},{line}\n" for number, line in enumerate([HEADER, *ROWS])
    ),
    "palm for hand": CLEAN_CSV.replace("hand", "palm"),
    "time in seconds": CLEAN_CSV.replace("t,", "Time (seconds),", 1),
    "ISO 8601 times": CLEAN_CSV.replace("\n0.", "\n2026-12-31T23:59:59."),
    "ISO 8601 times with a zone": re.sub(r"\n0(\.\d)", r"\n2026-01-01 10:00:00\1+02:00", CLEAN_CSV),
    "clock times": CLEAN_CSV.replace("\n0.", "\n0:00:00."),
    **{
        name: transform_cells(
            lambda column, cell, scale=scale: cell if column else round(float(cell) * scale),
            HEADER.replace("t,", f"{name},", 1),
        )
        for name, scale in {
            "time_msec": 1e3,
            "TimestampUsec": 1e6,
            "t [µs]": 1e6,
            "millis": 1e3,
        }.items()
    },
    "stated units": transform_cells(
        lambda column, cell: round(float(cell) * 1000),
        HEADER.replace("t,", "t_ms,", 1)
        .replace("_x", "_x (mm)")
        .replace("_y", "_y [mm]")
        .replace("_z", "_z_mm"),
    ),
    **{
        f"unseen as {cells}": CLEAN_CSV.replace(",,,,", f",{cells},")
        for cells in (
            "0,0,0",
            "NaN,nan,NA",
            "inf,1,1",
            "1e99,1,1",
            "1,,1",
            "-1,-1,-1",
            "9999,9999,9999",
            " , , ",
        )
    },
}


@pytest.mark.parametrize("content", FORMATTING_VARIANTS.values(), ids=FORMATTING_VARIANTS)
def test_formatting_variants_give_the_same_recording(read_csv, content):
    clean, recording = read_csv(CLEAN_CSV), read_csv(content)
    assert recording.people == clean.people
    np.testing.assert_allclose(recording.times, clean.times)
    np.testing.assert_allclose(recording.poses, clean.poses, atol=1e-6)


INVALID_FILES = {
    "is empty": "\n",
    "no frames": HEADER + "\n",
    "over 2,000,000 lines": HEADER + "\n0" * 2_000_001,
    "over 200,000,000 cells": HEADER + "," * 1000 + "\n0" * 200_000,
    "no header": "\n".join(ROWS),
    "line 1: is not UTF-8": b"PK\x03\x04\x14\x01\xb5\x8f\xff",
    "no column `t`": CLEAN_CSV.replace("t,", "frame,", 1),
    "no column names a joint": CLEAN_CSV.replace("head", "j0")
    .replace("left_hand", "j1")
    .replace("pelvis", "j2"),
    "no column head_z, so it has no depth": CLEAN_CSV.replace("head_z", "depth"),
    "both mean head_x": CLEAN_CSV.replace("pelvis_x", "Head X"),
    "line 4: '0.3m' in column 'left_hand_y'": CLEAN_CSV.replace("-0.3,0.3", "-0.3,0.3m"),
    "line 4: has 11 cells": CLEAN_CSV.replace("-0.3,0.3", "-0,3,0.3"),
    "line 4: has 9 cells": CLEAN_CSV.replace("-0.3,0.3", "0.3"),
    "line 4: has no time": CLEAN_CSV.replace("\n0.2,", "\n,"),
    "line 4: is not CSV": CLEAN_CSV.replace("\n0.2,", '\n"0.2,'),
    "line 6: time goes back from 0.3 to 0.25": CLEAN_CSV.replace("\n0.4,", "\n0.25,"),
    "line 3: 'noon' in column 't' is not a time": CLEAN_CSV.replace("\n0.0", "\n0:00.0").replace(
        "\n0.1", "\nnoon"
    ),
    "millimeters.*--units mm": transform_cells(
        lambda column, cell: float(cell) * (1000 if column else 1)
    ),
    "centimeters.*--units cm": transform_cells(
        lambda column, cell: float(cell) * (100 if column else 1)
    ),
    "--time-units ms": transform_cells(lambda column, cell: float(cell) * (1 if column else 1000)),
    "count frames.*--rate": transform_cells(
        lambda column, cell: cell if column else round(float(cell) * 10)
    ),
    "upside down.*--axes": transform_cells(
        lambda column, cell: float(cell) * (-1 if column % 3 == 2 else 1)
    ),
}


@pytest.mark.parametrize(
    ("message", "content"), INVALID_FILES.items(), ids=range(len(INVALID_FILES))
)
def test_invalid_file_error_names_the_file_and_cause(read_csv, message, content):
    with pytest.raises(KinedgeError, match=rf"clip\.csv.*{message}"):
        read_csv(content)


def test_missing_or_oversized_file_is_rejected(tmp_path):
    with pytest.raises(KinedgeError, match="No such file"):
        read_recording(tmp_path / "absent.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(csv_table.MAX_FILE_BYTES + 1)
    with pytest.raises(KinedgeError, match="over 512 MB"):
        read_recording(tmp_path / "huge.csv")


def test_lying_person_passes_validation(tmp_path):
    recording = Performer().perform(["idle"]).recording
    recording.poses[:] = recording.poses[..., [1, 0, 2]]
    write_recording(tmp_path / "lying.csv", recording)
    assert len(read_recording(tmp_path / "lying.csv").times) == len(recording.times)


def test_rows_are_grouped_into_frames(read_csv):
    text = "person,t,head_x,head_y,head_z\n7.0,0,1,1,2\nann,0,2,1,2\n,0.1\n7,0.2,,,\n7,0.3,1,1,2\n"
    assert [list(frame.people) for frame in read_csv(text)] == [[7, "ann"], [], [], [7]]


def test_extra_joints_round_trip(read_csv, tmp_path):
    text = "t,head_x,head_y,head_z,ThumbLeft_X,ThumbLeft_Y,ThumbLeft_Z\n0,1,1,2,3,4,5\n"
    write_recording(tmp_path / "again.csv", read_csv(text))
    again = read_recording(tmp_path / "again.csv")
    assert again.joints == (*JOINTS, "left_thumb")
    assert again.poses[0, -1].tolist() == [3, 4, 5]


POSE = Performer().perform(["idle"]).recording.poses[0]
PERSON_ID_SETS = st.sets(
    st.sampled_from([0, -3, 2**60, "=1+1", "a,b", '"', "挥手", "nan"]), max_size=3
)


@given(st.lists(PERSON_ID_SETS, min_size=1, max_size=6), st.sets(st.integers(0, 19), max_size=12))
def test_written_recording_round_trips(tmp_path_factory, id_sets, unseen):
    pose = POSE.copy()
    pose[list(unseen)] = np.nan
    frames = [
        Frame(1.7e9 + index / 30, dict.fromkeys(ids, pose)) for index, ids in enumerate(id_sets)
    ]
    path = tmp_path_factory.mktemp("written") / "clip.csv"
    write_recording(path, recording_of(frames))
    for expected, actual in zip(frames, read_recording(path), strict=True):
        assert actual.t == pytest.approx(expected.t, abs=1e-6)
        assert list(actual.people) == list(expected.people)
        for joints in actual.people.values():
            np.testing.assert_allclose(joints, pose, atol=6e-5)


@given(
    st.integers(0, len(CLEAN_CSV)), st.integers(0, 12), st.text('\n\r\0\x1f",;\t -.e9', max_size=4)
)
def test_corrupt_file_is_parsed_or_rejected_with_its_path(
    tmp_path_factory, offset, deleted_count, inserted_text
):
    path = tmp_path_factory.mktemp("damaged") / "clip.csv"
    path.write_bytes(
        (CLEAN_CSV[:offset] + inserted_text + CLEAN_CSV[offset + deleted_count :]).encode()
    )
    try:
        assert (np.diff(read_recording(path).times) >= 0).all()
    except KinedgeError as error:
        assert str(error).startswith(str(path))


def format_two_people(id_column, ids=("1", "2"), times=None):
    """Return a CSV file in which two people stand 1 m apart."""
    lines = [f"t,{id_column},head_x,head_y,head_z"]
    for index, time in enumerate(times or np.arange(20) / 30):
        lines += [f"{time},{person},{x},{1 + index / 100},2" for x, person in enumerate(ids)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("id_column", ["person", "id", "track_id", "Body Index", "PlayerID"])
def test_people_are_read_from_any_known_id_column(read_csv, id_column):
    assert read_csv(format_two_people(id_column)).people == [1, 2] * 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_two_people("who"), "line 3: has the same 't' as line 2.*Column 'who'"),
        (format_two_people("who", times=[0]), "Column 'who' distinguishes"),
        (format_two_people("note", ["", ""]), "give each an id in a `person` column"),
        (format_two_people("TrackingId", ["7.2E+16"] * 2), "column 'TrackingId'.* were rounded"),
        (format_two_people("id", ["1"], ["1.76723E+12"] * 20), "column 't'.* were rounded"),
        (format_two_people("id", ["1"], [n // 3 / 10 for n in range(20)]), "times were rounded"),
    ],
    ids=["unknown id", "one frame", "no id", "rounded id", "Excel time", "rounded time"],
)
def test_rows_with_different_poses_are_never_dropped(read_csv, content, message):
    with pytest.raises(KinedgeError, match=message):
        read_csv(content)


def test_alias_does_not_replace_the_joint_itself(read_csv):
    columns = ",".join(f"left_{part}_{axis}" for part in ("palm", "hand") for axis in "xyz")
    recording = read_csv(f"t,{columns}\n0,1,2,3,4,5,6\n")
    assert recording.poses[0, LEFT_HAND].tolist() == [4, 5, 6]
    assert recording.joints[-1] == "left_palm"
