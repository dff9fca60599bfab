import re

import msgspec
import pytest

from cli_helpers import ROOT, extract_code_blocks
from kinedge import KinedgeError
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.service.components import load_recognizer
from kinedge.service.config import CONFIG_KEYS, Config, load_config


@pytest.fixture
def load_toml(tmp_path):
    def load_toml(text, encoding="utf-8", **overrides):
        (tmp_path / "k.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "k.toml", **overrides)

    return load_toml


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("budget = 50", "Did you mean `budget_ms`?"),
        ("MODEL = 'a'", "Did you mean `model`?"),
        ("[camera]\nmax_poeple = 1", "Did you mean `max_people`?"),
        ("[camera.zone]\nfarr = 1", "Did you mean `far`?"),
        ("[mqqt]", "Did you mean `mqtt`?"),
        ("max_people = 1", "`max_people` belongs under [camera]."),
        ("[mqtt]\ninsecure = true", "`insecure` belongs above the first [table]."),
        ("zzz = 1", "The settings here are model, runtime"),
        ("budget_ms = '100'", "got `str` - at `budget_ms`"),
        ("budget_ms = nan", "at `budget_ms`"),
        ("sensitivity = { wave = 2 }", "<= 1.0"),
        ("runtime = 'tensorrt'", "Choose litert or onnxruntime"),
        ("model = my.kinedge", "line 1"),
        ("model = ''", "at `model`"),
        ("bind = '127.0.0.1:5556'", "Write it like tcp://"),
        ("bind = 'tcp://127.0.0.1:99999'", "port up to 65535"),
        ("skeleton_bind = 'tcp://127.0.0.1:5556'", "their own port"),
        ("bind = 'tcp://*:5556'", "`kinedge keys`"),
        ("skeleton_bind = 'tcp://0.0.0.0:5557'", "`insecure = true`"),
        ("bind = 'tcp://[::]:5556'", "beyond this machine"),
        ("source = 'zmq:tcp://tracker.invalid:5557'", "`source_key`"),
        ("[mqtt]\nhost = 'broker.invalid:1883'", "the port goes in `port`"),
        ("[mqtt]\npassword = 'x'", "needs a `username`"),
        ("[mqtt]\nprefix = 'a/#'", "mqtt.prefix"),
    ],
)
def test_invalid_setting_reports_its_file_and_remedy(load_toml, text, expected_error):
    with pytest.raises(KinedgeError, match=f"k.toml: .*{re.escape(expected_error)}"):
        load_toml(text)


def test_invalid_option_is_not_attributed_to_the_file(load_toml):
    with pytest.raises(KinedgeError, match=r"^'nowhere' is not an endpoint"):
        load_toml("", bind="nowhere")


@pytest.mark.parametrize("setting", ["keys = 'keys'", "insecure = true"])
def test_network_endpoint_is_allowed_with_keys_or_insecure(load_toml, setting):
    assert load_toml(f"bind = 'tcp://*:5556'\n{setting}").bind == "tcp://*:5556"


def test_paths_are_relative_to_the_file_but_options_are_not(load_toml, tmp_path):
    text = "model = 'm.kinedge'\nsource = 'a.CSV'\n[mqtt]\nca_file = 'ca.pem'"
    config = load_toml(text.replace("\n", "\r\n"), "utf-8-sig", model="here.kinedge", bind=None)
    assert (config.model, config.bind) == ("here.kinedge", Config().bind)
    assert (config.source, config.mqtt.ca_file) == (f"{tmp_path}/a.CSV", f"{tmp_path}/ca.pem")


def test_starter_is_not_resolved_as_a_path(load_toml):
    assert (
        load_recognizer(load_toml("model = 'starter'")).labels
        == load_recognizer(load_toml("")).labels
    )


def test_sensitivity_can_be_set_by_label(load_toml):
    default = load_recognizer(load_toml("")).thresholds
    adjusted = load_recognizer(load_toml("sensitivity = { '*' = 0.5, bend = 0.9 }")).thresholds
    assert [label for label in default if adjusted[label] < default[label]] == ["bend"]
    with pytest.raises(KinedgeError, match="'bned'"):
        load_recognizer(load_toml("[sensitivity]\nbned = 0.9"))


def test_remote_broker_uses_tls_by_default():
    assert MqttConfig(host="broker.invalid").uses_tls
    assert not MqttConfig(host="broker.invalid", tls=False).uses_tls
    assert not MqttConfig().uses_tls


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    names = [name.rpartition(".")[2] for name in CONFIG_KEYS]
    assert [name for name in names if not re.search(rf"`{name}`|[\[.]{name}\]", manual)] == []


def test_documented_examples_load(load_toml):
    for example in extract_code_blocks("configuration.md", "toml"):
        assert msgspec.to_builtins(load_toml(example)) != msgspec.to_builtins(Config())


@pytest.mark.parametrize(("line", "name"), [("", "history"), ("directory = 'events'", "events")])
def test_history_directory_is_relative_to_the_file(load_toml, tmp_path, line, name):
    assert load_toml(f"[history]\n{line}").history.directory == str(tmp_path / name)


def test_history_is_off_and_falls_are_on_by_default(load_toml):
    config = load_toml("")
    assert (config.history, config.falls.enabled) == (None, True)


@pytest.mark.parametrize(
    "text",
    [
        "source = 'rtsp://ann:hunter2@127.0.0.1:port/a'",
        "source = 'rtps://ann:hunter2@127.0.0.1/a'",
        "source = rtsp://ann:hunter2@127.0.0.1/a",
        "source = ['rtsp://ann:hunter2@127.0.0.1/a']",
        "[camera]\nsource = 'rtsp://ann:hunter2@127.0.0.1/a'",
    ],
)
def test_config_error_does_not_show_an_rtsp_password(load_toml, text):
    with pytest.raises(KinedgeError) as error:
        load_toml(text)
    assert "hunter2" not in str(error.value)
