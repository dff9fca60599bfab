"""The graphs that `inspect --extract` writes must run without kinedge."""

import json
import subprocess

import pytest

from cli_helpers import ROOT, UV, require_dependency, run_command, start_script_without_kinedge

TFLITE_RUNTIME_SCRIPT = """
import json
import numpy as np
from tflite_runtime.interpreter import Interpreter

vector = json.load(open("test_vector.json"))
interpreter = Interpreter("step.tflite")
interpreter.allocate_tensors()
details = interpreter.get_input_details() + interpreter.get_output_details()
tensors = {detail["name"]: detail for detail in details}
state = np.zeros(tensors["state"]["shape"])
for step, expected_scores in enumerate(vector["scores"]):
    inputs = {"joints": [[vector["joints"][step]]], "seen": [[vector["seen"][step]]]}
    for name, value in {**inputs, "fresh": [step == 0], "state": state}.items():
        interpreter.set_tensor(tensors[name]["index"], np.array(value, np.float32))
    interpreter.invoke()
    scores, state = (interpreter.get_tensor(tensors[n]["index"]) for n in ("scores", "next_state"))
    print(np.abs(scores[0, 0] - expected_scores).max())
"""


def extract_graphs(model, directory):
    result = run_command("kinedge-export", "inspect", model, "--extract", directory)
    assert result.returncode == 0, result.stderr
    return json.loads((directory / "test_vector.json").read_bytes())


def run_bare_onnx(directory):
    with start_script_without_kinedge(ROOT / "examples/bare_onnx.py", directory) as process:
        output = "".join(process.communicate())
    return process.returncode, output


def test_bare_onnx_example_accepts_only_the_true_test_vector(tmp_path):
    vector = extract_graphs("starter", tmp_path)
    exit_status, output = run_bare_onnx(tmp_path)
    assert (exit_status, "match the test vector" in output) == (0, True), output

    vector["scores"][-1][0] += 2 * vector["tolerance"]
    (tmp_path / "test_vector.json").write_text(json.dumps(vector))
    exit_status, output = run_bare_onnx(tmp_path)
    assert (exit_status, "differ from the test vector" in output) == (1, True), output


@pytest.fixture(params=["starter", "gesture_model"])
def model(request):
    return "starter" if request.param == "starter" else request.getfixturevalue(request.param)


def test_tflite_runtime_2_14_reproduces_the_test_vector(model, tmp_path):
    """Its last wheels are for Python 3.11 and NumPy 1, so it gets an environment of its own."""
    require_dependency(UV, "uv")
    search = subprocess.run([UV, "python", "find", "--no-project", "3.11"], capture_output=True)
    require_dependency(search.returncode == 0, "Python 3.11")
    vector = extract_graphs(model, tmp_path)
    environment = "--isolated", "--no-project", "--python=3.11"
    requirements = "--with=tflite-runtime==2.14.0", "--with=numpy<2"
    command = [UV, "run", "-q", *environment, *requirements, "python", "-c", TFLITE_RUNTIME_SCRIPT]
    errors = list(map(float, subprocess.check_output(command, cwd=tmp_path).split()))
    assert len(errors) == len(vector["scores"]) > 0
    assert all(error <= vector["tolerance"] for error in errors)
