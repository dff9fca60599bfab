"""What the manual of version 0.1 promised. Additions are free; removals break users' programs."""

import json
import os
from functools import reduce
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from cli_helpers import run_command
from kinedge.cli.app import cli as device_cli
from kinedge_export.cli.app import cli as export_cli

GROUPS = {group.name: group for group in (device_cli, export_cli)}
SNAPSHOTS = Path(__file__).with_name("snapshots")
RELEASED_PARAMETERS = json.loads((SNAPSHOTS / "parameters_0.1.json").read_bytes())
DOCUMENTED_NAMES = {
    "kinedge": """
        JOINTS Event Frame KinedgeError read_recording Subscriber.receive Tracker.track
        Recognizer.push Recognizer.finish Recognizer.classify Recognizer.activities
        Recognizer.positions Recognizer.scores""",
    "kinedge.messaging.notices": "Gap Silence Resumed Restarted Unreadable",
    "kinedge.model.file": "load_model",
    "kinedge.performer": "Performer.perform Step together",
    "kinedge.skeletons.recording_file": "recording_of write_recording",
    "kinedge.vision.zone": "Zone",
    "kinedge_export.datasets.loading": "load_dataset",
    "kinedge_export.descriptors": """
        Skeleton.of Skeleton.of_recording bone_pair_descriptor distance_descriptor
        egocentric_angles""",
    "kinedge_export.evaluation.evaluate": "evaluate_model",
    "kinedge_export.evaluation.scoring": "match_events",
    "kinedge_export.evaluation.summary": "summarize",
}


def describe_parameters(command):
    """Map each option's names, or an argument's index, to its [kind, default]."""
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    descriptions = {}
    for parameter in command.params:
        info = parameter.to_info_dict()
        is_list = info["multiple"] or info["nargs"] == -1
        kind = "flag" if info.get("is_flag") else "list" if is_list else "value"
        default = str(info["default"]) if isinstance(info["default"], Path) else info["default"]
        name = " ".join(sorted(info["opts"]))
        if parameter in arguments:
            name = f"argument {arguments.index(parameter)}"
        descriptions[name] = [kind, "required" if info["required"] else default or None]
    return descriptions


@pytest.mark.parametrize("command_path", RELEASED_PARAMETERS)
def test_released_parameters_keep_their_names_and_defaults(command_path):
    program, name = command_path.split()
    group, expected = GROUPS[program], RELEASED_PARAMETERS[command_path]
    actual = describe_parameters(group.get_command(click.Context(group), name))
    assert {name: actual.get(name) for name in expected} == expected
    assert all(actual[name][1] != "required" for name in actual.keys() - expected.keys())


@pytest.mark.parametrize("program", GROUPS)
def test_version_option_prints_program_and_version(program):
    output = CliRunner().invoke(GROUPS[program], ["--version"]).output
    assert output == f"{program} {version('kinedge')}\n"


def test_misspelled_command_gets_a_suggestion():
    assert "Did you mean 'spot'?" in CliRunner().invoke(device_cli, ["spto"]).output


def generate_help_texts(command, *command_line):
    """Each in its own process, as Click caches a command's help option from its first use."""
    yield run_command(*command_line, "--help", env=os.environ | {"COLUMNS": "80"}).stdout
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from generate_help_texts(command.get_command(context, name), *command_line, name)


@pytest.mark.parametrize("program", GROUPS)
def test_help_matches_snapshot(program):
    """After an intended change, run this test with KINEDGE_UPDATE_SNAPSHOTS=1."""
    group, snapshot = GROUPS[program], SNAPSHOTS / f"{program}_help.txt"
    help_text = "\n".join(generate_help_texts(group, program))
    if os.environ.get("KINEDGE_UPDATE_SNAPSHOTS"):
        snapshot.write_text(help_text, "utf-8")
    assert help_text == snapshot.read_text("utf-8")


@pytest.mark.parametrize("module_name", DOCUMENTED_NAMES)
def test_documented_names_are_importable(module_name):
    for name in DOCUMENTED_NAMES[module_name].split():
        assert reduce(getattr, name.split("."), import_module(module_name))
