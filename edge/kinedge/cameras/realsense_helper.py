"""Reads a RealSense camera for `realsense.py`. Usage: python realsense_helper.py

On Arm, pyrealsense2 has no wheel for kinedge's Python, so this script runs under Python 3.10 too
and imports nothing of kinedge. Each line on standard input is a JSON array: a method of `Device`
and its arguments. Each response is a JSON line, with the result or {"error": message}. The
response to `align_frames` is followed by the color and depth pixels.
"""

import json
import os
import sys
import time
from typing import Any

WIDTH, HEIGHT, FPS = 640, 480, 30


class Device:
    """The methods that `realsense.py` calls by name."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        """Pixels to send after the response."""

    def load_library(self) -> str:
        """Import pyrealsense2, and return its description."""
        import pyrealsense2 as rs

        self._rs = rs
        return f"pyrealsense2 under {sys.executable}"

    def list_devices(self) -> dict[str, str]:
        """Return the cameras' names by serial number."""
        rs = self._rs
        self._context = rs.context()
        return {
            device.get_info(rs.camera_info.serial_number): device.get_info(rs.camera_info.name)
            for device in self._context.devices
        }

    def start_streams(self, serial_number: str) -> dict[str, Any]:
        """Start the camera `serial_number`. Return its frame rate and color intrinsics."""
        rs = self._rs
        self._pipeline = rs.pipeline(self._context)
        self._aligner = rs.align(rs.stream.color)
        for width, height in ((WIDTH, HEIGHT), (0, 0)):  # 0 accepts any size
            config = rs.config()
            config.enable_device(serial_number)
            config.enable_stream(rs.stream.color, width, height, rs.format.rgb8, FPS)
            config.enable_stream(rs.stream.depth, width, height, rs.format.z16, FPS)
            if config.can_resolve(self._pipeline):
                break
        profile = self._pipeline.start(config).get_stream(rs.stream.color)
        intrinsics = profile.as_video_stream_profile().get_intrinsics()
        return {
            "fps": profile.fps(),
            "intrinsics": [intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy],
        }

    def wait_for_frames(self, timeout_seconds: float) -> dict[str, Any] | None:
        """Take the newest frame set, which is the only one that the pipeline keeps."""
        succeeded, self._frames = self._pipeline.try_wait_for_frames(round(1000 * timeout_seconds))
        if not succeeded:
            return None
        depth = self._frames.get_depth_frame()
        arrival_key = self._rs.frame_metadata_value.time_of_arrival
        age_seconds = 0.0
        if depth.supports_frame_metadata(arrival_key):
            age_seconds = time.time() - depth.get_frame_metadata(arrival_key) / 1000
        return {"index": depth.get_frame_number(), "age_seconds": age_seconds}

    def align_frames(self) -> list[dict[str, Any]]:
        """Align the last frame set's depth to color. Fill `buffers`, and return their headers."""
        aligned = self._aligner.process(self._frames)
        color, depth = aligned.get_color_frame(), aligned.get_depth_frame()
        self.buffers = [color.get_data(), depth.get_data()]
        headers = [
            {"width": frame.width, "height": frame.height, "stride": frame.stride_in_bytes}
            for frame in (color, depth)
        ]
        headers[1]["depth_unit_mm"] = 1000 * depth.get_units()
        return headers


def main() -> None:
    # The library prints to standard output, so responses use a private duplicate of it.
    responses = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    device = Device()
    for line in sys.stdin:
        method_name, *arguments = json.loads(line)
        try:
            response = {"result": getattr(device, method_name)(*arguments)}
        except (ImportError, RuntimeError) as error:
            response = {"error": str(error)}
        responses.write(json.dumps(response).encode() + b"\n")
        while device.buffers:
            responses.write(device.buffers.pop(0))
        responses.flush()


if __name__ == "__main__":
    main()
