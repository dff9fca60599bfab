"""Opens sources. Each implementation is imported on demand, to keep the daemon's memory low."""

from collections.abc import Sequence

from kinedge.cameras.config import CameraConfig
from kinedge.errors import KinedgeError
from kinedge.messaging.endpoints import Endpoint, parse_endpoint
from kinedge.sources.base import Source
from kinedge.sources.playback import PacedSource, RecordingSource
from kinedge.sources.spec import SourceSpec

_DEFAULT_CAMERA_CONFIG = CameraConfig()


def open_source(
    spec: SourceSpec,
    *,
    speed: float = 1.0,
    camera: CameraConfig = _DEFAULT_CAMERA_CONFIG,
    key: str | None = None,
    insecure: bool = False,
    labels: Sequence[str] = (),
) -> Source:
    """Open the source that `spec` describes. The caller closes it.

    Args:
        speed: Playback speed as a multiple of real time. 0 is as fast as possible.
        camera: The settings for a source with images.
        key: The path of a `zmq` source's client key.
        insecure: Whether a `zmq` source may connect to another host without a key.
        labels: The moves of a `performer` source that names none.
    """
    _validate_speed(speed, spec)
    match spec.kind:
        case "recording":
            from kinedge.sources.recordings import read_recordings

            return RecordingSource(next(read_recordings([spec.path])), speed)
        case "performer":
            from kinedge.performer.script import parse_script
            from kinedge.sources.performer import PerformerSource

            script = parse_script(spec.target) if spec.target else ()
            return PerformerSource(speed, labels=labels, script=script)
        case "zmq":
            from kinedge.sources.zeromq import ZeroMQSource

            return ZeroMQSource(parse_tracker_endpoint(spec, key, insecure), key)
        case "video":
            from kinedge.sources.video import open_video_source

            return open_video_source(spec.path, camera, speed)
        case "oni":
            from kinedge.sources.camera import OniSource

            return PacedSource(OniSource(spec, camera), speed)
        case _:
            from kinedge.sources.camera import CameraSource

            return CameraSource(spec, camera)


def parse_tracker_endpoint(spec: SourceSpec, key: str | None, insecure: bool) -> Endpoint:
    """Return a `zmq` source's endpoint. A remote one requires `key` or `insecure`."""
    endpoint = parse_endpoint(spec.target)
    endpoint.require_protection(insecure or key is not None, "source_key")
    return endpoint


def _validate_speed(speed: float, spec: SourceSpec) -> None:
    if not speed >= 0:
        raise KinedgeError(
            f"--speed must be at least 0, got {speed}. Use 1 for real time, or 0 for full speed."
        )
    if speed != 1 and (spec.is_camera or spec.kind == "zmq"):
        raise KinedgeError(
            f"--speed is {speed:g}, but the live source {spec} keeps its own pace. "
            "Leave out --speed."
        )
