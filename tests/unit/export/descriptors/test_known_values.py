"""Descriptor values for poses that can be computed manually."""

import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

from kinedge.errors import KinedgeError
from kinedge.skeletons.joints import CORE_JOINTS, JOINT_INDEX, JOINTS
from kinedge.skeletons.recording import Recording
from kinedge_export.descriptors import (
    ANGLES,
    Selection,
    Skeleton,
    bone_pair_descriptor,
    distance_descriptor,
    egocentric_angles,
    positions,
    velocities,
)

BONE = [("start", "end")]
# Facing the sensor, the left arm hanging and the right one pointing at the sensor.
POINTING = {
    "head": (0, 1.7, 3),
    "left_shoulder": (-0.2, 1.5, 3),
    "left_elbow": (-0.2, 1.2, 3),
    "left_wrist": (-0.2, 1.0, 3),
    "left_hip": (-0.1, 0.9, 3),
    "left_knee": (-0.1, 0.5, 3),
    "left_ankle": (-0.1, 0.1, 3),
    "right_shoulder": (0.2, 1.5, 3),
    "right_elbow": (0.2, 1.5, 2.7),
    "right_wrist": (0.2, 1.5, 2.5),
    "right_hip": (0.1, 0.9, 3),
    "right_knee": (0.1, 0.5, 3),
    "right_ankle": (0.1, 0.1, 3),
}


def make_skeleton(**joints):
    return Skeleton.of(np.array(list(joints.values()), float), list(joints))


def compute_rank_sums(*points, **options):
    names = "abcd"[: len(points)]
    values = distance_descriptor(Skeleton.of(np.array(points, float), names), names, **options)
    return values * 2 * (len(points) - 1)


def test_collinear_joints_are_ranked_by_distance():
    # At 0, 1, 3 and 7: a ranks b c d, b ranks a c d, c ranks b a d, and d ranks c b a.
    line = [(x, 0, 0) for x in (0, 1, 3, 7)]
    assert compute_rank_sums(*line) == approx([1 + 1, 2 + 2, 3 + 3, 2 + 1, 3 + 2, 3 + 1])


def test_ties_are_broken_by_list_order():
    assert compute_rank_sums(*[(1, 2, 3)] * 3) == approx([1 + 1, 2 + 1, 2 + 2])


def test_city_block_distance_changes_ranks():
    # From a, b is 2.83 away or 4 by blocks, and c is 3 either way.
    points = (0, 0, 0), (2, 2, 0), (-3, 0, 0)
    assert compute_rank_sums(*points) == approx([1 + 1, 2 + 1, 2 + 2])
    assert compute_rank_sums(*points, city_block=True) == approx([2 + 1, 1 + 1, 2 + 2])


@pytest.mark.parametrize(
    ("start", "direction", "expected"),
    [
        # u is y and d is x, so that v = d × u is z and w = u × v is x.
        ((1, 0, 0), (0, 1, 0), (0.5, 0.5, 0.5)),
        ((1, 0, 0), (0, -1, 0), (0.5, 0.5, 0.5)),
        ((1, 0, 0), (1, 1, 0), (0.5, 0.5, 0.625)),
        ((1, 0, 0), (1, -1, 0), (0.5, 0.5, 0.375)),
        ((1, 0, 0), (1, 0, 0), (0.5, 0.5, 0.75)),
        ((1, 0, 0), (0, 1, 1), (0.25, 0.5, 0.5)),
        ((1, 0, 0), (0, 0, -1), (1.0, 0.5, 0.5)),
        # d is 30° from u, so that v is half a unit long.
        ((1, 3**0.5, 0), (0, 0, 1), (1 / 3, 1 / 6, 0.5)),
        # No length, along the central bone, and starting at the spine.
        ((1, 0, 0), (0, 0, 0), (0.5, 0.5, 0.5)),
        ((0, -1, 0), (1, 1, 1), (0.5, 1.0, 0.5)),
        ((0, 0, 0), (1, 1, 1), (0.5, 0.5, 0.5)),
    ],
)
def test_bone_pair_angles(start, direction, expected):
    pose = make_skeleton(spine=(0, 0, 0), head=(0, 2, 0), start=start, end=np.add(start, direction))
    assert bone_pair_descriptor(pose, BONE, ANGLES) == approx(expected, abs=1e-6)


def test_sensor_rays_replace_bone_directions():
    # u is z and d is x, so that v is −y and w is x. The ray to the end is (0, −1, 1).
    pose = make_skeleton(spine=(0, -1, 2), head=(0, 0, 2), start=(1, -1, 2), end=(0, -2, 2))
    assert bone_pair_descriptor(pose, BONE, ANGLES, sensor_rays=True) == approx([0.25, 0.5, 0.5])


