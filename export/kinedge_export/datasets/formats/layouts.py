"""Trackers' joint orders, units and axes, from their vendors' headers and manuals."""

from dataclasses import dataclass
from pathlib import Path

from kinedge.errors import KinedgeError

VALUES_PER_JOINT = (3, 4, 5)
"""x, y and z, and optionally a confidence and one more value, such as MediaPipe's presence."""


@dataclass(frozen=True)
class Layout:
    """One tracker's joint order and conventions."""

    name: str
    joints: tuple[str, ...]
    units: str = "m"
    axes: str = "x,y,z"
    """Which of the tracker's axes are a recording's x, y and z."""
    confidence_threshold: float = 0.0
    """The confidence, tracking state or visibility at or below which a joint is unseen."""


def _interleave_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _group_sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for side in ("left", "right") for part in parts)


_ARM_PARTS = ("shoulder", "elbow", "wrist", "hand")
_LEGS = _group_sides("hip", "knee", "ankle", "foot")
KINECT_LIMBS = (*_group_sides(*_ARM_PARTS), *_LEGS)
_CAMERA_AXES = "-x,-y,z"  # x to the right of an unmirrored image, y down

# NUI_SKELETON_POSITION_INDEX
KINECT_1 = Layout("kinect-v1", ("pelvis", "spine", "neck", "head", *KINECT_LIMBS))
# JointType
KINECT_2 = Layout(
    "kinect-v2", (*KINECT_1.joints, "spine_shoulder", *_group_sides("hand_tip", "thumb"))
)
# NiteJointType
OPENNI = Layout(
    "openni",
    (
        *("head", "neck", *_interleave_sides("shoulder", "elbow", "hand")),
        *("spine", *_interleave_sides("hip", "knee", "foot")),
    ),
    units="mm",
)
# k4abt_joint_id_t
AZURE_KINECT = Layout(
    "azure-kinect",
    (
        *("pelvis", "spine", "chest", "neck"),
        *_group_sides("clavicle", *_ARM_PARTS, "hand_tip", "thumb"),
        *(*_LEGS, "head", "nose", *_group_sides("eye", "ear")),
    ),
    units="mm",
    axes=_CAMERA_AXES,
)
# The pose landmarker's world landmarks
MEDIAPIPE = Layout(
    "mediapipe",
    (
        *("nose", *_group_sides("eye_inner", "eye", "eye_outer")),
        *_interleave_sides("ear", "mouth", "shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
        *_interleave_sides("hip", "knee", "ankle", "heel", "foot"),
    ),
    axes=_CAMERA_AXES,
    confidence_threshold=0.5,
)

LAYOUTS = {layout.name: layout for layout in (KINECT_1, KINECT_2, OPENNI, AZURE_KINECT, MEDIAPIPE)}


def get_layout(name: str) -> Layout:
    """Return the layout that `--layout` names."""
    if name.lower() not in LAYOUTS:
        raise KinedgeError(f"--layout {name!r} is unknown. Choose from {', '.join(LAYOUTS)}.")
    return LAYOUTS[name.lower()]


def require_layout(path: Path, layout: Layout | None) -> Layout:
    """Return `layout`, which the file at `path` needs because it doesn't name its joints."""
    if layout is None:
        raise KinedgeError(
            f"{path}: doesn't name its joints. Give --layout, one of {', '.join(LAYOUTS)}."
        )
    return layout
