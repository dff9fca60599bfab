"""`kinedge install --root`. tests/system/qemu_host.py tests the service under a real systemd."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from cli_helpers import ROOT, get_error_output, require_dependency, run_command
from kinedge.errors import KinedgeError
from kinedge.installer.install import install_service
from kinedge.installer.release import find_device_distributions
from kinedge.installer.system_files import render_system_files
from kinedge.installer.target_system import TargetSystem
from kinedge.model.file import STARTER_MODEL, Model, load_model, save_model
from kinedge.service.config import Config, load_config

CONFIG = "etc/kinedge/kinedge.toml"
MODEL = "etc/kinedge/model.kinedge"
RELEASES = "usr/local/lib/kinedge"
UNIT = "etc/systemd/system/kinedge.service"
LAUNCHER = "usr/local/bin/kinedge"


@pytest.fixture(autouse=True, scope="module")
def require_systemd():
    require_dependency(shutil.which("systemd-analyze"), "systemd")


def run_install(root, *arguments):
    return run_command("kinedge", "install", "--root", root, *arguments, umask=0o077)


def write_tree(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def read_tree(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def create_home_environment(home):
    """Return a Python that has this one's packages, and an interpreter inside `home`."""
    name = f"python3.{sys.version_info.minor}"
    prefix, base_prefix = home / "python", Path(sys.base_prefix).resolve()
    unused = shutil.ignore_patterns("site-packages", "test", "*.a")
    shutil.copytree(sysconfig.get_path("stdlib"), prefix / "lib" / name, ignore=unused)
    for library in base_prefix.glob("lib/*.so.*"):
        (prefix / "lib" / library.name).symlink_to(library)
    (prefix / "bin").mkdir()
    shutil.copy(base_prefix / "bin" / name, prefix / "bin")
    subprocess.check_call([prefix / "bin" / name, "-m", "venv", "--without-pip", home / "venv"])
    add_packages = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (home / "venv/lib" / name / "site-packages/packages.pth").write_text(add_packages)
    return home / "venv/bin/python"


@pytest.fixture(scope="module")
def new_installation(tmp_path_factory):
    """(root, output) of a first installation on a Pi 4, from a home that is then deleted."""
    root, home = tmp_path_factory.mktemp("root"), tmp_path_factory.mktemp("home")
    write_tree(root, {"proc/device-tree/model": b"Raspberry Pi 4 Model B Rev 1.4\0"})
    command = [create_home_environment(home), "-m", "kinedge", "install", "--root", root]
    result = subprocess.run(
        [*command, "--source", "performer"], capture_output=True, text=True, umask=0o077
    )
    assert (result.returncode, result.stderr) == (0, "")
    shutil.rmtree(home)
    return root, result.stdout


def test_new_installation_has_board_profile_source_and_starter_model(new_installation):
    root, _ = new_installation
    config = load_config(root / CONFIG)
    assert (config.camera.max_people, config.source) == (1, "performer")
    assert (root / CONFIG).stat().st_mode & 0o777 == 0o640
    assert (root / MODEL).read_bytes() == STARTER_MODEL.read_bytes()
    assert (root / "etc/systemd/system/multi-user.target.wants/kinedge.service").is_symlink()
    assert os.access(root / LAUNCHER, os.X_OK)


def test_new_installation_switches_history_on_and_says_so(new_installation):
    root, output = new_installation
    assert load_config(root / CONFIG).history.directory == "/var/lib/kinedge"
    assert "History:   on" in output
    assert "StateDirectory=kinedge\nStateDirectoryMode=0700" in (root / UNIT).read_text()


def test_release_is_world_readable_despite_umask(new_installation):
    root, _ = new_installation
    assert all(path.stat().st_mode & 0o004 for path in (root / RELEASES).rglob("*"))


def test_release_has_bytecode_for_lazily_imported_modules(new_installation):
    root, _ = new_installation
    for package in ("kinedge/web", "kinedge/cameras", "cv2", "paho/mqtt", "starlette"):
        assert list((root / RELEASES).glob(f"current/lib/*/site-packages/{package}/*/*.pyc"))


def test_release_runs_after_its_home_directory_is_deleted(new_installation):
    root, _ = new_installation
    python = [root / RELEASES / "current/bin/python", "-I"]
    code = "import kinedge, ssl, sqlite3; print(kinedge.__file__, ssl.__file__)"
    module_paths = subprocess.check_output([*python, "-c", code], text=True).split()
    assert all(Path(path).is_relative_to(root / RELEASES) for path in module_paths)
    subprocess.check_call([*python, "-m", "kinedge", "run", "--config", root / CONFIG, "--check"])


