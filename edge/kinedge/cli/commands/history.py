"""`kinedge history` and its subcommands."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kinedge.cli.options import config_option, json_option
from kinedge.errors import KinedgeError

if TYPE_CHECKING:
    from kinedge.history.entries import Entry, Mark

_JSON_FIELDS = ("id", "time", "kind", "label", "score", "threshold", "person", "mark")
_MARKS: dict[str, Mark | None] = {
    "right": "right",
    "wrong": "wrong",
    "missed": "missed",
    "none": None,
}
_MAX_LISTED_ENTRIES = 100_000


@click.group(invoke_without_command=True)
@config_option
@click.option(
    "--since", metavar="TIME", help="An age (2h, 7d), a time today (15:00), or an ISO date or time."
)
@click.option("--label", metavar="LABEL", help="Only entries with this label.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, _MAX_LISTED_ENTRIES),
    default=1000,
    show_default=True,
    help="List only the newest N.",
)
@json_option
def history(
    config_path: Path | None, since: str | None, label: str | None, limit: int, as_json: bool
) -> None:
    """List and correct stored actions, near misses and falls.

    Without --config, this is the installed service's history.
    """
    if click.get_current_context().invoked_subcommand:
        return
    from kinedge.console import print_rows
    from kinedge.history.queries import list_newest_entries, parse_time

    min_time = None if since is None else parse_time(since)
    entries, has_more = list_newest_entries(_find_directory(config_path), min_time, label, limit)
    rows = map(_build_json_row if as_json else _build_table_row, entries)
    print_rows(rows, as_json=as_json, if_empty="No entries.")
    if has_more:
        print(f"These are the newest {limit}. Increase --limit for more.", file=sys.stderr)


@history.command("mark")
@click.argument("entry_id", metavar="ID", type=int, help="From `kinedge history`.")
@click.argument("mark_name", metavar="right|wrong|missed|none", type=click.Choice(_MARKS))
@click.option("--label", metavar="LABEL", help="With `missed`: the action that should have fired.")
@config_option
def mark_entry(entry_id: int, mark_name: str, label: str | None, config_path: Path | None) -> None:
    """Mark an entry, which corrects a running daemon at once.

    After `wrong`, that motion stops firing. After `missed`, it fires. `none` removes the mark.
    """
    from kinedge.console import print_rows
    from kinedge.history.store import HistoryStore

    with HistoryStore(_find_directory(config_path)) as store:
        entry = store.set_mark(entry_id, _MARKS[mark_name], label)
    print_rows([_build_table_row(entry)], as_json=False)


@history.command("export")
@click.option(
    "-o",
    "--output",
    "output_directory",
    metavar="DATASET",
    type=Path,
    required=True,
    help="A new or existing dataset directory.",
)
@config_option
def export_entries(output_directory: Path, config_path: Path | None) -> None:
    """Write the marked entries as a dataset for train and teach."""
    from kinedge.console import print_rows
    from kinedge.history.dataset_export import export_dataset

    counts = export_dataset(_find_directory(config_path), output_directory)
    rows = ({"label": label, "clips": count} for label, count in sorted(counts.items()))
    print_rows(rows, as_json=False, if_empty="Nobody is seen in the marked entries.")


@history.command("clear")
@config_option
def clear_entries(config_path: Path | None) -> None:
    """Delete every entry, including marks and their corrections."""
    from kinedge.history.recovery import clear_history

    entry_count = clear_history(_find_directory(config_path))
    print("Deleted the history file." if entry_count is None else f"Entries deleted: {entry_count}")


@history.command("url")
@config_option
def print_url(config_path: Path | None) -> None:
    """Print the private link to the running daemon's pages."""
    from kinedge.web.access import read_page_url

    print(read_page_url(_find_directory(config_path)))


def _find_directory(config_path: Path | None) -> Path:
    """Return the history directory of the configuration given before or after the subcommand."""
    from kinedge.service.config import INSTALLED_CONFIG, load_config

    parent = click.get_current_context().parent
    config_path = config_path or (parent.params.get("config_path") if parent else None)
    if config_path is None and not INSTALLED_CONFIG.parent.exists():
        raise KinedgeError("No service is installed. Give the daemon's --config FILE.")
    config_path = config_path or INSTALLED_CONFIG
    config = load_config(config_path).history
    if config is None:
        raise KinedgeError(f"{config_path}: the history is off. Add a [history] table to it.")
    return Path(config.directory)


def _build_json_row(entry: Entry) -> dict[str, object]:
    return {field: getattr(entry, field) for field in _JSON_FIELDS}


def _build_table_row(entry: Entry) -> dict[str, object]:
    row = _build_json_row(entry) | {
        "time": f"{datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M:%S}",
        "mark": f"missed {entry.mark_label}" if entry.mark_label else entry.mark,
        "reason": entry.reason,
    }
    return {name: "" if value is None else value for name, value in row.items()}
