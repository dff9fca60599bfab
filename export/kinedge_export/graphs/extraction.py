"""A model's graphs as separate files, for programs that run them without kinedge."""

from pathlib import Path

import msgspec
import numpy as np

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.model.file import MANIFEST_FILENAME, Model, encode_manifest
from kinedge.performer import REPERTOIRE, Performer
from kinedge.recognition.recognizer import Recognizer
from kinedge.skeletons.resampling import split_track_segments
from kinedge_export.graphs.parity import TOLERANCE, run_graph


def extract_model_files(model: Model, directory: Path) -> list[str]:
    """Write both graphs, the manifest and a test vector to `directory`. Return the filenames."""
    files = {
        MANIFEST_FILENAME: encode_manifest(model),
        **{name: model.files[name] for name in ("step.onnx", "step.tflite")},
        "test_vector.json": _encode_test_vector(model),
    }
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KinedgeError(
            f"{directory}: cannot create the directory: {error.strerror}."
        ) from error
    for name, content in files.items():
        write_atomically(directory / name, content)
    return list(files)


def _encode_test_vector(model: Model) -> bytes:
    """Encode the graph's inputs and outputs for each step of one move of the performer."""
    manifest = model.manifest
    move = next((label for label in manifest.labels if label in REPERTOIRE), REPERTOIRE[0])
    recording, _ = Performer().perform([move])
    [(_, poses)] = split_track_segments(recording, manifest.rate, manifest.step.joints)
    joints = np.array([pose.joints for pose in poses])
    visibility_mask = np.array([pose.visibility_mask for pose in poses])
    scores, embedding = run_graph(
        Recognizer(model).runtime, manifest, joints[None], visibility_mask[None]
    )
    arrays = {
        "joints": joints,
        "seen": visibility_mask,
        "scores": scores[0],
        "embedding": embedding[0],
    }
    values = {name: array.tolist() for name, array in arrays.items()}
    return msgspec.json.encode({"tolerance": TOLERANCE, **values})
