import numpy as np

from cli_helpers import extract_code_blocks
from kinedge.performer import Performer
from synthetic_data import save_recording


def test_documented_example_runs(tmp_path, monkeypatch):
    [example] = extract_code_blocks("descriptors.md", "python")
    recording = Performer().perform(["high_wave"]).recording
    save_recording(tmp_path / "wave.csv", recording)
    monkeypatch.chdir(tmp_path)
    exec(example, namespace := {})
    assert namespace["ranks"].shape == (len(recording.times), 6)
    assert np.ptp(namespace["forearm"], axis=0).min() > 0.05
