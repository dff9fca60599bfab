"""`kinedge install`"""

from pathlib import Path

import click


@click.command()
@click.option(
    "--model",
    "model_path",
    metavar="FILE",
    type=Path,
    help="The model to run.  [default: keep the installed one]",
)
@click.option("--source", metavar="SOURCE", help="The source of a new config.  [default: camera]")
@click.option(
    "--uninstall", is_flag=True, help="Remove the service, but keep its config and history."
)
@click.option(
    "--root",
    metavar="DIRECTORY",
    type=Path,
    default="/",
    help="Install into a system image; start nothing.",
)
def install(model_path: Path | None, source: str | None, uninstall: bool, root: Path) -> None:
    """Install or upgrade the systemd service. Run it with sudo."""
    from kinedge.installer.configuration import STATE_DIRECTORY
    from kinedge.installer.install import install_service, uninstall_service
    from kinedge.installer.release import PACKAGE_DIRECTORY
    from kinedge.installer.target_system import TargetSystem
    from kinedge.service.config import INSTALLED_CONFIG

    system = TargetSystem(root)
    config_path = system.locate_path(INSTALLED_CONFIG)
    if uninstall:
        uninstall_service(system)
        print(
            f"The service is removed. Its config, model and keys stay in {config_path.parent}, "
            f"and any history in {system.locate_path(STATE_DIRECTORY)}."
        )
        return
    config = install_service(system, model_path, source)
    history_state = "off. Add a [history] table to the settings to review and correct events"
    if config.history:
        history_state = (
            f"on. Events and their skeletons, never images, stay in {config.history.directory} "
            f"for {config.history.retention_days:g} days.\n"
            "             Delete [history] from the settings to store nothing"
        )
    print(
        f"The service is installed, and {'running' if system.is_live else 'will start at boot'}.\n"
        f"  Code:      copied from {PACKAGE_DIRECTORY}\n"
        f"  Settings:  {config_path}, then `sudo systemctl reload kinedge`\n"
        f"  Source:    {config.source_spec}\n"
        f"  History:   {history_state}\n"
        "  Events:    kinedge listen\n"
        "  State:     systemctl status kinedge"
    )
