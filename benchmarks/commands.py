"""Times every command, start-up included, on a usual input and on one ten times the size.

    python benchmarks/commands.py DATA_DIRECTORY [GROUP...]

DATA_DIRECTORY holds utd-mhad, msrc12 and labelled_videos. The groups are startup, skeletons,
videos, history and training; the default is all of them.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

ANY_PORT = "tcp://127.0.0.1:*"
MSRC_TRAINING_SUBJECTS = ",".join(map(str, range(1, 20, 2)))


def run_untimed(program, *arguments):
    """Run a command to its end, and return its resource usage, with that of its children."""
    command = [sys.executable, "-m", program.replace("-", "_"), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            log.seek(0)
            sys.exit(f"Failed: {' '.join(command)}\n{log.read()}")
    return usage


def time_command(description, program, *arguments):
    start_time = time.perf_counter()
    usage = run_untimed(program, *arguments)
    seconds, cpu_seconds = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss * 1024 / 1e6
    print(f"| {description} | {seconds:.2f} | {cpu_seconds:.2f} | {megabytes:.0f} |", flush=True)


def time_startup(data_directory):
    time_command("`kinedge --help`", "kinedge", "--help")
    time_command("`kinedge-export --help`", "kinedge-export", "--help")
    time_command("`run --check`", "kinedge", "run", "--source", "performer", "--check")
    time_command("`demo`, 10 s", "kinedge", "demo", "--seconds", 10)
    time_command("`doctor`", "kinedge", "doctor", "--source", "performer")
    time_command("`bench`, 1 s", "kinedge", "bench", "--source", "performer", "--seconds", 1)
    time_command("`keys`", "kinedge", "keys")
    time_command("`fetch`", "kinedge", "fetch", "--into", "pose")
    time_command("`install --root`", "kinedge", "install", "--root", "image")
    time_command(
        "`inspect --extract`", "kinedge-export", "inspect", "starter", "--extract", "graph"
    )


def time_skeletons(data_directory):
    for count in (10, 100):
        time_command(
            f"`record`, {3 * count} takes of the performer at full speed",
            *("kinedge", "record", f"takes{count}", "squat", "t_pose", "arm_curl"),
            *("--subject", "a", "--takes", count, "--source", "performer", "--speed", 0),
        )
    convert = "kinedge-export", "convert", data_directory / "utd-mhad", "-o", "utd"
    time_command("`convert`, UTD-MHAD's 861 clips", *convert)
    clips = sorted(Path("utd").rglob("a*.csv"))[::2]
    for count in (43, 430):
        time_command(f"`classify`, {count} clips", "kinedge", "classify", "starter", *clips[:count])
    for count in (3, 30):
        teach = "teach", "starter", "new", *clips[:count], "-o", f"taught{count}.kinedge"
        time_command(f"`teach`, {count} clips", "kinedge-export", *teach)
    run = "kinedge", "run", "--source", clips[0], "--speed", 0, "--bind", ANY_PORT
    time_command("`run`, from start to exit on one clip", *run)
    streams = sorted((data_directory / "msrc12").glob("P*.csv"))
    for options in ([], ["--postures"], ["--falls"]):
        for count in (10, 100):
            description = f"`{' '.join(['spot', *options])}`, {count} MSRC-12 streams"
            time_command(description, "kinedge", "spot", "starter", *streams[:count], *options)


def time_videos(data_directory):
    videos = sorted((data_directory / "labelled_videos/gestures").glob("*.mp4"))
    for count in (8, 80):
        os.environ["KINEDGE_CACHE"] = str(Path(f"cache{count}").absolute())
        classify = "kinedge", "classify", "starter", *videos[:count]
        time_command(f"`classify`, {count} videos", *classify)
        time_command(f"`classify`, {count} videos, cached", *classify)
    run = "kinedge", "run", "--source", videos[0], "--speed", 0, "--bind", ANY_PORT
    time_command("`run`, from start to exit on one video", *run)


def fill_history(entry_count):
    """Add copies of the stored entries. It runs in a child, to keep this process small."""
    from kinedge.history.store import HistoryStore

    with HistoryStore("history") as store:
        entries = [(entry, store.get_clip(entry.id)) for entry in store.list_entries(limit=20)]
        store.add_entries(islice(cycle(entries), entry_count))


def time_history(data_directory):
    from concurrent.futures import ProcessPoolExecutor

    Path("history.toml").write_text(f"bind = '{ANY_PORT}'\n[history]\nmax_megabytes = 10000")
    config = "--config", "history.toml"
    record = "record", "bends", "bend", "--subject", "a", "--takes", 1, "--seconds", 20
    run_untimed("kinedge", *record, "--source", "performer", "--speed", 0, "--none-seconds", 0)
    stream = next(path for path in Path("bends").rglob("*.csv") if path.name != "labels.csv")
    run = "kinedge", "run", *config, "--source", stream, "--speed", 0, "--view-port", 0
    time_command("`run` with pages and history, one recording", *run)
    for count, added_count in ((1000, 1000), (10_000, 9000)):
        with ProcessPoolExecutor(1) as executor:
            executor.submit(fill_history, added_count).result()
        time_command(f"`history`, of {count:,} entries", "kinedge", "history", *config)
        listing = "kinedge", "history", *config, "--limit", count, "--json"
        time_command(f"`history --json`, all {count:,} entries", *listing)
    time_command("`history mark`", "kinedge", "history", "mark", 1, "wrong", *config)
    time_command("`history export`", "kinedge", "history", "export", "-o", "marked", *config)
    time_command("`history clear`", "kinedge", "history", "clear", *config)


def time_training(data_directory):
    record = "record", "gestures", "squat", "t_pose", "arm_curl", "--subject", "a", "--takes", 10
    run_untimed("kinedge", *record, "--source", "performer", "--speed", 0)
    time_command("`train`, 30 takes", "kinedge-export", "train", "gestures", "-o", "g.kinedge")
    for name, training_subjects, test_subjects in (
        ("utd-mhad", "1,3,5,7", "2,4,6,8"),
        ("msrc12", MSRC_TRAINING_SUBJECTS, "2,4,6,8,10"),
    ):
        model, dataset = f"{name}.kinedge", data_directory / name
        train = "train", dataset, "--subjects", training_subjects, "-o", model
        time_command(f"`train`, {name}, odd subjects", "kinedge-export", *train)
        time_command(
            f"`evaluate --report`, {name}, subjects {test_subjects}",
            *("kinedge-export", "evaluate", model, dataset, "--subjects", test_subjects),
            *("--report", "report.html"),
        )


GROUPS = {
    "startup": time_startup,
    "skeletons": time_skeletons,
    "videos": time_videos,
    "history": time_history,
    "training": time_training,
}

if __name__ == "__main__":
    data_directory = Path(sys.argv[1]).absolute()
    print("| Command | Seconds | CPU seconds | Peak MB of one process |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for group in sys.argv[2:] or GROUPS:
            GROUPS[group](data_directory)
