"""Selects the checks for a configuration, and implements those that need no camera."""

from collections.abc import Iterator
from pathlib import Path

from kinedge.diagnostics.results import CheckResult, run_check, skip_checks
from kinedge.diagnostics.usb_checks import check_other_cameras
from kinedge.errors import KinedgeError
from kinedge.extras import require_extra
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.model.file import STARTER_MODEL, load_model
from kinedge.outputs.zeromq import LIVE_BACKLOG, ZeroMQOutput
from kinedge.service.components import load_recognizer
from kinedge.service.config import Config
from kinedge.sources.factory import open_source
from kinedge.sources.spec import SourceSpec


def run_checks(config: Config, snapshot_path: Path | None) -> Iterator[CheckResult]:
    """Yield each result when it is known. A camera image is saved at `snapshot_path`, if given."""
    spec = config.source_spec
    if snapshot_path and snapshot_path.suffix.lower() != ".png":
        raise KinedgeError(f"--snapshot must end in .png, got {snapshot_path}.")
    if snapshot_path and not spec.has_images:
        raise KinedgeError(f"The source {spec} has no images. Leave out --snapshot.")
    if spec.is_camera:
        yield from check_other_cameras(spec)
    if spec.has_images:
        yield from _check_image_source(spec, config, snapshot_path)
    if spec.kind == "recording":
        yield run_check("recording", lambda: _describe_recording(spec))
    model_result = run_check("model", lambda: _describe_model(config))
    yield model_result
    if model_result.state == "ok":
        yield run_check("runtime", lambda: _describe_runtime(config))
    else:
        yield from skip_checks("needs the model", "runtime")
    for endpoint in filter(None, (config.bind, config.skeleton_bind)):
        yield _check_port(endpoint)


def _check_image_source(
    spec: SourceSpec, config: Config, snapshot_path: Path | None
) -> Iterator[CheckResult]:
    try:
        require_extra("camera", f"The source {spec}")
        from kinedge.diagnostics.camera_checks import check_camera, check_video

        if spec.kind == "video":
            yield from check_video(spec.path, config.camera, snapshot_path)
        else:
            yield from check_camera(spec, config.camera, snapshot_path)
    except KinedgeError as error:
        yield CheckResult("video" if spec.kind == "video" else "camera", "fail", str(error))


def _describe_recording(spec: SourceSpec) -> str:
    open_source(spec).close()
    return f"{spec} can be read"


def _describe_model(config: Config) -> str:
    model = load_model(config.model or STARTER_MODEL)
    return f"{model.name}, with {len(model.manifest.labels)} labels"


def _describe_runtime(config: Config) -> str:
    return f"{config.runtime} runs {load_recognizer(config).model.name}"


def _check_port(endpoint: str) -> CheckResult:
    def bind_endpoint() -> str:
        ZeroMQOutput(parse_endpoint(endpoint), None, LIVE_BACKLOG).close()
        return f"{endpoint} is free"

    return run_check("port", bind_endpoint)
