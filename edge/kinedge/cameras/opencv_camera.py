"""The base class of cameras that `cv2.VideoCapture` reads."""

import math
from typing import override

from kinedge.cameras.base import RawImage
from kinedge.cameras.faults import STALLED, CaptureError
from kinedge.cameras.protocol import MAX_HEIGHT, MAX_WIDTH, ImageHeader, OpenRequest, PixelFormat
from kinedge.cameras.threaded_camera import ThreadedCamera
from kinedge.vision.opencv import cv2


class OpenCVCamera(ThreadedCamera):
    """Images get square pixels, and are scaled down by a whole factor to fit shared memory."""

    _capture: cv2.VideoCapture
    _pixel_aspect_ratio = 1.0

    @staticmethod
    @override
    def load_library(request: OpenRequest) -> str:
        cv2.setNumThreads(1)
        # Its warnings would repeat at every retry, and may quote a URL's password.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        return f"OpenCV {cv2.__version__}"

    def _retrieve_image(self) -> RawImage:
        succeeded, image = self._capture.retrieve()
        if not succeeded:
            raise CaptureError(STALLED, self.stall_remedy)
        height, width = image.shape[:2]
        width = round(width * self._pixel_aspect_ratio)
        divisor = math.ceil(math.sqrt(width * height / (MAX_WIDTH * MAX_HEIGHT)))
        width, height = width // divisor, height // divisor
        if (height, width) != image.shape[:2]:
            image = cv2.resize(image, (width, height))
        return RawImage(ImageHeader(PixelFormat.BGR, width, height, 3 * width), image.data)
