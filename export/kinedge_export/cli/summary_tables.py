"""Prints an evaluation's metrics."""

from collections.abc import Mapping

from msgspec import Struct, to_builtins

from kinedge.console import print_escaped, print_rows
from kinedge_export.evaluation.summary import Summary


def print_summary(summary: Summary, *, as_json: bool) -> None:
    """Print `summary` as tables by label and subject or, with `as_json`, as one JSON object."""
    if as_json:
        print_rows([to_builtins(summary)], as_json=True)
        return
    for title, section in (
        ("CLIPS", summary.clips),
        ("STREAMS", summary.streams),
        ("ACTIVITIES", summary.activities),
        ("FALSE ALARMS", summary.false_alarms),
    ):
        if section and section.labels:
            print(title)
            _print_table("label", section.labels)
            if len(section.subjects) > 1:
                _print_table("subject", section.subjects)
    for line in _format_totals(summary) + summary.notes:
        print_escaped(line)


def _print_table(key_column: str, metrics: Mapping[str, Struct]) -> None:
    rows = [
        {key_column: key} | {name: "-" if value is None else value for name, value in row.items()}
        for key, row in to_builtins(metrics).items()
    ]
    print_rows(rows, as_json=False)
    print()


def _format_totals(summary: Summary) -> list[str]:
    lines = []
    if clips := summary.clips:
        lines.append(f"Clips: {clips.accuracy:.1%} right ({clips.right} of {clips.count}).")
    if streams := summary.streams:
        delay = f", median delay {streams.delay_median:.2f} s" if streams.hits else ""
        lines.append(
            f"Streams: F1 {streams.f1:.3f} ({streams.hits} found, "
            f"{streams.missed} missed, {streams.false} false){delay}."
        )
    if activities := summary.activities:
        lines.append(
            f"Activities: right for {activities.accuracy:.1%} of the labeled time "
            f"({activities.seconds:.0f} s), and false for {activities.false_seconds:.0f} s."
        )
    if alarms := summary.false_alarms:
        lines.append(
            f"False alarms: {alarms.per_hour:.1f} an hour ({alarms.count} in {alarms.hours:.3f} h)."
        )
    return lines
