"""Checks of a camera or video, from its library to the people in its images."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from kinedge.atomic_write import write_atomically
from kinedge.cameras import usb
from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.frames import CameraFrame
from kinedge.cameras.protocol import CameraInfo
from kinedge.cameras.worker_client import CaptureProcess
from kinedge.diagnostics.results import CheckResult, run_check, skip_checks
from kinedge.diagnostics.usb_checks import check_openni_drivers, check_openni_permissions
from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import Frame
from kinedge.sources.camera import (
    create_tracker,
    find_image_fault,
    has_depth_readings,
    start_capture_process,
    track_images,
)
from kinedge.sources.spec import SourceSpec
from kinedge.sources.video import make_tracking_options
from kinedge.video.decoder import VideoDecoder
from kinedge.vision.depth_shading import is_too_dark, measure_brightness
from kinedge.vision.geometry import Intrinsics
from kinedge.vision.model_store import DEFAULT_MODEL_DIRECTORY
from kinedge.vision.overlay import render_overlay_png
from kinedge.vision.tracker import Tracker

_SAMPLE_SECONDS = 1.5  # auto exposure takes about a second to settle
_MIN_FPS_FRACTION = 0.7
_TRACKING_TIMES = (0.0, 0.1, 0.2)  # each pass centers the next one's crop better
_ORDERED_CHECKS = ("library", "camera", "streams", "light", "people")
"""Each depends on those before it."""


def check_camera(
    spec: SourceSpec, config: CameraConfig, snapshot_path: Path | None
) -> Iterator[CheckResult]:
    """Check the camera `spec`. After a fault, the checks that depend on it are skipped."""
    tracker = None
    try:
        tracker = create_tracker(config)
        yield CheckResult("pose models", "ok", str(config.pose_models or DEFAULT_MODEL_DIRECTORY))
    except KinedgeError as error:
        yield CheckResult("pose models", "fail", str(error))
    pending = [*_ORDERED_CHECKS, *(["snapshot"] if snapshot_path else [])]
    skip_reason = "needs the pose models"
    with closing(start_capture_process(spec, config)) as process:
        try:
            for result in _run_ordered_checks(process, spec, config, tracker, snapshot_path):
                if result.check in pending:
                    pending.remove(result.check)
                yield result
        except CaptureError as error:
            skip_reason = f"needs the {pending[0]}"
            yield CheckResult(pending.pop(0), "fail", error.fault.name, error.fault.remedy)
    yield from skip_checks(skip_reason, *pending)


def check_video(
    path: Path, config: CameraConfig, snapshot_path: Path | None
) -> Iterator[CheckResult]:
    """Check the video's image at `_SAMPLE_SECONDS`, or its last one."""
    tracker = make_tracking_options(config).create_tracker()
    with VideoDecoder(path, mirrored=config.mirrored) as decoder:
        for t in decoder.iterate_timestamps():
            color = decoder.read_image()
            if t >= _SAMPLE_SECONDS:
                break
    width, height = decoder.image_size
    yield CheckResult("video", "ok", f"{width}×{height}; {decoder.duration_seconds:.1f} s")
    intrinsics = None
    if config.color_fov_degrees:
        intrinsics = Intrinsics.from_fov(width, height, math.radians(config.color_fov_degrees))
    yield from _check_images(CameraFrame(color, None, intrinsics, t, t, 0), tracker, snapshot_path)


def _run_ordered_checks(
    process: CaptureProcess,
    spec: SourceSpec,
    config: CameraConfig,
    tracker: Tracker | None,
    snapshot_path: Path | None,
) -> Iterator[CheckResult]:
    library = process.wait_until_loaded().description
    yield CheckResult("library", "ok", library)
    usb_camera = next(iter(usb.list_depth_cameras()), None) if spec.kind == "openni" else None
    if spec.kind in ("openni", "oni"):
        yield check_openni_drivers(Path(library), usb_camera)
        yield check_openni_permissions(usb_camera)
    info = process.wait_until_opened()
    usb_detail = f" ({usb_camera.model.name}, USB {usb_camera.usb_id})" if usb_camera else ""
    yield CheckResult("camera", "ok", info.name + usb_detail)
    images, fps = _sample_frames(process)
    yield _check_streams(images, fps, info)
    if info.fov_warning and not config.color_fov_degrees:
        remedy = "Set the color lens's horizontal field of view as `colour_fov` under [camera]."
        yield CheckResult("lens", "warn", info.fov_warning, remedy)
    yield from _check_images(images, tracker, snapshot_path)


