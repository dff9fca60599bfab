"""The demo's screen: a figure beside a table, fitted to the terminal."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from kinedge.demo.figure import draw_figure
from kinedge.skeletons.frames import Pose

REDRAW_SECONDS = 0.05

_TABLE_COLUMN_COUNT = 42
_MIN_FIGURE_COLUMN_COUNT = 16
_MAX_BODY_ROW_COUNT = 19
_MARGIN_ROW_COUNT = 4
_NARROW_TABLE_ROW_COUNT = 2


class Screen(NamedTuple):
    endpoint: str
    pose: Pose
    """In the coordinates of `draw_figure`."""
    heading: Text
    table_rows: Sequence[Text]
    """If they don't all fit, the last ones are shown."""
    status: str


def animate_screens(console: Console, screens: Iterable[Screen]) -> None:
    """Show each of `screens` in turn, on the terminal's alternate screen."""
    with Live(console=console, screen=True, auto_refresh=False) as live:
        for screen in screens:
            live.update(render_screen(console, screen), refresh=True)


def render_screen(console: Console, screen: Screen) -> Group:
    """Return the lines of `screen`, cropped to the size of `console`."""
    lines = [
        Text.assemble(("kinedge demo", "bold"), (f"  labels come from {screen.endpoint}", "dim")),
        Text(),
        *_render_body(console, screen),
        Text(),
        Text.assemble(screen.status, ("  Ctrl-C stops.", "dim")),
    ]
    for line in lines:
        line.truncate(console.width, overflow="crop")
    return Group(*lines)


def _render_body(console: Console, screen: Screen) -> list[Text]:
    def render_figure(column_count: int, row_count: int) -> list[Text]:
        ascii_only = console.options.ascii_only
        lines = draw_figure(screen.pose, column_count, row_count, ascii_only=ascii_only)
        return [Text.assemble((line, "cyan")) for line in lines]

    row_count = max(2, min(_MAX_BODY_ROW_COUNT, console.height - _MARGIN_ROW_COUNT))
    if console.width < _TABLE_COLUMN_COUNT + _MIN_FIGURE_COLUMN_COUNT:
        table = [screen.heading, *screen.table_rows[-_NARROW_TABLE_ROW_COUNT:]]
        figure = render_figure(console.width, max(1, row_count - len(table)))
        return figure + [row.copy() for row in table]
    lines = render_figure(min(2 * row_count, console.width - _TABLE_COLUMN_COUNT), row_count)
    table = [screen.heading, *screen.table_rows[1 - row_count :]]
    for line, row in zip(lines, table, strict=False):
        line.append_text(row)
    return lines
