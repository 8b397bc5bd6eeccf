"""Beyond the next answer: the words of mistakes, and a class that runs freely."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from swim.core.data import SwimDataModule
from swim.core.episode import Split
from swim.core.errors import UserError
from swim.core.records import Output
from swim.core.rewards import Evaluation
from swim.domains.practice.data import PracticeLogDataModule
from swim.domains.practice.subject import is_wording
from swim.students.evaluator import StudentEvaluator
from swim.students.forecast import Forecast
from swim.students.knowledge.past import Past
from swim.students.knowledge.simulation import compare_classes, delays, opportunities, sample
from swim.students.odds import auc, odds_metrics
from swim.students.results import OWN
from swim.students.summary import student_mean

DAY = 86_400
DELAY_EDGES = DAY / 24, 2 * DAY, 7 * DAY
LAST_OPPORTUNITY = 12
FEWEST_ANSWERS = 30
"""At a point of a curve."""


class PracticeLogEvaluator(StudentEvaluator):
    """Adds the match of wrong answers, the learning curve and recall by delay."""

    data: PracticeLogDataModule

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        if not isinstance(data, PracticeLogDataModule):
            raise UserError("swim.PracticeLogEvaluator needs the data of swim.PracticeLogDataModule.")
        super().setup(data, device)

    def evaluate(self, outputs: Sequence[Output]) -> Evaluation:
        judged = super().evaluate([output for output in outputs if not is_wording(output.target)])
        others = iter(judged.rows)
        rows = [self._worded(output) if is_wording(output.target) else next(others) for output in outputs]
        labelled = [row | {"student": output.target.label} for row, output in zip(rows, outputs, strict=True)]
        unseen = [
            row for row, o in zip(labelled, outputs, strict=True) if o.target.problem in self.data.selection.unseen
        ]
        own_odds = [row for row in unseen if row["method"] == OWN and row["confidence"] is not None]
        on_unseen = odds_metrics(own_odds) | _matches(unseen)
        metrics = judged.metrics | _matches(labelled) | {f"{name}/unseen": value for name, value in on_unseen.items()}
        assert self.data.forecast
        return Evaluation(metrics | self._of_class(self.data.forecast, outputs[0].target.split), rows)

    def _worded(self, output: Output) -> dict[str, Any]:
        record, subject = output.target, self.data.prompter
        answer, common = subject.answer_in(record, output.text), self.data.common_mistakes.get(record.problem, "")
        row = self._row(output, record, answer, float(subject.same(answer, record.text)))
        baselines = {"most_common": float(subject.same(common, record.text))}
        return row | {"method": f"{row['method']}_words", "baselines": baselines}

    def _of_class(self, forecast: Forecast, split: Split) -> dict[str, float]:
        """The knowledge model on every answer of the split's people, where the language model meets only some."""
        places = [place for place, step in enumerate(forecast.steps) if self.data.split_of.get(step.label) == split]
        log, metrics = forecast.log[np.array(places)], dict[str, float]()
        for name, model in {"knowledge": forecast.knowledge.model, "published": forecast.published}.items():
            columns = log.student[log.answered], model.chances(log, log.answered), log.outcome[log.answered] == 0
            if estimate := auc(*columns):
                metrics |= estimate.metrics(f"auc_{name}/all_answers")

        tested = np.array([forecast.steps[place].details["tested"] for place in places])[some := sample(log)]
        log = log[some]
        delay = delays(log, tested)
        if np.isnan(delay).all():  # no test follows practice, so any meeting after the first is one
            past, tested = Past(log, np.arange(len(log)), log.skill), np.zeros(len(log), bool)
            delay = np.where(past.seen, past.gap, np.nan)
        meetings, days = opportunities(log), pd.Series(delay / DAY).groupby(np.digitize(delay, DELAY_EDGES))
        curves = {"curve": np.where(~tested & (meetings <= LAST_OPPORTUNITY), meetings, np.nan)}
        if self.data.timed:
            curves["recall"] = days.transform("median").round(4).where(~np.isnan(delay)).to_numpy()
        for (curve, point), row in compare_classes(forecast.knowledge.model, log, curves).dropna().iterrows():
            if row["answers"] >= FEWEST_ANSWERS:
                end = "" if curve == "spread" else f"/{point:g}"
                metrics |= {f"{curve}_{who}{end}": float(row[who]) for who in ("real", "simulated")}
        return metrics


def _matches(rows: Sequence[dict[str, Any]]) -> dict[str, float]:
    """How often a simulated mistake is the one that the student typed."""
    worded = [(row, row["score"], row["baselines"]["most_common"]) for row in rows if row["method"] == f"{OWN}_words"]
    scores = {
        "": [(row, ours) for row, ours, _ in worded],
        "_most_common": [(row, theirs) for row, _, theirs in worded],
        "_over_most_common": [(row, ours - theirs) for row, ours, theirs in worded],
    }
    ends = {"mean": "", "low": "_low", "high": "_high"}
    figures = ((name, *figure) for name, scored in scores.items() for figure in student_mean(scored).items())
    return {f"wrong_match{name}{ends[figure]}": value for name, figure, value in figures if figure in ends}
