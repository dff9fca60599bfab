"""Records a software RealSense device: realsense_recorder.py IMAGES.npz OUTPUT.db3

The archive holds `color`, and `depth` as seen from BASELINE_METERS to the color sensor's right.
"""

import sys
import time

import numpy as np
import pyrealsense2 as rs

BASELINE_METERS = 0.05
DEPTH_UNIT_METERS = 0.00025
FOCAL_PIXELS = 525
FRAME_COUNT, FPS = 30, 30


def add_stream(sensor, stream_type, pixel_format, image):
    height, width = image.shape[:2]
    stream = rs.video_stream()
    stream.type, stream.fmt, stream.uid, stream.index = (
        stream_type,
        pixel_format,
        int(stream_type),
        0,
    )
    stream.width, stream.height, stream.fps, stream.bpp = width, height, FPS, image[0, 0].nbytes
    intrinsics = rs.intrinsics()
    intrinsics.width, intrinsics.height = width, height
    intrinsics.fx = intrinsics.fy = FOCAL_PIXELS
    intrinsics.ppx, intrinsics.ppy = (width - 1) / 2, (height - 1) / 2
    stream.intrinsics = intrinsics
    return sensor.add_video_stream(stream, True).as_video_stream_profile()


def send_frame(sensor, profile, image, index):
    frame = rs.software_video_frame()
    frame.bpp, frame.stride = image[0, 0].nbytes, image[0].nbytes
    frame.pixels, frame.profile, frame.depth_units = image, profile, DEPTH_UNIT_METERS
    frame.frame_number, frame.timestamp = index, 1000 * index / FPS
    frame.domain = rs.timestamp_domain.hardware_clock
    sensor.on_video_frame(frame)


def record_device(images, output_path):
    device = rs.software_device()
    device.register_info(rs.camera_info.name, "Software D400")
    device.register_info(rs.camera_info.serial_number, "123456")
    sensors = device.add_sensor("Depth"), device.add_sensor("Color")
    pixels = images["depth"], images["color"]
    profiles = (
        add_stream(sensors[0], rs.stream.depth, rs.format.z16, pixels[0]),
        add_stream(sensors[1], rs.stream.color, rs.format.rgb8, pixels[1]),
    )
    sensors[0].add_read_only_option(rs.option.depth_units, DEPTH_UNIT_METERS)
    extrinsics = rs.extrinsics()
    extrinsics.rotation = np.eye(3).ravel().tolist()
    extrinsics.translation = [BASELINE_METERS, 0, 0]
    profiles[0].register_extrinsics_to(profiles[1], extrinsics)
    recorder = rs.recorder(output_path, device)
    for sensor, profile in zip(sensors, profiles, strict=True):
        sensor.open(profile)
        sensor.start(lambda frame: None)
    for index in range(FRAME_COUNT):
        for sensor, profile, image in zip(sensors, profiles, pixels, strict=True):
            send_frame(sensor, profile, image, index)
        time.sleep(1 / FPS)
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    del recorder


if __name__ == "__main__":
    record_device(np.load(sys.argv[1]), sys.argv[2])
