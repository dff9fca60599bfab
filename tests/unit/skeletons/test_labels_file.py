import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import KinedgeError
from kinedge.labels import normalize_label
from kinedge.skeletons.labels_file import (
    LabelRow,
    append_labels,
    make_file_stem,
    read_labels,
)

CLEAN_CSV = "file,subject,label,start,end\nday/a.csv,1,größe,1.5,2.25\nb.csv,Ann,none,,\n"
EXPECTED_ROWS = [LabelRow("day/a.csv", "1", "größe", (1.5, 2.25)), LabelRow("b.csv", "Ann", "none")]
SPECIAL_LABELS = [
    "<b>hi</b>",
    "a/b",
    "=1+1",
    "'=1+1",
    "-1",
    "@home",
    "挥手",
    "é",
    "→",
    'a,"b"',
    "..",
    "NA",
]


@pytest.fixture
def labels_path(tmp_path):
    return tmp_path / "labels.csv"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV.encode(),
        CLEAN_CSV.replace(",", ";").replace("1.5;2.25", "1,5;2,25").encode("utf-8-sig"),
        CLEAN_CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("My labels\n\n" + CLEAN_CSV.replace("\n", "\n,,,,\n")).encode(),
        CLEAN_CSV.replace(
            "file,subject,label,start", "File Name, SUBJECT, Label, Start (s)"
        ).encode(),
        CLEAN_CSV.replace("/", "\\").replace(",1,", ",01,").replace("none,,\n", "None").encode(),
        CLEAN_CSV.replace("ö", "o\u0308").encode(),
        (CLEAN_CSV + CLEAN_CSV.splitlines()[1]).encode(),
        CLEAN_CSV.replace("1.5,2.25", "0:01.5,0:00:02.25").encode(),
        CLEAN_CSV.replace("file,subject,label", "Video,Participant ID,Action").encode(),
        *(
            CLEAN_CSV.replace("start,end", names).encode()
            for names in (
                "begin,finish",
                "from,to",
                "onset,offset",
                "t_start,t_end",
                "Begin Time,End Time",
                "start_sec,stop_sec",
            )
        ),
    ],
)
def test_formatting_variants_give_the_same_rows(labels_path, content):
    labels_path.write_bytes(content)
    assert read_labels(labels_path) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN_CSV.replace("1.5", "3"), "line 2: ends at 2.25, before its start"),
        (CLEAN_CSV.replace("2.25", ""), "line 2: needs both"),
        (CLEAN_CSV.replace("1.5", "0:01"), "line 2: '0:01' in column 'start'"),
        (CLEAN_CSV.replace("none", ""), "line 3: the label is empty"),
        (CLEAN_CSV.replace("none", "\x1b[2J"), "line 3: .* control character"),
        (CLEAN_CSV.replace("start,end", "start_ms,end_ms"), "'start_ms'.* in seconds"),
        (CLEAN_CSV + "c.csv,1,grö", "line 4: stops at 'grö'"),
        (CLEAN_CSV.replace("label", "topic"), "no header"),
        (CLEAN_CSV.replace("subject", "who"), "column 'who' is unknown.*rename it to `subject`"),
        (CLEAN_CSV.replace("start,end", "t0,t1"), "column 't0' is unknown.*`start` and `end`"),
        (CLEAN_CSV.replace("start,end", "Anfang,Ende"), "column 'Anfang' is unknown"),
        (CLEAN_CSV.replace("start,end", "start_frame,end_frame"), "'start_frame'.* in seconds"),
        (CLEAN_CSV.replace("start,end", "trial_on,trial_end"), "'trial_end' is unknown"),
        (CLEAN_CSV.replace(",end", ",duration"), "'start', but not both"),
        ("file,subject,label,time\na.csv,1,wave,2.5\n", "column 'time' is unknown"),
        ("file,subject,label,start,end,start_ms\na.csv,1,wave,,,40\n", "'start_ms' is unknown"),
        ("file,actor,participant,label\na.csv,1,2,wave\n", "'actor' and 'participant' both mean"),
    ],
)
def test_invalid_table_error_names_the_line(labels_path, content, message):
    labels_path.write_text(content, encoding="utf-8")
    with pytest.raises(KinedgeError, match=message):
        read_labels(labels_path)


def test_legacy_code_page_is_rejected(labels_path):
    labels_path.write_bytes(CLEAN_CSV.replace("größe", "挥手").encode("gbk"))
    with pytest.raises(KinedgeError, match=r"line 2: .*CSV UTF-8"):
        read_labels(labels_path)


@given(
    st.sampled_from(SPECIAL_LABELS) | st.text(st.characters(exclude_categories="CZ"), min_size=1)
)
def test_labels_round_trip_without_becoming_formulas_or_paths(tmp_path_factory, text):
    label, labels_path = normalize_label(text), tmp_path_factory.mktemp("labels") / "labels.csv"
    name = f"{make_file_stem(label, 'Ann')}.csv"
    rows = [LabelRow(name, "Ann", label), LabelRow(name, None, label, (1, 1), person="=x")]
    for row in rows:
        append_labels(labels_path, [row])
    assert read_labels(labels_path) == rows
    with labels_path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    assert not set(name[:-4]) & set('/\\.<>:"|?* ')
    assert len(name.encode()) < 255


@pytest.mark.parametrize(
    "content",
    [
        "file,label,note_start_ms\na.csv,wave,40\n",
        "file,label,take,note\na.csv,wave,2,tired\n",
        "file,subject,label,start,end,age,activity,recording_time\na.csv,,wave,,,31,gym,12:30\n",
        "file,label,action,start,end,onset,offset\na.csv,wave,3,,,,\n",
    ],
)
def test_metadata_columns_are_ignored(labels_path, content):
    labels_path.write_text(content)
    assert read_labels(labels_path) == [LabelRow("a.csv", None, "wave")]


def test_append_preserves_existing_content(labels_path):
    lines = ["Kitchen, day 2", "", "Note;Label;File;Onset;Offset", "tired, slow;wave;a.csv;-0,5;2"]
    labels_path.write_text("\n".join(lines))
    append_labels(labels_path, [LabelRow("b.csv", "Ann", "clap", (1.5, 2))])
    lines[2] += ";subject"
    assert labels_path.read_text().splitlines() == [*lines, ";clap;b.csv;1.5;2;Ann"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t| ")
def test_append_preserves_delimiter_encoding_and_line_ending(labels_path, delimiter, encoding):
    text = "Title\r\n" + "file,subject,label,start,end\r\na.csv,1,größe,1,2\r\n".replace(
        ",", delimiter
    )
    labels_path.write_bytes(text.encode(encoding))
    row = LabelRow("b.csv", None, "lie down")
    append_labels(labels_path, [row])
    assert labels_path.read_bytes().startswith(text.encode(encoding))
    assert read_labels(labels_path) == [LabelRow("a.csv", "1", "größe", (1, 2)), row]
