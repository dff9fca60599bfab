"""Progress on standard error: a bar at a terminal, occasional lines in a log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_LOG_LINES_PER_STAGE = 5


@contextmanager
def show_progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a callback that takes the name of a stage and the completed fraction, from 0 to 1."""
    console = Console(stderr=True, highlight=False, markup=False)
    if console.is_terminal:
        with _create_bar(console) as bar:
            task = bar.add_task("", total=1)
            yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)
        return
    logged_steps = set()

    def log_progress(stage: str, fraction: float) -> None:
        step = stage, int(_LOG_LINES_PER_STAGE * fraction)
        if step not in logged_steps:
            logged_steps.add(step)
            console.print(f"{fraction:4.0%}  {stage}")

    yield log_progress


def track_progress[Item](items: Sequence[Item], stage: str) -> Iterator[Item]:
    """Yield `items` under a bar named `stage`. It is for short work, so a log gets no line."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield from items
        return
    with _create_bar(console) as bar:
        yield from bar.track(items, description=stage)


def _create_bar(console: Console) -> Progress:
    description = TextColumn("{task.description:24}", markup=False)
    columns = description, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True)
