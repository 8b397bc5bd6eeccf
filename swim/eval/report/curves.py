"""Training curves, from the CSV log that every run keeps."""

from collections.abc import Sequence
from math import ceil, inf, nan

import pandas as pd

from swim.eval.report.blocks import Section
from swim.eval.report.charts import Panel, lines, palette
from swim.eval.report.runs import StoredRun, by_method

CURVES = {
    "train/loss": "Training loss",
    "val/loss": "Validation loss",
    "val/qwk": "Validation QWK",
    "train/reward": "Reward",
    "train/kl": "Drift from the start (KL)",
    "train/length": "Tokens in an output",
}
POINTS = 60


def read_curves(run: StoredRun) -> dict[str, tuple[list[float], list[float]]]:
    """Updates and values, averaged down to a few dozen points. What a resumed run did again counts once."""
    logs = sorted(run.path.glob("logs/version_*/metrics.csv"), key=lambda log: (len(log.parent.name), log))
    frames = [pd.read_csv(log, on_bad_lines="skip") for log in logs if log.stat().st_size]
    if not frames:
        return {}
    log = pd.concat(frames).apply(pd.to_numeric, errors="coerce").replace([inf, -inf], nan)
    curves = {}
    for column in (column for column in CURVES if column in log and "step" in log):
        points = log[["step", column]].dropna().groupby("step", as_index=False).last()
        if len(points) > 1:
            means = points.groupby(points.index // ceil(len(points) / POINTS)).mean()
            curves[column] = (means["step"] + 1).tolist(), means[column].tolist()
    return curves


def training_section(runs: Sequence[StoredRun]) -> Section:
    """A chart for each kind of run, since a verifier's loss and a generator's have nothing in common."""
    curves = {run: read_curves(run) for run in runs}
    colours, charts = palette(run.name for run in runs), []
    for kind in dict.fromkeys(run.kind for run in runs):
        methods = by_method(run for run in runs if run.kind == kind)
        panels = []
        for column, title in CURVES.items():
            series = {name: [curves[r][column] for r in rs if column in curves[r]] for name, rs in methods.items()}
            panels.append(Panel(title, {name: found for name, found in series.items() if found}))
        charts.append(lines(kind, "", panels, "Step", colours, across=4))
    return Section("Training", "A line for each run. Neighbouring steps are averaged in long runs.", charts)