def _check_images(
    images: CameraFrame, tracker: Tracker | None, snapshot_path: Path | None
) -> Iterator[CheckResult]:
    yield _check_light(images)
    frame = Frame(0, {})
    if tracker:
        for t in _TRACKING_TIMES:
            frame = track_images(tracker, images, t)
        yield _check_people(frame)
    if snapshot_path:
        yield run_check("snapshot", lambda: _save_snapshot(snapshot_path, images, frame))


def _sample_frames(process: CaptureProcess) -> tuple[CameraFrame, float | None]:
    """Read for `_SAMPLE_SECONDS`. Return the last frame, and the frame rate if measurable."""
    first = last = None
    frame_count, elapsed_seconds = 0, 0.0
    while not process.has_ended and elapsed_seconds < _SAMPLE_SECONDS:
        if images := process.read_frame(1.0):
            frame_count += 1 + images.skipped_count if first else 0
            first, last = first or images, images
            elapsed_seconds = last.timestamp - first.timestamp
    if last is None:
        raise CaptureError("no frames", "Record color and depth together.")
    return last, frame_count / elapsed_seconds if elapsed_seconds > 0 else None


def _check_streams(images: CameraFrame, fps: float | None, info: CameraInfo) -> CheckResult:
    height, width = images.color.shape[:2]
    fov_degrees = math.degrees(2 * math.atan(width / 2 / _get_intrinsics(images).fx))
    origin = f" from {info.uvc_path}" if info.uvc_path else ""
    assumed = "" if images.intrinsics else " (assumed)"
    parts = [f"color {width}×{height}{origin}, {fov_degrees:.0f}° wide{assumed}"]
    if images.depth is None:
        parts.append("no depth")
    else:
        parts.append(f"depth {images.depth.shape[1]}×{images.depth.shape[0]}")
    if fps:
        parts.append(f"{fps:.0f} frames a second")
    if fps and fps < _MIN_FPS_FRACTION * info.fps:
        remedy = (
            f"It should deliver {info.fps:.0f}. Add light, as long exposures lower the rate, "
            "and give a USB camera its own port or a powered hub."
        )
        return CheckResult("streams", "warn", "; ".join(parts), remedy)
    return CheckResult("streams", "ok", "; ".join(parts))


def _check_light(images: CameraFrame) -> CheckResult:
    detail = f"brightness {measure_brightness(images.color):.0f} of 255"
    if images.depth is not None:
        depth_fraction = np.count_nonzero(images.depth) / images.depth.size
        detail += f"; depth at {100 * depth_fraction:.0f} % of pixels"
    if has_depth_readings(images) and is_too_dark(images.color, was_dark=False):
        remedy = "People are tracked on depth alone, less reliably. For full accuracy, add light."
        return CheckResult("light", "warn", f"dark: {detail}", remedy)
    if fault := find_image_fault(images):
        return CheckResult("light", "fail", f"{fault.name}: {detail}", fault.remedy)
    return CheckResult("light", "ok", detail)


def _check_people(frame: Frame) -> CheckResult:
    if not frame.people:
        remedy = "To test tracking, stand in the zone, 2 to 3 m away, and face the camera."
        return CheckResult("people", "warn", "nobody in view", remedy)
    distances = ", ".join(f"{np.nanmedian(pose[:, 2]):.1f} m" for pose in frame.people.values())
    return CheckResult("people", "ok", f"{len(frame.people)} tracked, at {distances}")


def _save_snapshot(path: Path, images: CameraFrame, frame: Frame) -> str:
    write_atomically(path, render_overlay_png(images.color, frame, _get_intrinsics(images)))
    return f"{path}; each person's left side is orange"


def _get_intrinsics(images: CameraFrame) -> Intrinsics:
    """Return the camera's intrinsics, or else those that the tracker assumes."""
    height, width = images.color.shape[:2]
    return images.intrinsics or Intrinsics.from_image_size(width, height)
