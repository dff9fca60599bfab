"""Imports OpenCV, or raises an error that says how to install it."""

from kinedge.extras import require_extra

require_extra("camera", "Finding people in images")

import cv2  # noqa: E402

__all__ = ["cv2"]
