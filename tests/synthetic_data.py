"""Recordings and datasets acted out by the performer, for tests that need files."""

from dataclasses import replace

import numpy as np

from kinedge import JOINTS
from kinedge.performer import Performer, Step
from kinedge.skeletons.labels_file import LABELS_FILE, LabelRow, append_labels
from kinedge.skeletons.recording_file import write_recording

GESTURES = ("squat", "raise_left_hand", "t_pose")


def save_recording(path, recording):
    write_recording(path, recording)
    return path


def mask_joints(recording, *parts, rows=slice(None)):
    poses = recording.poses.copy()
    poses[rows, [place for place, name in enumerate(JOINTS) if name.endswith(parts)]] = np.nan
    return replace(recording, poses=poses)


def write_dataset(folder, labels=GESTURES, *, subjects=(1, 2, 3), takes=3, streams=False, seed=0):
    """A dataset of trimmed clips or, with `streams`, of one untrimmed recording a subject.

    The label `none` is acted as fidgeting.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for subject in subjects:
        performer = Performer(subject, seed=seed)
        if streams:
            script = ["idle", *[_move(label) for label in labels] * takes]
            recording, spans = performer.perform(script)
            name = save_recording(folder / f"s{subject}.csv", recording).name
            rows += [
                LabelRow(name, str(subject), span.label, (span.start, span.end)) for span in spans
            ]
            continue
        for number, label in enumerate(list(labels) * takes):
            clip = performer.perform([Step("idle", 0.2, pause=0), Step(_move(label), pause=0.2)])
            name = save_recording(folder / f"s{subject}_{number:03}.csv", clip.recording).name
            rows.append(LabelRow(name, str(subject), label))
    append_labels(folder / LABELS_FILE, rows)
    return folder


def _move(label):
    return "fidget" if label == "none" else label
