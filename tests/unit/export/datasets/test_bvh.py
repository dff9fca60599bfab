import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinedge import JOINTS, KinedgeError
from kinedge_export.datasets.formats import bvh
from kinedge_export.datasets.formats.normalization import ConversionOptions, normalize_skeletons

# The offsets, in meters, of the left clavicle, upper arm, forearm and hand, and of the left leg.
ARM_OFFSETS = np.array([(0.05, 0.5, 0), (0.15, 0, 0), (0.3, 0, -0.05), (0.25, 0, 0.1)])
LEG_OFFSETS = np.array([(0.1, 0, 0), (0, -0.45, 0), (0, -0.4, 0)])
RIGS = {
    "MotionBuilder": ("{Side}%s", "Shoulder Arm ForeArm Hand UpLeg Leg Foot"),
    "Mixamo": ("mixamorig:{Side}%s", "Shoulder Arm ForeArm Hand UpLeg Leg Foot"),
    "Biovision": ("{Side}%s", "Collar Shoulder Elbow Wrist Hip Knee Ankle"),
    "Poser": ("{s}%s", "Collar Shldr ForeArm Hand Thigh Shin Foot"),
    "Biped": ("Bip01 {s} %s", "Clavicle UpperArm Forearm Hand Thigh Calf Foot"),
    "Unreal": ("%s_{s}", "clavicle upperarm lowerarm hand thigh calf foot"),
}
ANGLES = np.random.default_rng(0).uniform(-20, 20, (5, 15, 3)).round(3)
ROOT_POSITIONS = np.array([(0.01 * frame, 0.9, 0) for frame in range(5)])


def format_bvh(rig="MotionBuilder", scale=100, order="ZXY", basis=None):
    template, parts = RIGS[rig]
    basis = scale * (np.eye(3) if basis is None else basis)
    channels = " ".join(f"{axis}rotation" for axis in order)
    lines = ["HIERARCHY", "ROOT Hips", "{", "OFFSET 0 0 0"]
    lines.append(f"CHANNELS 6 Xposition Yposition Zposition {channels}")
    for side, sign in (("Left", 1), ("Right", -1)):
        names = [(template % part).format(Side=side, s=side[0].lower()) for part in parts.split()]
        for chain, offsets in ((names[:4], ARM_OFFSETS), (names[4:], LEG_OFFSETS)):
            for name, (x, y, z) in zip(chain, offsets * (sign, 1, 1) @ basis, strict=True):
                lines += [f"JOINT {name}", "{", f"OFFSET {x} {y} {z}", f"CHANNELS 3 {channels}"]
            lines += ["End Site", "{", "OFFSET 0 0 1", *"}" * (len(chain) + 1)]
    motion = np.hstack([ROOT_POSITIONS @ basis, ANGLES.reshape(5, -1)])
    lines += [
        "}",
        "MOTION",
        "Frames: 5",
        "Frame Time: .04",
        *(" ".join(map(str, row)) for row in motion),
    ]
    return "\r\n".join(lines) + "\r\n"


@pytest.fixture
def read_bvh(tmp_path):
    def read_text(text):
        (tmp_path / "clip.bvh").write_bytes(text.encode())
        options = ConversionOptions()
        return normalize_skeletons(bvh.read_skeletons(tmp_path / "clip.bvh", options), options)

    return read_text


def assert_left_wrist_matches_scipy(recording, order="ZXY"):
    position, rotation = ROOT_POSITIONS, Rotation.identity(5)
    for bone, offset in enumerate(ARM_OFFSETS):
        rotation = rotation * Rotation.from_euler(order, ANGLES[:, bone], degrees=True)
        position = position + rotation.apply(offset)
    wrist, pelvis = (recording.poses[:, JOINTS.index(name)] for name in ("left_wrist", "pelvis"))
    np.testing.assert_allclose(wrist - pelvis, position - ROOT_POSITIONS, atol=1e-5)
    np.testing.assert_allclose(pelvis, ROOT_POSITIONS + np.array([0, 0, 3]), atol=0.1)
    np.testing.assert_allclose(recording.times, np.arange(5) * 0.04)


@pytest.mark.parametrize("rig", RIGS)
def test_bone_names_of_common_rigs(read_bvh, rig):
    assert_left_wrist_matches_scipy(read_bvh(format_bvh(rig)))


@pytest.mark.parametrize("order", ["ZYX", "XYZ", "YXZ"])
def test_rotation_order_follows_the_channels(read_bvh, order):
    assert_left_wrist_matches_scipy(read_bvh(format_bvh(order=order)), order)


@pytest.mark.parametrize("scale", [1, 1000, 1 / 0.0254, 17.7])
def test_unit_is_inferred_from_the_leg(read_bvh, scale):
    assert_left_wrist_matches_scipy(read_bvh(format_bvh(scale=scale)))


def test_z_up_file_is_rotated_upright(read_bvh):
    y_to_z = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])
    pose = read_bvh(format_bvh(basis=y_to_z)).poses[0]
    left, right = (pose[JOINTS.index(f"{side}_shoulder")] for side in ("left", "right"))
    assert (left + right)[1:] / 2 == pytest.approx([1.4, 3], abs=0.2)
    assert left[0] > right[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_bvh()[:500], "no MOTION section"),
        (format_bvh()[:-30], "frame 5 has 4. values for 48 channels"),
        (format_bvh().replace("Frames: 5", "Frames: 50"), "ends after 5 of 50 frames"),
        (format_bvh().replace("}", "", 1), "hierarchy is incomplete"),
        (format_bvh().replace("Zrotation", "Zscale"), "'zscale' is unknown"),
        (format_bvh().replace(".04\r", "0\r"), "positive `Frame Time:`"),
        (format_bvh().replace("LeftForeArm", "Bone7"), "no bone is recognized as left_elbow"),
    ],
    ids=range(7),
)
def test_invalid_file_is_rejected(read_bvh, text, message):
    with pytest.raises(KinedgeError, match=rf"clip\.bvh: .*{message}"):
        read_bvh(text)
