"""A dataset on which the starter model makes known errors."""

import pytest

from kinedge import Frame
from kinedge.performer import Performer
from kinedge.skeletons.labels_file import LabelRow, append_labels
from kinedge.skeletons.recording_file import recording_of, write_recording


@pytest.fixture(scope="session")
def mislabeled_dataset(tmp_path_factory):
    """Moves that the starter model recognizes, some of them under the wrong label."""
    directory = tmp_path_factory.mktemp("mislabeled")

    def record_moves(file_name, *moves):
        recording, spans = Performer().perform(["idle", *moves])
        write_recording(directory / file_name, recording)
        return [(span.start, span.end) for span in spans]

    record_moves("wave.csv", "high_wave")
    record_moves("bend.csv", "bend")
    record_moves("background.csv", "idle", "side_kick", "idle")
    write_recording(directory / "empty.csv", recording_of([Frame(0, {})]))
    wave, bend, _, walk = record_moves("&lt;stream.csv", "high_wave", "bend", "side_kick", "walk")
    append_labels(
        directory / "labels.csv",
        [
            LabelRow("wave.csv", "ann", "high_wave"),
            LabelRow("bend.csv", "=1+1", "<b>hi</b>"),
            LabelRow("empty.csv", "=1+1", "high_wave"),
            LabelRow("background.csv", "ann", "none"),
            LabelRow("&lt;stream.csv", "ann", "high_wave", wave),
            LabelRow("&lt;stream.csv", "ann", "挥手", bend),
            LabelRow("&lt;stream.csv", "ann", "a/b", (0, 0)),
            LabelRow("&lt;stream.csv", "ann", "walk", walk),
        ],
    )
    return directory
