"""Entries, clips and a stable model for tests of the history."""

import time

import numpy as np

from cli_helpers import ROOT
from kinedge.history.entries import Clip, Entry
from kinedge.history.store import HistoryStore

STORED_MODEL = ROOT / "tests/formats/stored/1/model.kinedge"
"""Knows `squat` and `t_pose`, and unlike the starter model is never retrained."""


def make_clip(frame_count=30, seed=0):
    rng = np.random.default_rng(seed)
    return Clip(
        times=np.arange(frame_count, dtype=np.float32) / 30,
        poses=rng.uniform(1, 3, (frame_count, 20, 3)).astype(np.float32),
        labels=("wave", "clap"),
        thresholds=(0.4, 0.5),
        scores=rng.uniform(0, 1, (frame_count, 2)).astype(np.float32),
        start=0.2,
        end=0.8,
    )


def make_entry(**fields):
    defaults = {"kind": "action", "label": "wave", "score": 0.9, "threshold": 0.4, "person": 1}
    return Entry(**{"time": time.time(), "model": "test.kinedge", **defaults, **fields})


def add_entries(directory, *entries):
    with HistoryStore(directory, create=True) as store:
        store.add_entries((entry, make_clip()) for entry in entries)


def read_entries(directory):
    """Return the entries, oldest first."""
    with HistoryStore(directory) as store:
        return store.list_entries(limit=1000)[::-1]
