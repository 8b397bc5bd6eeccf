"""How close a verifier finds generated essays to their target profiles: as a reward, and as an evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.paths import Source
from swim.core.records import Output
from swim.core.rewards import Evaluation, Evaluator, Reward
from swim.core.rubric import Rubric, Scores
from swim.core.runs import find_model_dir
from swim.domains.essays.scorers.loading import copy_verifier, verifier_for
from swim.eval.agreement import agreement
from swim.eval.scoring.base import Scorer
from swim.eval.scoring.stored import VERIFIER_FOLDER, refuse_as_reward, refuse_weak_verifier, scorer_dir


def trait_errors(predicted: Scores, target: Episode, rubric: Rubric) -> dict[str, float]:
    """The distance from each target score, as a share of that trait's range."""
    scales = rubric.tasks[target.task].traits
    return {trait: abs(predicted[trait] - score) / scales[trait].span for trait, score in target.scores.items()}


def par(predicted: Scores, target: Episode, rubric: Rubric) -> float:
    """The Proficiency Alignment Reward: equation 2 of the SWIM paper."""
    return 1 - fmean(trait_errors(predicted, target, rubric).values())


def score_outputs(verifier: Scorer, outputs: Sequence[Output], rounded: bool = True) -> list[Scores]:
    essays = [replace(output.target, text=output.text, scores={}) for output in outputs]
    return verifier.score(essays) if rounded else verifier.expected(essays)


class PAR(Reward):
    """One minus the mean distance between target and predicted scores, each as a share of its trait's range.

    Args:
        verifier: A finished verifier run.
        weight: This reward's factor in the sum.
        scorer_class: The verifier's class, if it is your own.
        allow_weak_verifier: Go on even if the verifier's validation QWK is below that of word count alone.
        smooth: Use the verifier's unrounded scores, so that rollouts seldom tie.
    """

    def __init__(
        self,
        verifier: Source,
        weight: float = 1.0,
        scorer_class: type[Scorer] | None = None,
        allow_weak_verifier: bool = False,
        smooth: bool = False,
    ) -> None:
        super().__init__(weight)
        self.source = verifier
        self.scorer_class = scorer_class
        self.allow_weak_verifier = allow_weak_verifier
        self.smooth = smooth
        self.errors: list[dict[str, float]] = []

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        self.rubric = data.rubric
        self.verifier = verifier_for(self.source, data, device, self.scorer_class)
        self.check()

    def check(self) -> None:
        refuse_as_reward(self.source)
        if not self.allow_weak_verifier and find_model_dir(self.source):
            refuse_weak_verifier(scorer_dir(self.source))

    def score(self, outputs: Sequence[Output]) -> list[float]:
        scores = score_outputs(self.verifier, outputs, rounded=not self.smooth)
        scored = list(zip(scores, [output.target for output in outputs], strict=True))
        self.errors = [trait_errors(predicted, target, self.rubric) for predicted, target in scored]
        return [par(predicted, target, self.rubric) for predicted, target in scored]

    def statistics(self) -> dict[str, float]:
        by_trait = defaultdict(list)
        for errors in self.errors:
            for trait, error in errors.items():
                by_trait[trait].append(error)
        return {f"error/{trait}": fmean(errors) for trait, errors in by_trait.items()}


class ProfileAlignment(Evaluator):
    """QWK and mean PAR between target profiles and a verifier's scores for the generated essays.

    Args:
        verifier: A finished verifier run.
        scorer_class: The verifier's class, if it is your own.
    """

    def __init__(self, verifier: Source, scorer_class: type[Scorer] | None = None) -> None:
        self.source = verifier
        self.scorer_class = scorer_class

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        self.rubric = data.rubric
        self.verifier = verifier_for(self.source, data, device, self.scorer_class)

    def evaluate(self, outputs: Sequence[Output]) -> Evaluation:
        cut_before = self.verifier.texts_cut
        predicted = score_outputs(self.verifier, outputs)
        pars = [
            par(scores, output.target, self.rubric) if output.text else 0.0
            for scores, output in zip(predicted, outputs, strict=True)
        ]
        metrics = {
            **agreement(self.rubric, predicted, [output.target for output in outputs]),
            "par": fmean(pars),
            "cut_by_verifier": self.verifier.texts_cut - cut_before,
            "words": fmean(len(output.text.split()) for output in outputs),
        }
        return Evaluation(metrics, [{"predicted": s, "par": p} for s, p in zip(predicted, pars, strict=True)])

    def save(self, model_dir: Path) -> None:
        copy_verifier(self.source, self.rubric, model_dir / VERIFIER_FOLDER)

    def showcase(self, rows: Sequence[dict[str, Any]]) -> str:
        """The essays with the lowest and the highest target, however well they turned out."""

        def strength(row: dict[str, Any]) -> float:
            return self.rubric.strength(row["task"], row["target"])

        def show(title: str, row: dict[str, Any]) -> str:
            scales = self.rubric.tasks[row["task"]].traits
            lines = [
                f"  {side + ':':<11}" + ", ".join(f"{t} {scales[t].show(row[side][t])}" for t in row["target"])
                for side in ("target", "predicted")
            ]
            return "\n".join([f"A simulated {title} essay (task {row['task']})", *lines, f"  {row['text']}"])

        return f"{show('weak', min(rows, key=strength))}\n\n{show('strong', max(rows, key=strength))}"
