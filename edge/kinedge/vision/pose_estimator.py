"""Runs the networks on one image, and lifts their results to camera space."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kinedge.vision.anatomy import LANDMARKS_TO_JOINTS
from kinedge.vision.association import Candidate
from kinedge.vision.background import BackgroundModel
from kinedge.vision.blazepose import MIN_CONFIDENCE, ColorImage, Detector, RotatedRoi
from kinedge.vision.change_detection import Thumbnail
from kinedge.vision.landmark_cache import LandmarkCache
from kinedge.vision.lifting import Lifter
from kinedge.vision.track import PoseObservation


@dataclass(frozen=True)
class PoseEstimator:
    """The `ObservationSource` of the image `color`, taken at `t` seconds."""

    color: ColorImage
    thumbnail: Thumbnail
    t: float
    lifter: Lifter
    detector: Detector
    landmark_cache: LandmarkCache
    background: BackgroundModel

    def detect_candidates(self, tiles: Iterable[RotatedRoi]) -> Iterator[Candidate]:
        """Run the detector on each of `tiles`. Overlapping tiles can repeat a person."""
        for tile in tiles:
            for detection in self.detector.detect_people(self.color, tile):
                position = self.lifter.locate_detection(detection)
                if position is not None:
                    yield Candidate(position, detection.roi)

    def estimate_pose(self, roi: RotatedRoi, *, is_new: bool = False) -> PoseObservation | None:
        """Return the person in `roi`, if any. `is_new` requires a confirmed pose."""
        landmarks = self.landmark_cache.estimate_landmarks(self.color, roi, self.t)
        if landmarks is None:
            return None
        is_confirmed = landmarks.confidence >= self.lifter.min_confidence
        if is_new and not is_confirmed:
            return None
        is_uncertain = not is_new and landmarks.confidence < MIN_CONFIDENCE
        if is_uncertain and self.background.is_background(
            self.thumbnail, LANDMARKS_TO_JOINTS @ landmarks.pixels
        ):
            return None
        lifted = self.lifter.lift_landmarks(landmarks, is_new=is_new)
        return (
            None if lifted is None else PoseObservation(*lifted, landmarks.next_roi, is_confirmed)
        )
