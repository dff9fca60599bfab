import numpy as np

from kinedge.recognition.recognizer import Recognizer
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.sources.performer import PerformerSource


def read_frames(source, seconds):
    return [source.read(1).frame for _ in range(round(seconds * 30))]


def measure_range(frames, joint):
    return np.ptp([frame.people[0][JOINT_INDEX[joint]] for frame in frames], axis=0).max()


def test_script_loops_over_labels_without_skipping_frames():
    source = PerformerSource(0, labels=["squat", "挥手"])
    times = [frame.t for frame in read_frames(source, 26)]
    assert np.allclose(np.diff(times), 1 / 30)
    assert [move.label for move in source.started_moves][:5] == [
        "squat",
        "挥手",
        "fidget",
        "squat",
        "挥手",
    ]


def test_prompt_performs_one_move_and_then_idles():
    source = PerformerSource(0)
    source.on_session_start("Ann", seed=0)
    assert measure_range(read_frames(source, 5), "left_wrist") < 0.08
    source.on_prompt("raise_left_hand", None)
    assert measure_range(read_frames(source, 1.5), "left_wrist") > 0.8
    read_frames(source, 1.5)
    assert measure_range(read_frames(source, 5), "left_wrist") < 0.08
    source.on_prompt("none", 20)
    assert measure_range(read_frames(source, 20), "left_wrist") > 0.15
    assert [move.label for move in source.started_moves] == ["raise_left_hand", "fidget"]


def test_starter_model_recognizes_most_scripted_moves():
    source, recognizer = PerformerSource(0), Recognizer()
    events = [event for frame in read_frames(source, 110) for event in recognizer.push(frame)]
    moves = [
        move
        for move in source.started_moves
        if move.label not in ("walk", "fidget") and move.end < 108
    ]
    true_positive_count = sum(
        any(event.label == move.label and move.start < event.t < move.end + 1.5 for event in events)
        for move in moves
    )
    assert len(moves) >= 16
    assert true_positive_count >= 0.75 * len(moves)
    assert len(events) - true_positive_count <= 3
