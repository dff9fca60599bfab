"""Selects the demo for a source, and ends it with the next steps."""

import shutil
import signal
import sys

from rich.console import Console

from kinedge.sources.spec import SourceSpec


def run_demo(spec: SourceSpec, duration_seconds: float | None) -> None:
    """Show the starter model's labels for `spec`, for at most `duration_seconds`."""
    # SIGTERM must restore the terminal's screen too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    if spec.kind == "performer":
        from kinedge.demo.performer_demo import run_performer_demo

        summary = run_performer_demo(console, duration_seconds)
    else:
        from kinedge.demo.source_demo import run_source_demo

        summary = run_source_demo(console, spec, duration_seconds)
    console.print(f"\n{summary}\n\nThe starter model is only an example. Next:")
    console.print(*_list_next_steps(spec), sep="\n")


def _list_next_steps(spec: SourceSpec) -> list[str]:
    lines = [] if spec.is_camera else ["  See it recognize you:      kinedge demo --source webcam"]
    lines += [
        f"  Watch the daemon's page:   kinedge run --source {spec} --view",
        "  Print the daemon's labels: kinedge listen",
        "  Teach it your own:         docs/tutorial.md",
    ]
    if not shutil.which("kinedge"):
        lines.append(f"In place of `kinedge`, write `python3 run.py`, or activate {sys.prefix}.")
    return lines
