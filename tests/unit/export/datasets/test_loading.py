from collections import Counter

import pytest

from kinedge import JOINTS, KinedgeError
from kinedge.performer import Performer
from kinedge.skeletons.recording_file import write_recording
from kinedge_export.datasets.annotations import Span
from kinedge_export.datasets.loading import load_dataset

CLIP = Performer().perform(["idle"]).recording
END_TIME = round(CLIP.times[-1], 6)


def write_files(directory, files, table=None):
    for name in files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_recording(directory / name, CLIP)
    if table:
        (directory / "labels.csv").write_text("file,subject,label,start,end,person\n" + table)
    return [directory]


def test_table_defines_whole_clips_spans_and_instants(tmp_path):
    table = "a.csv,1,wave,,\nb.csv,2,clap,0.1,0.5,0\nb.csv,2,kick,1,1\n"
    a, b = load_dataset(write_files(tmp_path, ["a.csv", "b.csv", "unlisted.csv"], table) * 2)
    assert (a.subject, a.spans) == ("1", (Span("wave", 0, END_TIME, whole=True),))
    assert b.spans == (Span("clap", 0.1, 0.5, person=0), Span("kick", 1, 1))


def test_directories_define_labels_and_subjects(tmp_path):
    files = ["wave/ann/10.csv", "wave/ann/2.CSV", "None/1.csv", "wave/._1.csv", ".git/x.csv"]
    dataset = load_dataset(write_files(tmp_path, files))
    assert [(item.path.name, item.subject, item.spans[0].label) for item in dataset] == [
        ("1.csv", None, "none"),
        ("2.CSV", "ann", "wave"),
        ("10.csv", "ann", "wave"),
    ]


def test_other_subjects_files_are_not_opened(tmp_path):
    paths = write_files(tmp_path, ["a.csv"], "a.csv,1,wave\nabsent.csv,2,wave\n")
    assert [item.subject for item in load_dataset(paths, [" 01"])] == ["1"]
    with pytest.raises(KinedgeError, match=r"no subject '9'\. Choose from 1, 2\."):
        load_dataset(paths, ["1", "9"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a.csv,1,wave\nc.csv,1,wave\n", "line 3: there is no file 'c.csv'"),
        ("a.csv,1,wave,200,900\n", "line 2: .* not milliseconds"),
        ("a.csv,1,wave,,,7\n", "has no person 7"),
        ("a.csv,1,wave\nb.csv,1,Wave\n", "line 3: the label 'Wave' is 'wave' elsewhere"),
        ("a.csv,1,wave\na.csv,2,clap\n", "subjects '1' and '2'"),
        (None, "contains no labeled recordings"),
    ],
)
def test_labels_inconsistent_with_files_are_rejected(tmp_path, table, message):
    with pytest.raises(KinedgeError, match=message):
        load_dataset(write_files(tmp_path, ["a.csv", "b.csv"], table))


def test_corrupt_mat_file_error_names_the_file(tmp_path):
    (tmp_path / "a1_s1_t1_skeleton.mat").write_bytes(b"MATLAB 5.0")
    with pytest.raises(KinedgeError, match=r"a1_s1_t1_skeleton\.mat: is not a UTD-MHAD"):
        load_dataset([tmp_path])


@pytest.mark.parametrize(
    ("name", "recording_count", "span_count", "label_count"),
    [
        ("utd-mhad", 861, 861, 27),
        ("kard", 540, 540, 18),
        ("msrc12", 392, 4143, 12),
        ("utkinect", 20, 198, 10),
        ("daily", 319, 319, 1),
    ],
)
def test_public_datasets_load(public_dataset, name, recording_count, span_count, label_count):
    loaded = load_dataset([public_dataset(name)])
    counts = Counter(span.label for item in loaded for span in item.spans)
    assert (len(loaded), counts.total(), len(counts)) == (recording_count, span_count, label_count)


def test_utd_mhad_waves_with_the_right_hand(public_dataset):
    dataset = load_dataset([public_dataset("utd-mhad")], ["1"])
    poses = next(item for item in dataset if item.spans[0].label == "wave").recording.poses
    assert JOINTS[poses[..., 1].std(axis=0).argmax()] == "right_hand"
    assert JOINTS[poses[0, :, 1].argmax()] == "head"
