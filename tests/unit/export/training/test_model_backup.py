from dataclasses import replace

import msgspec
import pytest

from kinedge.model.file import load_model, save_model
from kinedge_export.training.model_backup import save_with_backup

STARTER = load_model("starter")
TAUGHT = replace(
    STARTER,
    files={**STARTER.files, "bank/taught.npy": b"differs"},
    manifest=msgspec.structs.replace(
        STARTER.manifest,
        training=msgspec.structs.replace(STARTER.manifest.training, taught=("none",)),
    ),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.kinedge"


def test_taught_model_is_kept_without_replacing_an_earlier_backup(path):
    for number in (1, 2):
        save_model(TAUGHT, path)
        content, backup_path = path.read_bytes(), path.with_name(f"m.backup{number}.kinedge")
        assert str(backup_path) in save_with_backup(STARTER, path)
        assert backup_path.read_bytes() == content
        assert load_model(path).manifest.training.taught == ()


def test_unreadable_model_is_kept(path):
    path.write_bytes(b"from a newer version")
    assert save_with_backup(STARTER, path)
    assert path.with_name("m.backup1.kinedge").read_bytes() == b"from a newer version"


@pytest.mark.parametrize(("replaced", "parent"), [(STARTER, None), (TAUGHT, TAUGHT)])
def test_no_backup_when_nothing_is_lost(path, replaced, parent):
    save_model(replaced, path)
    assert save_with_backup(STARTER, path, parent) is None
    assert list(path.parent.iterdir()) == [path]
