import pytest
from click.testing import CliRunner

from kinedge.cli.app import cli


@pytest.mark.parametrize(("options", "expected_mirrored"), [([], False), (["--mirrored"], True)])
def test_mirrored_option_keeps_other_camera_settings(
    tmp_path, monkeypatch, options, expected_mirrored
):
    configs = []
    monkeypatch.setattr("kinedge.service.components.check_config", configs.append)
    (tmp_path / "k.toml").write_text("[camera]\nmax_people = 3")
    CliRunner().invoke(cli, ["run", "--config", str(tmp_path / "k.toml"), "--check", *options])
    [config] = configs
    assert (config.camera.mirrored, config.camera.max_people) == (expected_mirrored, 3)