def test_upgrade_keeps_user_files_and_uninstall_removes_the_rest(tmp_path):
    """The files are those that version 0.1 installs."""
    user_files = {
        CONFIG: b"model = 'model.kinedge'\nbudget_ms = 77\n",
        MODEL: (ROOT / "tests/formats/stored/1/model.kinedge").read_bytes(),
        "etc/kinedge/keys/device.key": b"secret",
    }
    drop_in = f"{UNIT}.d/10-python.conf"
    pose_model = "share/kinedge/pose/only_in_previous.tflite"
    write_tree(tmp_path, user_files | {drop_in: b"", f"{RELEASES}/release-old/{pose_model}": b"m"})
    (tmp_path / RELEASES / "current").symlink_to("release-old")

    assert "History:   off" in run_install(tmp_path).stdout
    assert (tmp_path / CONFIG).with_name("history").readlink() == Path("/var/lib/kinedge")
    assert {name: (tmp_path / name).read_bytes() for name in user_files} == user_files
    assert not (tmp_path / drop_in).exists()
    [release] = (tmp_path / RELEASES).glob("release-*")
    assert (release / pose_model).read_bytes() == b"m"

    assert [run_install(tmp_path, "--uninstall").returncode for _ in range(2)] == [0, 0]
    assert {name: (tmp_path / name).read_bytes() for name in user_files} == user_files
    remaining_names = {path.name for path in tmp_path.rglob("*kinedge*")}
    assert remaining_names == {"kinedge", "kinedge.toml", "model.kinedge"}


class SimulatedSystem(TargetSystem):
    """An image with an active service, whose next `failure_count` starts fail."""

    failure_count = 0

    def is_service_active(self):
        return (self.root / UNIT).exists()

    def start_service(self):
        self.failure_count -= 1
        if self.failure_count >= 0:
            raise KinedgeError("The service did not start.")


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A system with an installed service. Its releases are empty, which makes it quick."""
    monkeypatch.setattr("kinedge.installer.install.build_release", lambda *_: None)
    monkeypatch.setattr("kinedge.installer.install.run_checked", lambda *_: "")
    system = SimulatedSystem(tmp_path / "root")
    install_service(system)
    return system


@pytest.fixture
def new_model(tmp_path):
    starter = load_model(STARTER_MODEL)
    save_model(Model(starter.manifest, {**starter.files, "note": b""}), tmp_path / "new.kinedge")
    return tmp_path / "new.kinedge"


def test_model_option_replaces_installed_model(system, new_model):
    install_service(system, new_model)
    assert (system.root / MODEL).read_bytes() == new_model.read_bytes()
    assert len(list((system.root / RELEASES).glob("release-*"))) == 1


def test_failed_upgrade_restores_release_unit_and_model(system, new_model):
    write_tree(system.root, {UNIT: b"old unit", f"{UNIT}.d/10-python.conf": b"old drop-in"})
    (system.root / f"{UNIT}.d/10-devices.conf").unlink()
    files, release = read_tree(system.root), (system.root / RELEASES / "current").resolve()
    system.failure_count = 1
    with pytest.raises(KinedgeError, match="previous version is running again"):
        install_service(system, new_model)
    assert read_tree(system.root) == files
    assert {path.resolve() for path in (system.root / RELEASES).iterdir()} == {release}


def test_another_installers_launcher_is_kept(system):
    (system.root / LAUNCHER).write_text("from pip")
    install_service(system)
    assert (system.root / LAUNCHER).read_text() == "from pip"


@pytest.mark.parametrize(
    ("config", "arguments", "expected_error"),
    [
        (b"model = 'other.kinedge'", ["--model", "new.kinedge"], "names another model"),
        (b"model = 'model.kinedge'", ["--model", "bad.kinedge"], "bad.kinedge"),
        (b"source = 'camera'", ["--source", "performer"], "names another source"),
        (b"", ["--source", "kitchen.csv"], "must be live"),
    ],
)
def test_invalid_arguments_change_nothing(tmp_path, monkeypatch, config, arguments, expected_error):
    write_tree(tmp_path, {CONFIG: config, "bad.kinedge": b"junk"})
    shutil.copy(STARTER_MODEL, tmp_path / "new.kinedge")
    monkeypatch.chdir(tmp_path)
    files = read_tree(tmp_path)
    assert expected_error in get_error_output(run_install(tmp_path, *arguments))
    assert read_tree(tmp_path) == files


def test_device_distributions_follow_declared_extras():
    names = {distribution.name.lower() for distribution in find_device_distributions()}
    assert {"kinedge", "opencv-python-headless", "paho-mqtt", "uvicorn", "h11"} <= names
    assert not {"jax", "numba", "scipy", "pytest"} & names


@pytest.mark.parametrize(
    ("source", "expected_classes"),
    [
        ("camera", {"char-usb_device", "char-video4linux"}),
        ("webcam", {"char-video4linux"}),
        ("picamera", {"char-video4linux", "char-media", "char-dma_heap"}),
        ("rtsp://127.0.0.1/stream", set()),
        ("performer", set()),
        ("zmq:tcp://127.0.0.1:5560", set()),
    ],
)
def test_unit_allows_only_the_devices_of_its_source(tmp_path, source, expected_classes):
    contents = render_system_files(TargetSystem(tmp_path), Config(source=source)).values()
    text = b"".join(filter(None, contents)).decode()
    assert set(re.findall(r"^DeviceAllow=(\S+)", text, re.MULTILINE)) == expected_classes


@pytest.mark.parametrize(
    "check", [["verify", "--recursive-errors=no"], ["security", "--offline=1", "--threshold=20"]]
)
def test_unit_passes_systemd_analyze(tmp_path, check):
    text = (ROOT / "systemd/kinedge.service").read_text()
    unit = tmp_path / "kinedge.service"
    unit.write_text(re.sub(r"/usr/local/\S+|/bin/kill", shutil.which("true"), text))
    result = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("firmware_config/*/profile.toml")), ids=lambda path: path.parent.name
)
def test_board_profile_is_valid_config(path):
    assert load_config(path).camera.max_people in (1, 2)
