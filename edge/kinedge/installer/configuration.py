"""/etc/kinedge: the config, which is written once and then belongs to the user, and the model."""

import json
import tomllib
from pathlib import Path
from string import Template

from msgspec.structs import replace

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.extras import require_extra
from kinedge.history.config import HistoryConfig
from kinedge.installer.release import get_deployment_directory
from kinedge.installer.target_system import TargetSystem
from kinedge.model.file import STARTER_MODEL
from kinedge.service.components import check_config
from kinedge.service.config import INSTALLED_CONFIG, Config, load_config
from kinedge.sources.spec import parse_source

MODEL_PATH = INSTALLED_CONFIG.with_name("model.kinedge")
STATE_DIRECTORY = Path("/var/lib/kinedge")
"""The unit's `StateDirectory=`: the only persistent directory that the service can write to."""


def select_model(system: TargetSystem, model_path: Path | None) -> Path | None:
    """Return the model file to install, or None to keep the installed one."""
    if model_path == Path("starter") or not (model_path or system.locate_path(MODEL_PATH).exists()):
        return STARTER_MODEL
    return model_path


def check_installed_config(
    system: TargetSystem, model_path: Path | None, source: str | None
) -> Config:
    """Return the config that the service would run, after loading its model. Nothing is written."""
    config_path, installed_model = (
        system.locate_path(INSTALLED_CONFIG),
        str(system.locate_path(MODEL_PATH)),
    )
    if source is not None and parse_source(source).is_file:
        raise KinedgeError(f"--source must be live for a service, got the file {source!r}.")
    if config_path.exists():
        config = load_config(config_path)
    else:
        table = tomllib.loads(_render_config(system, source or Config().source))
        config = load_config(None, **table | {"model": installed_model})
    if source not in (None, config.source):
        raise KinedgeError(
            f"{config_path} names another source, and is never rewritten. "
            "Change `source` there, and install again without --source."
        )
    if model_path and config.model == installed_model:
        config = replace(config, model=str(model_path))
    elif model_path and model_path != STARTER_MODEL:
        raise KinedgeError(
            f"{config_path} names another model, so {model_path} would not be used. "
            f'Set model = "{MODEL_PATH.name}" there, and install again.'
        )
    if system.is_live and config.source_spec.has_images:
        # The service would report this too, but would name its own copy in the remedy.
        require_extra("camera", f"The source {config.source_spec}")
    check_config(config)
    return config


def write_config_directory(system: TargetSystem, model_path: Path | None, source: str) -> None:
    """Copy `model_path`, if given, and write a config with `source` unless one exists."""
    config_path = system.locate_path(INSTALLED_CONFIG)
    config_path.parent.mkdir(parents=True, exist_ok=True)
    system.assign_service_group(config_path.parent)
    # With setgid, files that are created here later, such as keys, get the service's group.
    config_path.parent.chmod(0o2755)
    if model_path:
        write_atomically(system.locate_path(MODEL_PATH), model_path.read_bytes())
    # The default directory of a [history] table that the user adds is beside the config.
    history_link = config_path.with_name(HistoryConfig().directory)
    if not history_link.exists(follow_symlinks=False):
        history_link.symlink_to(STATE_DIRECTORY)
    if not config_path.exists():
        # Not world-readable, because it may hold a camera's or a broker's password.
        write_atomically(config_path, _render_config(system, source).encode(), mode=0o640)


def _render_config(system: TargetSystem, source: str) -> str:
    template = (get_deployment_directory("systemd") / INSTALLED_CONFIG.name).read_text("utf-8")
    profile = ""
    if board := system.find_board_profile():
        profile_path = get_deployment_directory("firmware_config") / board / "profile.toml"
        profile = f"\n{profile_path.read_text('utf-8')}"
    quoted_source = json.dumps(source, ensure_ascii=False)  # JSON's escapes are TOML's too.
    return Template(template).substitute(source=quoted_source, board_profile=profile)
