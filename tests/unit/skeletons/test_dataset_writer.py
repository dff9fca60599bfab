from concurrent.futures import ThreadPoolExecutor

from kinedge.performer import Performer, Step
from kinedge.skeletons.dataset_writer import DatasetWriter, LabeledClip
from kinedge.skeletons.labels_file import LabelRow, read_labels

RECORDING = Performer().perform([Step("idle", 0.2, pause=0)]).recording


def test_concurrent_writers_lose_no_row_or_file(tmp_path):
    def add_clips(writer):
        return [writer.add_clips([LabeledClip(RECORDING, "wave", "Ann")])[0] for _ in range(10)]

    writers = [DatasetWriter(tmp_path) for _ in range(3)]
    with ThreadPoolExecutor(3) as executor:
        names = sorted(name for batch in executor.map(add_clips, writers) for name in batch)
    assert names == [f"wave_Ann_{number:03}.csv" for number in range(1, 31)]
    assert [row.file for row in read_labels(tmp_path / "labels.csv")] == names


def test_concurrent_writers_agree_on_letter_case(tmp_path):
    first, second = DatasetWriter(tmp_path), DatasetWriter(tmp_path)
    first.add_clips([LabeledClip(RECORDING, "wave", "Ann")])
    second.add_clips([LabeledClip(RECORDING, "Wave", "ann")])
    assert {(row.label, row.subject) for row in second.rows} == {("wave", "Ann")}


def test_clip_with_a_file_stem_is_added_once(tmp_path):
    clip = LabeledClip(RECORDING, "wave", span=(0, 0.1), person=0, file_stem="history_7")
    assert DatasetWriter(tmp_path).add_clips([clip]) == ["history_7.csv"]
    assert DatasetWriter(tmp_path).add_clips([clip]) == []
    expected = LabelRow("history_7.csv", None, "wave", (0, 0.1), person=0)
    assert read_labels(tmp_path / "labels.csv") == [expected]
