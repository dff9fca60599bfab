"""The interface between landmarks in pixels and joints in meters."""

from typing import NamedTuple, Protocol

from kinedge.skeletons.frames import Floats, Pose
from kinedge.vision.blazepose import Detection, Landmarks
from kinedge.vision.geometry import Intrinsics


class LiftedPose(NamedTuple):
    pose: Pose
    position: Floats
    """The center of the torso, which is known even where joints are not visible."""


class Lifter(Protocol):
    """Places what the networks find in one image in camera space."""

    @property
    def intrinsics(self) -> Intrinsics: ...

    @property
    def measures_range(self) -> bool:
        """Whether the distance from the camera is measured, rather than estimated."""

    @property
    def min_confidence(self) -> float:
        """The `Landmarks.confidence` that confirms a person, given this lifter's own checks."""

    def locate_detection(self, detection: Detection) -> Floats | None:
        """Return the approximate torso position in meters, or None if it is not a person's."""

    def lift_landmarks(self, landmarks: Landmarks, *, is_new: bool) -> LiftedPose | None:
        """Return the pose in meters, or None if it is not a person's.

        `is_new` applies the stricter checks for a person who is not tracked yet.
        """
