"""Runs a model's ONNX graph without kinedge, and checks it against the model's test vector.

Usage: kinedge-export inspect starter --extract graph
       python bare_onnx.py graph
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read at import.
import onnxruntime


def score_steps(directory, manifest, steps):
    """Yields each label's score for one person's steps of (joints, seen), at the model's rate."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Further threads busy-wait between steps.
    session = onnxruntime.InferenceSession(directory / "step.onnx", options)
    _batch_size, state_size = manifest["graphs"]["step"]["inputs"]["state"]
    state = np.zeros((1, state_size), np.float32)
    for step_index, (joints, visibility_mask) in enumerate(steps):
        inputs = {
            "joints": np.array([[joints]], np.float32),
            "seen": np.array([[visibility_mask]], np.float32),
            "fresh": np.array([step_index == 0], np.float32),
            "state": state,
        }
        scores, state = session.run(["scores", "next_state"], inputs)
        yield scores[0, 0]


def main(directory):
    manifest = json.loads((directory / "manifest.json").read_bytes())
    vector = json.loads((directory / "test_vector.json").read_bytes())
    steps = zip(vector["joints"], vector["seen"], strict=True)
    scores = np.array(list(score_steps(directory, manifest, steps)))

    step_index, label_index = np.unravel_index(scores.argmax(), scores.shape)
    seconds = step_index / manifest["rate"]
    label = manifest["labels"][label_index]
    print(f"Highest score: {label}, {scores.max():.2f} at {seconds:.1f} s")

    error = np.abs(scores - vector["scores"]).max()
    if not error <= vector["tolerance"]:
        sys.exit(f"The scores differ from the test vector by {error:.1e}.")
    print(f"All {len(scores)} steps match the test vector, to within {error:.1e}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
