"""The capture process, the only one that loads a camera's library. It serves one device, once."""

import os
import pkgutil
import signal
import sys
from contextlib import ExitStack, suppress
from multiprocessing.shared_memory import SharedMemory
from typing import BinaryIO

import msgspec

from kinedge.cameras.base import Camera, RawFrame, RawImage
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.protocol import (
    COLOR_OFFSET,
    DEPTH_OFFSET,
    MAX_HEIGHT,
    MAX_IMAGE_BYTES,
    MAX_WIDTH,
    EndOfStream,
    FrameHeader,
    FrameRequest,
    ImageHeader,
    LibraryInfo,
    OpenRequest,
    WorkerResponse,
)
from kinedge.cameras.registry import BACKENDS

# Ends a process whose driver hangs after the daemon, which would kill it, has exited.
_ORPHAN_TIMEOUT_SECONDS = 30


def serve_requests(requests: BinaryIO, responses: BinaryIO) -> None:
    """Answer the requests of `protocol` until `requests` ends or the camera fails."""

    def receive_request() -> bytes:
        _set_alarm(0)
        line = requests.readline()
        _set_alarm(_ORPHAN_TIMEOUT_SECONDS)
        return line

    def send_response(response: WorkerResponse) -> None:
        responses.write(msgspec.json.encode(response) + b"\n")
        responses.flush()

    request = msgspec.json.decode(receive_request(), type=OpenRequest)
    memory = SharedMemory(request.shared_memory_name, track=False)
    camera_class: type[Camera] = pkgutil.resolve_name(BACKENDS[request.backend].class_path)
    with ExitStack() as cleanup:  # a fault is sent before `close`, which may hang
        try:
            send_response(LibraryInfo(camera_class.load_library(request)))
            camera = camera_class(os.fsdecode(request.encoded_target), request)
            cleanup.callback(camera.close)
            send_response(camera.info)
            while line := receive_request():
                frame_request = msgspec.json.decode(line, type=FrameRequest)
                frame = camera.read_frame(frame_request.min_interval_seconds)
                send_response(_write_frame(frame, memory) if frame else EndOfStream())
        except CaptureError as error:
            send_response(error.fault)


def _write_frame(frame: RawFrame, memory: SharedMemory) -> FrameHeader:
    color = _write_image(frame.color, memory, COLOR_OFFSET)
    depth = _write_image(frame.depth, memory, DEPTH_OFFSET) if frame.depth else None
    return FrameHeader(color, depth, frame.timestamp, frame.capture_time, frame.skipped_count)


def _write_image(image: RawImage, memory: SharedMemory, offset: int) -> ImageHeader:
    pixels = memoryview(image.pixels)
    if not 0 < pixels.nbytes <= MAX_IMAGE_BYTES:
        raise CaptureError(
            "pictures too large or empty",
            f"The size is {image.header.width}×{image.header.height}, and the limit is "
            f"{MAX_WIDTH}×{MAX_HEIGHT}.",
        )
    assert memory.buf is not None
    memory.buf[offset : offset + pixels.nbytes] = pixels.cast("B")
    return image.header


def _set_alarm(seconds: int) -> None:
    if sys.platform != "win32":
        signal.alarm(seconds)


def main() -> None:
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the daemon closes the camera
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would contain images
    # Drivers print to standard output, so responses use a private duplicate of it.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(BrokenPipeError):
        serve_requests(sys.stdin.buffer, responses)
    os._exit(0)  # drivers' threads may still be running


if __name__ == "__main__":
    main()
