"""Terminal tables of reproduced results, each beside the published one."""

from collections.abc import Mapping, Sequence

from kinedge.console import print_rows
from kinedge_export.baselines.experiments import ExperimentResult
from kinedge_export.baselines.reference_results import CONFUSION_SUMMARY


def print_part(part: str, results: Sequence[ExperimentResult]) -> None:
    """Print the `results` of `part`, which is a key of `PARTS`."""
    match part:
        case "table1":
            _print_accuracies(f"TABLE 1: five classifiers on {results[0].features}", results)
        case "table2":
            _print_table_2(results)
        case "confusion":
            for result in results:
                _print_confusion(result)
        case "recipes":
            _print_accuracies("RECIPES through the exported graph, and the paper's best", results)


def _print_accuracies(title: str, results: Sequence[ExperimentResult]) -> None:
    rows = [
        {
            "method": result.method,
            "convention": result.convention or "true-bone",
            "measured": f"{result.measured:6.1f} %",
            "published": f"{result.published:7.1f} %",
            "difference": f"{result.measured - result.published:+10.1f}",
            "training": _format_training_cost(result),
        }
        for result in results
    ]
    _print_table(title, rows)


def _format_training_cost(result: ExperimentResult) -> str:
    if result.training_seconds is None:
        return "-"
    epochs = f", {result.epochs} epochs" if result.epochs else ""
    return f"{result.training_seconds:.0f} s of CPU{epochs}"


def _print_table_2(results: Sequence[ExperimentResult]) -> None:
    tables: dict[str, dict[str | None, dict[str, object]]] = {}
    for result in results:
        table = tables.setdefault(f"{result.convention}, {result.vote} vote", {})
        row = table.setdefault(result.features, {"features": result.features})
        row[f"K = {result.k}"] = f"{result.measured:.1f} ({result.published:.1f})"
    for setting, table in tables.items():
        _print_table(f"TABLE 2: LDMLT, {setting}; measured (published)", list(table.values()))


def _print_confusion(result: ExperimentResult) -> None:
    matrix = result.confusion or {}
    labels = list(dict.fromkeys([*matrix, *(label for row in matrix.values() for label in row)]))
    rows = [
        {
            "true label": f"{labels.index(true_label) + 1:2} {true_label}",
            **{f"{n:2}": f"{counts.get(label, '.'):>2}" for n, label in enumerate(labels, 1)},
        }
        for true_label, counts in matrix.items()
    ]
    _print_table(
        f"CONFUSION: LDMLT on {result.features}, {result.convention}; {result.measured:.1f} % "
        f"correct ({result.published:.1f} % published). A column for each predicted label",
        rows,
    )
    print(f"{CONFUSION_SUMMARY}\n")


def _print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    print(title)
    print_rows(rows, as_json=False)
    print()
