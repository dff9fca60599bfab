"""MediaPipe's side of camera.py, for an environment that has mediapipe 0.10.18.

For each input line "MODE VIDEO" it prints the processor time of the whole video, that of each
`process` call, and each frame's landmarks.
"""

import json
import sys
import time

import cv2
import numpy as np
from mediapipe.python.solutions.pose import Pose


def process_video(path: str, *, static_image_mode: bool) -> list:
    call_seconds, results = [], []
    with Pose(static_image_mode=static_image_mode) as pose:
        pose.process(np.zeros((64, 64, 3), np.uint8))  # loads the models
        start = time.process_time()
        capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (frame := capture.read())[0]:
            image = cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB)
            call_start = time.process_time()
            results.append(pose.process(image).pose_landmarks)
            call_seconds.append(time.process_time() - call_start)
        total_seconds = time.process_time() - start
    height, width, _ = image.shape
    pixels = [
        [(landmark.x * width, landmark.y * height) for landmark in result.landmark]
        for result in results
        if result
    ]
    return [total_seconds, call_seconds, pixels]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for line in sys.stdin:
        mode, path = line.rstrip("\n").split(" ", 1)
        print(json.dumps(process_video(path, static_image_mode=mode == "static")), flush=True)
