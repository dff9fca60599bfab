import shutil
import signal
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from cli_helpers import DATA_DIRECTORY, require_dependency, run_command
from synthetic_data import write_dataset

pytest_plugins = sorted(path.stem for path in Path(__file__).parent.glob("*_fixtures.py"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell's background job ignores SIGINT, and every command that a test interrupts would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """A temporary directory that all of this run's workers share."""
    worker_directory = tmp_path_factory.getbasetemp()
    return worker_directory if worker_id == "master" else worker_directory.parent


@pytest.fixture(scope="session")
def public_dataset(shared_directory):
    """A function that extracts a public dataset by name, once, and returns its directory."""

    def extract_dataset(name):
        archive_path = DATA_DIRECTORY / f"{name}.tar.xz"
        require_dependency(
            archive_path.exists(), f"{archive_path} (KINEDGE_DATA names the directory of datasets)"
        )
        dataset_directory = shared_directory / "public" / name
        with FileLock(shared_directory / f"{archive_path.name}.lock"):
            if not dataset_directory.exists():
                with tarfile.open(archive_path) as archive:
                    archive.extractall(dataset_directory.parent)
        return dataset_directory

    return extract_dataset


@pytest.fixture(scope="session")
def trained(shared_directory):
    """A function that trains a model by name, once, and returns its path."""

    def train_model(name, *arguments):
        model_path = shared_directory / f"{name}.kinedge"
        with FileLock(model_path.with_suffix(".lock")):
            if not model_path.exists():
                result = run_command("kinedge-export", "train", *arguments, "-o", model_path)
                assert result.returncode == 0, result.stderr
        return model_path

    return train_model


@pytest.fixture(scope="session")
def utd_model(public_dataset, trained):
    return trained("utd", public_dataset("utd-mhad"), "--subjects", "1,3,5,7", "--batches", "900")


@pytest.fixture(scope="session")
def gestures(tmp_path_factory):
    """A dataset of three gestures by three generated people, in trimmed clips."""
    return write_dataset(tmp_path_factory.mktemp("gestures"))


@pytest.fixture(scope="session")
def gesture_model(gestures, trained):
    return trained("gestures", gestures, "--batches", "400")


# Module scope, because Playwright's event loop would conflict with other tests' asyncio.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium")
    require_dependency(executable, "chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable) as chromium,
    ):
        yield chromium
