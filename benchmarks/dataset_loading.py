"""CPU time to read, convert and record: python benchmarks/dataset_loading.py [DATASET...]

Without arguments, it times generated files of two sizes. With them, it loads each dataset.
"""

import io
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from kinedge import JOINTS, read_recording
from kinedge.performer import Performer, Step, together
from kinedge.recorder.session import RecordingPlan, record_session
from kinedge.service.config import load_config
from kinedge.skeletons.labels_file import LabelRow, append_labels, read_labels
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import write_recording
from kinedge_export.datasets.convert import convert_dataset
from kinedge_export.datasets.formats.normalization import ConversionOptions
from kinedge_export.datasets.loading import load_dataset

SCALES = (1, 10)
BASE_SECONDS = 180
BASE_LABEL_COUNT = 2000

type Case = tuple[str, Callable[[], object]]


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    with redirect_stdout(io.StringIO()):
        function()
    return time.process_time() - start


def write_text(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def iterate_named_poses(recording: Recording) -> Iterator[tuple[float, dict[str, list[float]]]]:
    poses = recording.poses.astype(float).round(4).tolist()
    for t, pose in zip(recording.times.tolist(), poses, strict=True):
        yield t, dict(zip(JOINTS, pose, strict=True))


def generate_cases(directory: Path, scale: int) -> Iterator[Case]:
    script = [Step("fidget", BASE_SECONDS * scale, pause=0)]
    first, second = (Performer(person=index).perform(script) for index in range(2))
    recording, csv_path, pair_path = first.recording, directory / "one.csv", directory / "two.csv"
    write_recording(pair_path, together(first, second).recording)
    yield "`write_recording`", partial(write_recording, csv_path, recording)
    yield (
        "`numpy.loadtxt`, for comparison",
        partial(np.loadtxt, csv_path, delimiter=",", skiprows=1),
    )
    yield "Read CSV", partial(read_recording, csv_path)
    yield "Read CSV of two people", partial(read_recording, pair_path)

    lines = csv_path.read_text().splitlines()
    rows = [line.rsplit(",", 3)[0] + ",NA,NA,NA" for line in lines[1:]]
    text = "\r\n".join([lines[0], *rows, ""]).replace(",", ";").replace(".", ",")
    path = write_text(directory / "spreadsheet.csv", text)
    yield "Read CSV with decimal commas and `NA`", partial(read_recording, path)

    messages = (
        json.dumps({"t": t, "people": [{"person": 0, "joints": joints}]})
        for t, joints in iterate_named_poses(recording)
    )
    path = write_text(directory / "log.jsonl", "\n".join(messages))
    yield "Read a skeleton log", partial(read_recording, path)

    rows = [
        f"{t},{name},{x},{y},{z}"
        for t, joints in iterate_named_poses(recording)
        for name, (x, y, z) in joints.items()
    ]
    landmark_path = write_text(directory / "long.csv", "\n".join(["t,landmark,x,y,z", *rows]))
    for name, path in (("CSV", csv_path), ("CSV with a row for each joint", landmark_path)):
        output_directory = directory / path.stem
        yield (
            f"Convert {name}",
            partial(convert_dataset, path, output_directory, ConversionOptions()),
        )

    plan = RecordingPlan(["wave"], "ann", 1, BASE_SECONDS * scale - 1, 0)
    config = load_config(None, source=str(csv_path))
    yield "Record from a file", partial(record_session, directory / "recorded", plan, config, 0)

    path = directory / "labels.csv"
    label_rows = [
        LabelRow(f"{n}.csv", str(n % 9), "wave", (1, 2)) for n in range(BASE_LABEL_COUNT * scale)
    ]
    append_labels(path, label_rows)
    yield "Read `labels.csv`", partial(read_labels, path)


def measure_generated_files() -> None:
    seconds_by_name: dict[str, list[float]] = {}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as directory:
            for name, function in generate_cases(Path(directory), scale):
                seconds_by_name.setdefault(name, []).append(measure_cpu_seconds(function))
    for name, seconds in seconds_by_name.items():
        print(f"| {name} | {' | '.join(f'{value:.3f} s' for value in seconds)} |")


def measure_dataset(directory: Path) -> None:
    paths = [item.path for item in load_dataset([directory])]
    seconds = measure_cpu_seconds(partial(load_dataset, [directory]))
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print(f"| {directory.name} | {len(paths)} | {megabytes:.0f} MB | {seconds:.2f} s |")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure_dataset(Path(argument))
    if not sys.argv[1:]:
        measure_generated_files()
