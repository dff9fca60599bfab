"""Track ids and admission, on simulated observations with occlusion and ROI drift."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import Frame, Recognizer
from kinedge.performer import Performer
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.vision.association import Candidate, TrackManager
from kinedge.vision.blazepose import RotatedRoi
from kinedge.vision.track import PoseObservation
from kinedge.vision.zone import Zone
from vision_fixtures import KINECT_INTRINSICS

SPINE = JOINT_INDEX["spine"]
STANDING_POSE = Performer(noise=0).perform(["idle"]).recording.poses[0]


def make_standing_pose(x, z):
    return STANDING_POSE - STANDING_POSE[SPINE] + np.float32([x, 0, z])


class SimulatedImage:
    """Nearer people occlude farther ones, and an ROI drifts to the person nearest its center."""

    lifter = SimpleNamespace(intrinsics=KINECT_INTRINSICS, measures_range=True)

    def __init__(self, poses):
        self.inference_count = 0
        self._visible = [
            PoseObservation(
                pose,
                pose[SPINE],
                RotatedRoi(*KINECT_INTRINSICS.to_pixels(pose[SPINE]), 1150 / pose[SPINE, 2], 0),
            )
            for pose in poses
            if not any(self._is_occluding(other[SPINE], pose[SPINE]) for other in poses)
        ]

    @staticmethod
    def _is_occluding(front, back):
        return front[2] < back[2] and abs(front[0] - back[0] * front[2] / back[2]) < 0.25

    def detect_candidates(self):
        return [
            Candidate(observation.position, observation.roi)
            for observation in reversed(self._visible)
        ]

    def estimate_pose(self, roi, is_new=False):
        self.inference_count += 1
        inside = [
            observation
            for observation in self._visible
            if abs(observation.roi.x - roi.x) < roi.side / 3
        ]
        return min(inside, key=lambda observation: abs(observation.roi.x - roi.x), default=None)


def run_track_manager(timesteps, max_people=2, zone=None, rate=30):
    """Track a list of poses per timestep. Return the frames, and the inference counts."""
    manager, frames, inference_counts = TrackManager(zone or Zone()), [], []
    for index, poses in enumerate(timesteps):
        image = SimulatedImage(poses)
        manager.update_tracks(image, index / rate, max_people)
        if not manager.is_full and index % (rate // 5) == 0:
            manager.acquire_tracks(image, image.detect_candidates())
        frames.append(Frame(index / rate, manager.predict_poses(index / rate)))
        inference_counts.append(image.inference_count)
    return frames, inference_counts


def collect_distances(frames):
    distances = {}
    for frame in frames:
        for person, pose in frame.people.items():
            distances.setdefault(person, set()).add(round(float(pose[SPINE, 2]), 1))
    return distances


@given(
    speed=st.floats(0.3, 1.6),
    other_speed=st.sampled_from([0, 0.5, 1.4]),
    gap=st.sampled_from([0.4, 0.6, 1.5]),
    rate=st.sampled_from([10, 30]),
    moving_in_front=st.booleans(),
)
def test_crossing_people_keep_ids(speed, other_speed, gap, rate, moving_in_front):
    speeds = (speed + 0.1, -other_speed)[:: 1 if moving_in_front else -1]
    times = np.arange(-1.2, 1.2, (speed + other_speed + 0.1) / rate) / (speed + other_speed + 0.1)
    timesteps = [
        [make_standing_pose(speeds[0] * t, 2.0), make_standing_pose(speeds[1] * t, 2.0 + gap)]
        for t in times
    ]
    frames, _ = run_track_manager(timesteps, rate=rate)
    assert collect_distances(frames) == {1: {2.0}, 2: {2.0 + gap}}
    assert any(len(frame.people) == 1 for frame in frames)
    assert len(frames[-1].people) == 2


def test_occluder_does_not_take_id_of_occluded_person():
    timesteps = [[make_standing_pose(0, 2.7)]] + [
        [make_standing_pose(0, 2.7), make_standing_pose(x, 2.1)] for x in np.arange(-1, 1, 0.03)
    ]
    frames, _ = run_track_manager(timesteps, max_people=1)
    assert collect_distances(frames) == {1: {2.7}}
    assert frames[-1].people


def test_person_who_reverses_while_occluded_keeps_id():
    path = np.abs(np.arange(-1, 1, 0.025))
    frames, _ = run_track_manager(
        [[make_standing_pose(0, 2), make_standing_pose(x, 3)] for x in path]
    )
    assert collect_distances(frames) == {1: {2.0}, 2: {3.0}}
    assert len(frames[-1].people) == 2


def test_nearest_person_is_kept_until_exit_and_ids_are_not_reused():
    far, middle, near = (
        make_standing_pose(-1.5, 4),
        make_standing_pose(0, 3),
        make_standing_pose(1, 2),
    )
    timesteps = [[far, middle]] * 10 + [[far, middle, near]] * 30 + [[far, near]] * 80
    frames, _ = run_track_manager(timesteps, max_people=1)
    assert collect_distances(frames[:40]) == {1: {3.0}}
    assert collect_distances(frames[40:]) == {2: {2.0}}


def test_zone_boundary_has_hysteresis():
    oscillating = [[make_standing_pose(0, 3 - 0.05 * np.cos(step / 3))] for step in range(60)]
    leaving = [[make_standing_pose(0, z)] for z in np.arange(3, 3.6, 0.03)]
    frames, _ = run_track_manager(oscillating + leaving, zone=Zone(far=3))
    assert all(list(frame.people) == [1] for frame in frames[:60])
    assert not frames[-1].people


@pytest.mark.parametrize("max_people", [1, 2])
def test_background_crowd_changes_neither_poses_nor_events_nor_cost(max_people):
    script = ["idle", "high_wave", "side_kick", "bend", "two_hand_wave", "idle"]
    poses = Performer(position=(0, 2.4)).perform(script).recording.poses

    def make_walkers(index):
        return [
            make_standing_pose(
                1.8 * np.sin(index / 30 * (0.5 + 0.1 * lane) + lane), 3.3 + 0.35 * lane
            )
            for lane in range(5)
        ]

    def detect_events(frames):
        recognizer = Recognizer()
        return [(e.label, e.t) for frame in frames for e in recognizer.push(frame) if e.person == 1]

    alone, _ = run_track_manager([[pose] for pose in poses], max_people)
    crowded, inference_counts = run_track_manager(
        [[pose, *make_walkers(i)] for i, pose in enumerate(poses)], max_people
    )
    for frame, other in zip(crowded, alone, strict=True):
        np.testing.assert_array_equal(frame.people[1], other.people[1])
    assert detect_events(crowded) == detect_events(alone) != []
    assert np.mean(inference_counts) < max_people + 0.1


def test_person_lost_while_lying_keeps_id_and_a_newcomer_does_not_take_it():
    lying = (STANDING_POSE - STANDING_POSE[SPINE])[:, [1, 0, 2]] + np.float32([0, -0.8, 3])
    newcomer = make_standing_pose(1.2, 3)
    frames, _ = run_track_manager([[lying]] * 5 + [[]] * 300 + [[newcomer]] * 9 + [[lying]] * 9)
    assert [list(frames[index].people) for index in (0, 313, -1)] == [[1], [2], [1]]
