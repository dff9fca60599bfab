import json
import zipfile
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cli_helpers import ROOT
from kinedge import KinedgeError, Recognizer
from kinedge.model.file import STARTER_MODEL, load_model, save_model
from kinedge.model.manifest import SpotterConfig


def write_modified_model(path, modify):
    with zipfile.ZipFile(STARTER_MODEL) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    modify(manifest, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {**members, "manifest.json": json.dumps(manifest)}.items():
            archive.writestr(name, content)
    return path


def test_starter_model_is_small_and_round_trips(tmp_path):
    assert STARTER_MODEL.stat().st_size <= 4_000_000
    model = load_model("starter")
    save_model(model, tmp_path / STARTER_MODEL.name)
    assert load_model(tmp_path / STARTER_MODEL.name) == model


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda manifest, _: manifest.update(format=99, labels=5), "Upgrade kinedge"),
        (lambda manifest, _: manifest.update(rate=0), "rate"),
        (lambda manifest, _: manifest.update(spotter={"release_ratio": 2}), "release_ratio"),
        (lambda manifest, _: manifest["labels"].pop(), "disagree"),
        (lambda manifest, _: manifest["graphs"]["step"]["inputs"].update(state=[-1, 9]), "graph"),
        (lambda _, members: members.update({"step.tflite": b"x"}), "checksum"),
        (lambda _, members: members.pop("step.onnx"), "no step.onnx"),
        (lambda _, members: members.update(padding=bytes(65 << 20)), "limit of 64 MB"),
    ],
)
def test_invalid_model_gives_single_error_naming_file(modify, message, tmp_path):
    path = write_modified_model(tmp_path / "invalid.kinedge", modify)
    with pytest.raises(KinedgeError, match=message) as error:
        Recognizer(path)
    assert "invalid.kinedge" in str(error.value)
    assert "\n" not in str(error.value)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(-600, 600), st.integers(1, 255), st.booleans())
def test_corruption_is_rejected_or_has_no_effect(tmp_path, offset, xor_mask, is_truncated):
    content = bytearray(STARTER_MODEL.read_bytes())
    content[offset] ^= xor_mask
    (tmp_path / "starter.kinedge").write_bytes(content[:offset] if is_truncated else content)
    try:
        model = load_model(tmp_path / "starter.kinedge")
    except KinedgeError:
        return
    assert model == load_model(STARTER_MODEL)


@pytest.mark.parametrize("runtime", ["litert", "onnxruntime"])
def test_invalid_graph_is_rejected(runtime):
    model = replace(load_model("starter"), files={"step.onnx": b"junk", "step.tflite": b"junk"})
    with pytest.raises(KinedgeError, match="can't load its graph"):
        Recognizer(model, runtime=runtime)


def test_manifest_without_spotter_gets_format_1_parameters():
    model = load_model(ROOT / "tests/formats/stored/1/model.kinedge")
    assert model.manifest.spotter == SpotterConfig(
        peak_wait_seconds=0.33,
        confident_score=0.7,
        confident_peak_wait_seconds=0.13,
        min_interval_seconds=0.5,
        release_ratio=0.4,
        suppression_seconds=1.4,
        suppression_ratio=0.7,
        activity_smoothing_seconds=0.5,
        activity_release_ratio=0.3,
        activity_release_seconds=1.0,
        protected_score=1.0,
    )
