"""The daemon's end of a capture process. Every wait has a timeout."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

import msgspec

from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import CRASHED, HUNG, CameraFault, CaptureError
from kinedge.cameras.frames import CameraFrame, convert_frame
from kinedge.cameras.protocol import (
    SHARED_MEMORY_BYTES,
    CameraInfo,
    EndOfStream,
    FrameHeader,
    FrameRequest,
    LibraryInfo,
    OpenRequest,
    WorkerResponse,
)
from kinedge.cameras.registry import BACKENDS

_LOAD_TIMEOUT_SECONDS = 10.0
_RESPONSE_TIMEOUT_SECONDS = 4.0
_CLOSE_TIMEOUT_SECONDS = 0.5
_DECODER = msgspec.json.Decoder(WorkerResponse)
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # With hardware transforms, Media Foundation takes tens of seconds to open some webcams.
    "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS": "0",
}


class CaptureProcess:
    """Starts a process that opens `target` with `backend`, a key of `BACKENDS`.

    After a method has raised CaptureError, only `disconnect` and `close` may be called.
    """

    def __init__(self, backend: str, target: str, config: CameraConfig) -> None:
        self.has_ended = False
        """Whether a file's last frame has been read."""
        self._config = config
        self._backend = BACKENDS[backend]
        self._library_info: LibraryInfo | None = None
        self._camera_info: CameraInfo | None = None
        self._response_deadline: float | None = None
        self._responses: SimpleQueue[bytes] = SimpleQueue()
        self._memory = SharedMemory(create=True, size=SHARED_MEMORY_BYTES, track=False)
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-m", "kinedge.cameras.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=os.sep,
                env=_ENVIRONMENT | os.environ,
                start_new_session=True,  # on Ctrl-C, the daemon closes the camera
            )
        except OSError:
            self._memory.unlink()
            raise
        assert self._child.stdin and self._child.stdout
        self._requests = self._child.stdin
        # On Windows a pipe can't be read with a timeout, but a queue can.
        threading.Thread(
            target=self._enqueue_responses, args=[self._child.stdout], daemon=True
        ).start()
        self._send_request(self._build_open_request(backend, target), _LOAD_TIMEOUT_SECONDS)

    def wait_until_loaded(self) -> LibraryInfo:
        """Block until the backend's library is loaded, and return its description."""
        while self._library_info is None:
            self._receive_response(_LOAD_TIMEOUT_SECONDS)
        return self._library_info

    def wait_until_opened(self) -> CameraInfo:
        """Block until the device or file is open, and return its description."""
        while self._camera_info is None:
            self._receive_response(self._backend.open_timeout_seconds)
        return self._camera_info

    def read_frame(
        self, timeout_seconds: float, min_interval_seconds: float = 0.0
    ) -> CameraFrame | None:
        """Return the next frame, or None after `timeout_seconds` or at the end of a file.

        A camera skips frames less than `min_interval_seconds` after the previous one.
        """
        deadline = time.monotonic() + timeout_seconds
        while not self.has_ended:
            if self._response_deadline is None:
                response_timeout_seconds = min_interval_seconds + _RESPONSE_TIMEOUT_SECONDS
                self._send_request(FrameRequest(min_interval_seconds), response_timeout_seconds)
            response = self._receive_response(deadline - time.monotonic())
            if response is None:
                break
            if isinstance(response, FrameHeader):
                assert self._camera_info and self._memory.buf is not None
                return convert_frame(response, self._memory.buf, self._camera_info, self._config)
        return None

    def disconnect(self) -> None:
        """Tell the process to close the device and exit, without waiting for it."""
        with suppress(OSError):
            self._requests.close()

    def close(self, grace_seconds: float = _CLOSE_TIMEOUT_SECONDS) -> None:
        """Give the process `grace_seconds` to exit, then kill it and its children."""
        self.disconnect()
        if self._child.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(grace_seconds)
            with suppress(OSError):
                if sys.platform == "win32":
                    self._child.kill()
                else:
                    os.killpg(self._child.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # blocked in the kernel: reaped later
                self._child.wait(_CLOSE_TIMEOUT_SECONDS)
        self._unlink_memory()

    def _build_open_request(self, backend: str, target: str) -> OpenRequest:
        """Paths become absolute, because the process has another working directory."""
        library = self._config.library
        return OpenRequest(
            backend,
            os.fsencode(target if self._backend.is_live else Path(target).absolute()),
            self._memory.name,
            openni_library=str(Path(library).absolute()) if "/" in library else library,
            uvc_path=self._config.uvc,
            realsense_python=self._config.realsense_python,
        )

    def _unlink_memory(self) -> None:
        """Remove the name. The memory is freed when neither process maps it."""
        with suppress(FileNotFoundError):
            self._memory.unlink()

    def _enqueue_responses(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._responses.put(line)
        self._responses.put(b"")

    def _send_request(self, request: OpenRequest | FrameRequest, timeout_seconds: float) -> None:
        self._response_deadline = time.monotonic() + timeout_seconds
        with suppress(OSError):  # `_receive_response` reports a dead process
            self._requests.write(msgspec.json.encode(request) + b"\n")
            self._requests.flush()

    def _receive_response(self, timeout_seconds: float) -> WorkerResponse | None:
        try:
            line = self._responses.get(timeout=max(timeout_seconds, 1e-3))
        except Empty:
            if self._response_deadline is not None and time.monotonic() > self._response_deadline:
                raise CaptureError(HUNG, "Replug the camera.") from None
            return None
        if not line.endswith(b"\n"):
            remedy = "If it recurs, try another version of the camera's library."
            raise CaptureError(CRASHED, remedy)
        response: WorkerResponse = _DECODER.decode(line)
        self._response_deadline = None
        match response:
            case LibraryInfo():
                self._library_info = response
                self._response_deadline = time.monotonic() + self._backend.open_timeout_seconds
                self._unlink_memory()
            case CameraInfo():
                self._camera_info = response
            case EndOfStream():
                self.has_ended = True
            case CameraFault(name, remedy, min_retry_delay_seconds):
                raise CaptureError(name, remedy, min_retry_delay_seconds)
        return response
