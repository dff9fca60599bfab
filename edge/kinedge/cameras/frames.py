"""Conversion of a frame in shared memory to the tracker's input."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.protocol import (
    COLOR_OFFSET,
    DEPTH_OFFSET,
    CameraInfo,
    FrameHeader,
    ImageHeader,
    PixelFormat,
)
from kinedge.vision.blazepose import ColorImage
from kinedge.vision.geometry import Intrinsics, has_same_aspect_ratio
from kinedge.vision.opencv import cv2

# Bytes per pixel, and OpenCV's conversion to RGB.
_PACKED_FORMATS = {
    PixelFormat.RGB: (3, None),
    PixelFormat.BGR: (3, cv2.COLOR_BGR2RGB),
    PixelFormat.UYVY: (2, cv2.COLOR_YUV2RGB_UYVY),
    PixelFormat.YUYV: (2, cv2.COLOR_YUV2RGB_YUYV),
    PixelFormat.GRAY: (1, cv2.COLOR_GRAY2RGB),
}


class CameraFrame(NamedTuple):
    """Unmirrored images that own their memory. `FrameHeader` documents the last three fields."""

    color: ColorImage
    depth: NDArray[np.uint16] | None
    """Millimeters, registered to `color`. None if the camera has no depth sensor."""
    intrinsics: Intrinsics | None
    """None if unknown, which is allowed only without depth."""
    timestamp: float
    capture_time: float
    skipped_count: int


def convert_frame(
    header: FrameHeader, memory: memoryview, info: CameraInfo, config: CameraConfig
) -> CameraFrame:
    """Copy the images that `header` describes out of `memory`, as RGB and millimeters."""
    flip_color = header.color.is_mirrored != config.mirrored
    color = _convert_color(header.color, memory)
    if flip_color:
        cv2.flip(color, 1, dst=color)
    intrinsics = _compute_intrinsics(header.color, info, config, flip_color)
    depth = None
    if header.depth:
        depth = _convert_depth(header.depth, memory)
        if header.depth.is_mirrored != config.mirrored:
            depth = depth[:, ::-1]
        if not has_same_aspect_ratio(color.shape, depth.shape):
            raise CaptureError(
                "colour and depth differ in shape",
                f"Color is {header.color.width}×{header.color.height} and depth is "
                f"{header.depth.width}×{header.depth.height}. Use 640×480 for both.",
            )
        if intrinsics is None:
            raise CaptureError("unknown field of view", "Set `colour_fov` under [camera].")
    return CameraFrame(
        color, depth, intrinsics, header.timestamp, header.capture_time, header.skipped_count
    )


def _convert_color(header: ImageHeader, memory: memoryview) -> ColorImage:
    color = np.empty((header.height, header.width, 3), np.uint8)
    if header.pixel_format is PixelFormat.I420_FULL_RANGE:
        # OpenCV's I420 conversion assumes a range of 16 to 235, and would clip.
        luma = _view_pixels(header, memory, COLOR_OFFSET, 1)
        chroma_shape = (2, header.height // 2, header.width // 2)
        chroma_planes = np.ndarray(chroma_shape, np.uint8, memory, COLOR_OFFSET + luma.size)
        cb, cr = (cv2.resize(plane, (header.width, header.height)) for plane in chroma_planes)
        cv2.cvtColor(cv2.merge([luma, cr, cb]), cv2.COLOR_YCrCb2RGB, dst=color)
        return color
    bytes_per_pixel, conversion = _PACKED_FORMATS[header.pixel_format]
    pixels = _view_pixels(header, memory, COLOR_OFFSET, bytes_per_pixel)
    if conversion is None:
        color[:] = pixels
    else:
        cv2.cvtColor(pixels, conversion, dst=color)
    return color


def _convert_depth(header: ImageHeader, memory: memoryview) -> NDArray[np.uint16]:
    readings = _view_pixels(header, memory, DEPTH_OFFSET, 2).view(np.uint16)[..., 0]
    if math.isclose(header.depth_unit_mm, 1, rel_tol=1e-6):
        return readings.copy()
    millimeters = np.empty(readings.shape, np.uint16)
    cv2.addWeighted(readings, header.depth_unit_mm, readings, 0, 0, dst=millimeters)  # saturates
    return millimeters


def _compute_intrinsics(
    header: ImageHeader, info: CameraInfo, config: CameraConfig, is_flipped: bool
) -> Intrinsics | None:
    if config.color_fov_degrees:
        fov_radians = math.radians(config.color_fov_degrees)
        return Intrinsics.from_fov(header.width, header.height, fov_radians)
    if info.intrinsics:
        fx, fy, cx, cy = info.intrinsics
        return Intrinsics(fx, fy, header.width - 1 - cx if is_flipped else cx, cy)
    if info.fov_radians:
        return Intrinsics.from_fov(header.width, header.height, *info.fov_radians)
    return None


def _view_pixels(
    header: ImageHeader, memory: memoryview, offset: int, bytes_per_pixel: int
) -> NDArray[np.uint8]:
    if not 0 < header.width * bytes_per_pixel <= header.stride:
        raise CaptureError(
            "incomplete pictures",
            f"A stride of {header.stride} bytes is too small for a width of {header.width}.",
        )
    shape = (header.height, header.width, bytes_per_pixel)
    return np.ndarray(shape, np.uint8, memory, offset, (header.stride, bytes_per_pixel, 1))