def test_egocentric_angles_of_pointing_pose():
    to_x, to_y, to_z = egocentric_angles(make_skeleton(**POINTING)).reshape(3, 8)
    assert to_x == approx([0.5] * 8)
    assert to_y == approx([1, 1, 0.5, 0.5, 1, 1, 1, 1])
    assert to_z == approx([0.5, 0.5, 1, 1, 0.5, 0.5, 0.5, 0.5])


@pytest.mark.parametrize(
    ("right_hip", "end", "expected"),
    [
        ((1, 0, 0), (1, 1, 0), (0.25, 0.25, 0.5)),
        ((0, 0, 1), (1, 0, 0), (0.5, 0.5, 1.0)),
        ((1, 0, 0), (0, 0, 0), (0.5, 0.5, 0.5)),
        ((0, 0, 0), (1, 1, 0), (0.5, 0.25, 0.5)),
        ((0, 1, 0), (0, 1, 1), (0.25, 0.25, 0.5)),
    ],
    ids=["raised", "turned", "no limb", "coincident hips", "lying on one side"],
)
def test_egocentric_axes(right_hip, end, expected):
    pose = make_skeleton(left_hip=(0, 0, 0), right_hip=right_hip, start=(0, 0, 0), end=end)
    assert egocentric_angles(pose, BONE) == approx(expected)


def test_positions_and_velocities_are_in_units_of_body_size():
    # Half of two arms (1.0), the torso (0.6) and the shoulders (0.4) is 1 m.
    now = make_skeleton(**POINTING)
    wrist = now.names.index("right_wrist")
    assert positions(now).reshape(3, -1)[:, wrist] == approx([0.2, 0.6, -0.5])

    earlier = {name: np.subtract(position, (0.1, 0, 0)) for name, position in POINTING.items()}
    earlier["right_wrist"] -= (0, 0.05, 0)
    displacements = velocities(now, make_skeleton(**earlier)).reshape(3, -1).T
    expected = np.zeros((14, 3))
    expected[0], expected[1 + wrist] = (0.1, 0, 0), (0, 0.05, 0)
    assert displacements == approx(expected, abs=1e-6)


def test_missing_joints_are_derived_from_neighbors():
    joints = make_skeleton(**POINTING).get_joints(["spine", "right_hand"])
    assert (
        approx(np.array([(0, 1.2, 3), (0.2, 1.5, 2.5)]))
        == np.array([joints.x, joints.y, joints.z]).T
    )


def test_selection_concatenates_descriptors_in_numpy_and_jax():
    selection = Selection(("bone_pair", "distance"), joints=CORE_JOINTS[:4], angles=("phi",))
    poses = np.array([[list(POINTING.values())] * 2] * 3, np.float32)
    in_numpy, in_jax = (Skeleton.of(array, list(POINTING)) for array in (poses, jnp.asarray(poses)))
    parts = (
        bone_pair_descriptor(in_numpy, angles=["phi"]),
        distance_descriptor(in_numpy, CORE_JOINTS[:4]),
    )
    assert selection.describe(in_numpy, in_numpy).shape == (3, 2, 8 + 6)
    assert selection.describe(in_numpy, in_numpy) == approx(np.concatenate(parts, axis=-1))
    assert np.array(selection.describe(in_jax, in_jax)) == approx(
        selection.describe(in_numpy, in_numpy), abs=1e-5
    )


def test_recording_is_described_by_its_tracked_joints():
    poses = np.full((2, len(JOINTS), 3), np.nan, np.float32)
    poses[:, [JOINT_INDEX[name] for name in POINTING]] = list(POINTING.values())
    poses[1, JOINT_INDEX["head"]] = np.nan
    complete, headless = distance_descriptor(
        Skeleton.of_recording(Recording([0, 1], [0, 0], poses))
    )
    assert complete == approx(distance_descriptor(make_skeleton(**POINTING)), abs=1e-6)
    assert np.isnan(headless).all()


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda pose: distance_descriptor(pose, ["head", "neck"]), "three joints"),
        (lambda pose: distance_descriptor(pose, [*CORE_JOINTS, "head"]), "named once"),
        (lambda pose: distance_descriptor(pose, ["head", "neck", "tail"]), "no joint 'tail'"),
        (lambda pose: bone_pair_descriptor(pose, angles=["beta"]), "among alpha, phi, theta"),
        (lambda pose: bone_pair_descriptor(pose, []), "one bone"),
        (lambda pose: egocentric_angles(pose, [("head", "head")]), "two different joints"),
        (lambda _: Selection(descriptors=("color",)), "among distance"),
        (lambda _: Skeleton.of(np.zeros((5, 15, 3))), r"\(\.\.\., 20, 3\)"),
    ],
)
def test_invalid_argument_is_named_in_error(call, expected_message):
    with pytest.raises(KinedgeError, match=expected_message):
        call(make_skeleton(**POINTING))
