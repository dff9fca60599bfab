"""The recorder's prompts, on a terminal or in a log."""

from contextlib import AbstractContextManager
from typing import Literal, Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from kinedge.console import escape_control_characters


class RecorderDisplay(AbstractContextManager["RecorderDisplay"]):
    """A terminal gets one colored status line. A log gets a line for each change of prompt."""

    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._status = ("", "")

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def print_line(self, line: str) -> None:
        """Print `line` above the status line, with control characters escaped."""
        self._console.print(Text(escape_control_characters(line)), soft_wrap=True)

    def show_status(
        self, prompt: str, detail: str, color: Literal["red", "yellow", "green"]
    ) -> None:
        """Show `prompt: detail`. In a log, a new `detail` is printed only if `color` is red."""
        if self._status == (prompt, detail):
            return
        is_new_prompt, self._status = prompt != self._status[0], (prompt, detail)
        if self._console.is_interactive:
            # A full-width colored bar is legible from across the room.
            text = escape_control_characters(f" {prompt}: {detail}")
            self._live.update(Text(text, f"bold black on {color}", justify="left"), refresh=True)
        elif is_new_prompt or color == "red":
            self.print_line(f"  {prompt}: {detail}")

    def ring_bell(self) -> None:
        """Ring the terminal's bell. A log gets nothing."""
        self._console.bell()
