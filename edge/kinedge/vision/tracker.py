"""The public tracker: images in, skeleton frames out."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import Frame
from kinedge.vision import model_store
from kinedge.vision.association import TrackManager
from kinedge.vision.background import BackgroundModel
from kinedge.vision.blazepose import ColorImage, Detector, Landmarker
from kinedge.vision.change_detection import Thumbnail
from kinedge.vision.depth_lifting import DepthLifter
from kinedge.vision.depth_shading import MIN_SHADED_CONFIDENCE, is_too_dark, shade_depth
from kinedge.vision.detector_scheduler import DETECTOR_INTERVAL_SECONDS, DetectorScheduler
from kinedge.vision.geometry import DepthImage, DepthMap, Intrinsics, has_same_aspect_ratio
from kinedge.vision.landmark_cache import LandmarkCache
from kinedge.vision.lifting import Lifter
from kinedge.vision.monocular_lifting import MonocularLifter
from kinedge.vision.pose_estimator import PoseEstimator
from kinedge.vision.rate_limiter import FRAME_INTERVAL_SECONDS, FrameRateLimiter
from kinedge.vision.zone import DEFAULT_MAX_PEOPLE, Zone

_DEGRADED_DETECTOR_INTERVAL_SECONDS = 1.0


class Tracker:
    """Tracks people in one camera's images.

    Args:
        zone: Where people are tracked. By default, from 0.4 to 5 m.
        max_people: How many people are tracked at once.
        pose_models: The directory given to `kinedge fetch --into`, if any.
    """

    frame_interval_seconds = FRAME_INTERVAL_SECONDS
    """The networks run no more often than this, so a camera may drop the images in between."""

    def __init__(
        self,
        *,
        zone: Zone | None = None,
        max_people: int = DEFAULT_MAX_PEOPLE,
        pose_models: str | Path | None = None,
    ) -> None:
        if max_people < 1:
            raise KinedgeError(f"max_people must be at least 1, got {max_people}.")
        self.max_people = max_people
        self._zone = zone or Zone()
        self._model_directory = Path(pose_models or model_store.DEFAULT_MODEL_DIRECTORY)
        self._detector = Detector(self._read_model(model_store.DETECTOR_FILE))
        self._landmarker = Landmarker(self._read_model(model_store.LANDMARKS_FILE))
        has_lite_model = (self._model_directory / model_store.LITE_LANDMARKS_FILE).exists()
        self._lite_landmarker = (
            Landmarker(self._read_model(model_store.LITE_LANDMARKS_FILE))
            if has_lite_model
            else None
        )
        self.reset()

    def reset(self) -> None:
        """Forget all people and any degradation level, as for a new video. Ids restart at 1."""
        self._track_manager = TrackManager(self._zone)
        self._scheduler = DetectorScheduler()
        self._landmark_cache = LandmarkCache(self._landmarker)
        self._background = BackgroundModel()
        self._rate_limiter = FrameRateLimiter()
        self._shed_person_count = 0
        self._is_dark = False

    def track(
        self,
        color: ColorImage,
        depth: DepthImage | None,
        intrinsics: Sequence[float] | None,
        t: float,
    ) -> Frame:
        """Return the people in one image, in camera space.

        Args:
            color: Unmirrored uint8 RGB, of shape (height, width, 3).
            depth: Registered to `color`, at any scale, in millimeters if its type is an integer
                and otherwise in meters. With None, distances are estimated from body size.
            intrinsics: (fx, fy, cx, cy) of `color` in pixels, or None for a typical webcam's.
            t: Seconds. An earlier time than the last one ends all tracks.
        """
        _validate_inputs(color, depth, intrinsics, t)
        t = float(t)
        manager = self._track_manager
        if not self._rate_limiter.accept_frame(t):
            return Frame(t, manager.predict_poses(t))
        color, lifter = self._prepare_inputs(color, depth, intrinsics)
        thumbnail = Thumbnail(color)
        estimator = PoseEstimator(
            color, thumbnail, t, lifter, self._detector, self._landmark_cache, self._background
        )
        manager.update_tracks(estimator, t, max(1, self.max_people - self._shed_person_count))
        if not manager.is_full:
            tiles = self._scheduler.select_tiles(thumbnail, t, manager.boxes, manager.lost_boxes)
            manager.acquire_tracks(estimator, estimator.detect_candidates(tiles))
            self._background.forget_boxes(thumbnail, manager.new_boxes)
        if manager.is_certain:
            self._background.learn_background(thumbnail, manager.boxes, t)
        return Frame(t, manager.predict_poses(t))

    @cached_property
    def degradation_levels(self) -> tuple[str, ...]:
        """The steps of load shedding, the mildest first."""
        return (
            "search less often",
            *(["use the lite pose model"] if self._lite_landmarker else []),
            *(f"follow at most {count}" for count in range(self.max_people - 1, 0, -1)),
        )

    def set_degradation_level(self, level: int) -> None:
        """Apply the first `level` of `degradation_levels`; 0 restores full quality."""
        lite_landmarker = self._lite_landmarker if level > 1 else None
        self._landmark_cache.landmarker = lite_landmarker or self._landmarker
        shed_person_count = max(0, level - (2 if lite_landmarker else 1))
        if shed_person_count < self._shed_person_count:
            self._scheduler = DetectorScheduler()  # searches at once for those who were dropped
        self._shed_person_count = shed_person_count
        self._scheduler.interval_seconds = (
            _DEGRADED_DETECTOR_INTERVAL_SECONDS if level else DETECTOR_INTERVAL_SECONDS
        )

    def _prepare_inputs(
        self, color: ColorImage, depth: DepthImage | None, intrinsics: Sequence[float] | None
    ) -> tuple[ColorImage, Lifter]:
        """Return the image for the networks, and the lifter for their results."""
        height, width = color.shape[:2]
        if intrinsics is None:
            camera = Intrinsics.from_image_size(width, height)
        else:
            camera = Intrinsics(*map(float, intrinsics))
        if depth is None:
            return color, MonocularLifter(camera, (width, height))
        depth_map = DepthMap(depth, width)
        self._is_dark = is_too_dark(color, was_dark=self._is_dark)
        if self._is_dark:
            lifter = DepthLifter(depth_map, camera, MIN_SHADED_CONFIDENCE)
            return shade_depth(depth_map, width, height), lifter
        return color, DepthLifter(depth_map, camera)

    def _read_model(self, name: str) -> bytes:
        return model_store.read_pose_model(self._model_directory, name)


def _validate_inputs(
    color: ColorImage, depth: DepthImage | None, intrinsics: Sequence[float] | None, t: float
) -> None:
    if color.dtype != np.uint8 or color.shape[2:] != (3,) or not color.size:
        raise KinedgeError(
            "color must be uint8 RGB of shape (height, width, 3), "
            f"got {color.dtype} of shape {color.shape}."
        )
    if depth is not None:
        if depth.ndim != 2 or depth.dtype.kind not in "uif" or depth.itemsize < 2 or not depth.size:
            raise KinedgeError(
                "depth must be uint16 millimeters or float meters, of shape (height, width), "
                f"got {depth.dtype} of shape {depth.shape}."
            )
        if not has_same_aspect_ratio(color.shape, depth.shape):
            raise KinedgeError(
                f"depth of shape {depth.shape} can't be registered to color of shape "
                f"{color.shape}. Give images of the same view; they may differ in scale."
            )
    if intrinsics is not None and (
        len(intrinsics) != 4 or not all(0 < value < math.inf for value in intrinsics)
    ):
        raise KinedgeError(f"intrinsics must be (fx, fy, cx, cy) in pixels, got {intrinsics}.")
    if not math.isfinite(t):
        raise KinedgeError(f"t must be a finite timestamp in seconds, got {t!r}.")
