from cli_helpers import get_error_output, run_command


def test_record_exits_with_the_remedy_when_the_camera_is_busy(openni_camera, tmp_path):
    openni_camera.set_state("busy")
    options = "--subject", "Ann", "--config", openni_camera.write_config_file()
    message = get_error_output(run_command("kinedge", "record", tmp_path / "new", "wave", *options))
    assert "camera is busy or won't open" in message.splitlines()[-1]
    assert "`sudo systemctl stop kinedge`" in message.splitlines()[-1]
