"""Ways in which a live stream differs from a clean recording, each as a function of a sample."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinedge.skeletons.joints import JOINTS, mirror_joint_name

_MIRROR_ORDER = [JOINTS.index(mirror_joint_name(name)) for name in JOINTS]


def replace_poses(sample, poses):
    return replace(sample, recording=replace(sample.recording, poses=poses.astype(np.float32)))


def select_rows(sample, rows):
    recording = sample.recording
    people = [recording.people[row] for row in rows]
    times, poses = recording.times[rows], recording.poses[rows]
    return replace(sample, recording=replace(recording, times=times, people=people, poses=poses))


def find_joints(*suffixes):
    return [index for index, name in enumerate(JOINTS) if name.endswith(suffixes)]


def reduce_rate(sample, rate_hz):
    frame_numbers = (sample.recording.times * rate_hz).astype(int)
    return select_rows(sample, np.unique(frame_numbers, return_index=True)[1])


def change_speed(sample, speed):
    spans = [replace(span, start=span.start / speed, end=span.end / speed) for span in sample.spans]
    recording = replace(sample.recording, times=sample.recording.times / speed)
    return replace(sample, recording=recording, spans=tuple(spans))


def pitch_camera(sample, degrees):
    rotation = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    return replace_poses(sample, sample.recording.poses @ rotation)


def add_noise(sample, deviation_meters, rng):
    poses = sample.recording.poses
    return replace_poses(sample, poses + rng.normal(0, deviation_meters, poses.shape))


def hide_joints(sample, *suffixes):
    poses = sample.recording.poses.copy()
    poses[:, find_joints(*suffixes)] = np.nan
    return replace_poses(sample, poses)


def simulate_poor_tracker(sample, rng):
    """Return `sample` at 10 Hz, with 3 cm of jitter and of bias, and 2 % of joints 20 cm off."""
    sample = add_noise(reduce_rate(sample, 10), 0.03, rng)
    poses = sample.recording.poses
    outliers = (rng.random((*poses.shape[:2], 1)) < 0.02) * rng.normal(0, 0.2 / 3**0.5, poses.shape)
    return replace_poses(sample, poses + outliers + rng.normal(0, 0.03 / 3**0.5, poses.shape[1:]))


def point_legs_upward(sample):
    """Return `sample` with the legs reflected about the hips, as OpenNI guesses them."""
    poses, legs = sample.recording.poses.copy(), find_joints("knee", "ankle", "foot")
    hip_height = poses[:, find_joints("hip"), 1].mean(axis=1, keepdims=True)
    poses[:, legs, 1] = 2 * hip_height - poses[:, legs, 1]
    return replace_poses(sample, poses)


def swap_sides(sample, rng, frame_count=6):
    """Return `sample` with left and right exchanged in some of ten frames in mid-action."""
    poses = sample.recording.poses.copy()
    rows = len(poses) // 2 - 5 + rng.permutation(10)[:frame_count]
    poses[rows] = poses[rows][:, _MIRROR_ORDER]
    return replace_poses(sample, poses)


def mirror_sample(sample):
    return replace_poses(sample, sample.recording.poses[:, _MIRROR_ORDER] * [-1, 1, 1])


def start_with_wrong_pose(sample, rng):
    """Return someone at rest, whose first frame is a pose from the middle of `sample`."""
    poses = sample.recording.poses
    still = poses[0] + rng.normal(0, 0.003, poses.shape)
    still[0] = poses[len(poses) // 2]
    return replace(replace_poses(sample, still), spans=())
