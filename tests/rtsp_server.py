"""An IP camera: MediaMTX on loopback, to which FFmpeg streams a video in a loop."""

import subprocess
from contextlib import ExitStack, contextmanager

from daemon_helpers import find_free_port, wait_until

SECRET = "s3cret"
PASSWORD, ENCODED_PASSWORD = f"{SECRET}@#", f"{SECRET}@%23"
SERVER_CONFIG = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
logDestinations: [file]
logFile: {log_path}
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: admin, pass: "{password}", permissions: [{{action: read}}]}}
paths:
  all_others:
"""


@contextmanager
def run_process(*command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class RtspServer:
    def __init__(self, directory, video_path):
        self.port = find_free_port()
        self._directory, self._video_path = directory, video_path
        self._processes = ExitStack()

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception_info):
        self.stop()

    def make_url(self, password=ENCODED_PASSWORD, path="stream"):
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/{path}"

    def start(self):
        log_path, config_path = self._directory / "server.log", self._directory / "server.yml"
        log_path.write_text("")
        config_path.write_text(
            SERVER_CONFIG.format(port=self.port, log_path=log_path, password=PASSWORD)
        )
        self.process = self._processes.enter_context(
            run_process("mediamtx", config_path, cwd=self._directory)
        )
        wait_until(lambda: "[RTSP]" in log_path.read_text())
        output = f"-c copy -f rtsp -rtsp_transport tcp rtsp://127.0.0.1:{self.port}/stream"
        options = ["-v", "fatal", "-re", "-stream_loop", "-1", "-i", self._video_path]
        self._processes.enter_context(run_process("ffmpeg", *options, *output.split()))
        wait_until(lambda: "is publishing" in log_path.read_text())

    def stop(self):
        self._processes.close()
