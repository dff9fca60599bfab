"""The transformations that each descriptor is invariant to, and those that it is not."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.spatial.distance import cdist, pdist
from scipy.spatial.transform import Rotation
from scipy.stats import rankdata

from kinedge.skeletons.joints import JOINT_INDEX, JOINTS, mirror_joint_name
from kinedge_export.descriptors import (
    ALL_BONES,
    ANGLES,
    RANKED_JOINTS,
    Selection,
    Skeleton,
    bone_pair_descriptor,
    distance_descriptor,
    egocentric_angles,
    positions,
)

RANKED_INDICES = [JOINT_INDEX[name] for name in RANKED_JOINTS]
bone_pairs = partial(bone_pair_descriptor, bones=ALL_BONES, angles=ANGLES)
sensor_rays = partial(bone_pairs, sensor_rays=True)


def make_random_pose(seed):
    return np.random.default_rng(seed).normal((0, 0, 3), 1, (len(JOINTS), 3))


def has_no_ties(pose):
    return np.diff(np.sort(cdist(pose[RANKED_INDICES], pose[RANKED_INDICES]))).min() > 1e-3


def make_skeleton(pose, rotation=(0, 0, 0), translation=(0, 0, 0), scale=1):
    return Skeleton.of(Rotation.from_rotvec(rotation).apply(pose) * scale + translation)


poses = st.integers(0, 10**6).map(make_random_pose).filter(has_no_ties)
angles = st.floats(-np.pi, np.pi)
translations = st.tuples(*[st.floats(-10, 10)] * 3)
scales = st.floats(0.4, 2.5)


@given(poses, st.booleans())
def test_distance_descriptor_equals_sorted_ranks(pose, city_block):
    metric = "cityblock" if city_block else "euclidean"
    assume(np.diff(np.sort(pdist(pose[RANKED_INDICES], metric))).min() > 2e-4)
    ranks = rankdata(cdist(pose[RANKED_INDICES], pose[RANKED_INDICES], metric), axis=1) - 1
    expected = [(ranks[i, j] + ranks[j, i]) / 18 for i, j in combinations(range(10), 2)]
    assert distance_descriptor(make_skeleton(pose), city_block=city_block) == approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("describe", [distance_descriptor, bone_pairs])
@given(poses, st.tuples(angles, angles, angles), translations, scales)
def test_descriptor_is_invariant_to_rotation_translation_and_scale(
    describe, pose, rotation, translation, scale
):
    assert describe(make_skeleton(pose, rotation, translation, scale)) == approx(
        describe(make_skeleton(pose)), abs=1e-5
    )


@given(poses, angles, translations, scales)
def test_model_features_are_invariant_to_heading_translation_and_scale(
    pose, heading, translation, scale
):
    before = pose + 0.02 * (make_random_pose(0) - (0, 0, 3))
    transformed = (
        make_skeleton(joints, (0, heading, 0), translation, scale) for joints in (pose, before)
    )
    expected = Selection().describe(make_skeleton(pose), make_skeleton(before))
    assert Selection().describe(*transformed) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("describe", [egocentric_angles, positions])
@given(poses)
def test_descriptor_depends_on_tilt(describe, pose):
    assert describe(make_skeleton(pose, (0.5, 0, 0))) != approx(
        describe(make_skeleton(pose)), abs=0.02
    )


@pytest.mark.parametrize("describe", [distance_descriptor, bone_pairs, egocentric_angles])
@given(poses)
def test_descriptor_depends_on_mirroring(describe, pose):
    mirrored = pose[[JOINT_INDEX[mirror_joint_name(name)] for name in JOINTS]] * (-1, 1, 1)
    assert describe(make_skeleton(mirrored)) != approx(describe(make_skeleton(pose)), abs=0.02)


@given(poses)
def test_sensor_rays_depend_on_camera_position(pose):
    assert sensor_rays(make_skeleton(pose, translation=(2, 0, 0))) != approx(
        sensor_rays(make_skeleton(pose)), abs=0.02
    )


@given(arrays(np.float32, (len(JOINTS), 3), elements=st.sampled_from([-1, 0, 2**-24, 0.5, 1, 8])))
def test_coincident_and_collinear_joints_stay_in_range(pose):
    skeleton = Skeleton.of(pose)
    assert distance_descriptor(skeleton).sum() == approx(25, abs=1e-3)
    assert np.isfinite(Selection().describe(skeleton, skeleton)).all()
    for describe in (distance_descriptor, bone_pairs, sensor_rays, egocentric_angles):
        assert describe(skeleton) == approx(0.5, abs=0.5 + 1e-6)
