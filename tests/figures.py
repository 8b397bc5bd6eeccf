"""A run's figures, worked out again from its rows."""

from statistics import fmean

from swim.core.runs import Manifest, Run


def par_of(run):
    tasks = Manifest.read(run / "model").rubric.tasks

    def par(row):
        scales = tasks[row["task"]].traits
        errors = [
            abs(row["predicted"][t] - score) / (scales[t].max - scales[t].min) for t, score in row["target"].items()
        ]
        return 1 - fmean(errors) if row["text"] else 0

    return fmean(map(par, Run(run).read_predictions()))
