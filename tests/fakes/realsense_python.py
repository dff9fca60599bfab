"""Runs realsense_helper.py with librealsense's playback of a recording as its only camera.

FAKE_DIRECTORY holds `recording.db3` and `state`, which is `unplugged`, `stall` or empty.
"""

import os
import runpy
import sys
from pathlib import Path

import pyrealsense2 as rs

directory = Path(os.environ["FAKE_DIRECTORY"])
create_empty_context = rs.context
playbacks = []  # a context does not keep its devices alive


def create_context():
    context = create_empty_context({"device-mask": int(rs.product_line.sw_only)})
    if (directory / "state").read_text() != "unplugged":
        playbacks.append(context.load_device(str(directory / "recording.db3")))
    return context


class LoopingConfig(rs.config):
    def enable_device(self, serial_number):
        super().enable_device(serial_number)
        self.enable_device_from_file(str(directory / "recording.db3"), repeat_playback=True)


class StallingPipeline(rs.pipeline):
    def try_wait_for_frames(self, timeout_ms):
        if (directory / "state").read_text():
            self.get_active_profile().get_device().as_playback().pause()
        return super().try_wait_for_frames(timeout_ms)


rs.context, rs.config, rs.pipeline = create_context, LoopingConfig, StallingPipeline
runpy.run_path(sys.argv[1], run_name="__main__")
