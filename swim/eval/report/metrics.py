"""The section for runs that no family claims, such as those of a user's own module."""

from collections.abc import Sequence

from swim.eval.report.blocks import Figure, Section, Table, combine
from swim.eval.report.runs import StoredRun, by_method


def recorded_metrics(runs: Sequence[StoredRun]) -> dict[str, dict[str, Figure]]:
    """By method, over its folds and seeds."""
    return {
        name: {metric: combine(run.metrics.get(metric) for run in repeats) for metric in repeats[0].metrics}
        for name, repeats in by_method(runs).items()
    }


def metrics_section(runs: Sequence[StoredRun]) -> Section:
    figures = recorded_metrics(runs)
    tables = [Table(name, "", ["Metric", "Value"], list(metrics.items())) for name, metrics in figures.items()]
    return Section("Other runs", "The metrics that these runs recorded.", tables, figures)
