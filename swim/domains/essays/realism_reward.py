"""A reward for essays whose surface is that of real ones at the same level."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p
from statistics import fmean

import numpy as np
import torch

from swim.core.batches import by_task, stratified_subset
from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.records import Output
from swim.core.rewards import Reward
from swim.eval.agreement import FEWEST_ESSAYS
from swim.text.checker import Checker
from swim.text.offline import OfflineChecker
from swim.text.overlap import repeated_share
from swim.text.vocabulary import Vocabulary

MOST_MEASURED = 8000
PEERS = 40
LEAST_SPREAD = 0.25
"""Keeps a measure on which real essays hardly differ from outweighing the others."""
FURTHEST = 4.0
"""In standard deviations. Without a cap, one wild essay would set the scale of its whole group's advantages."""


def energy_scores(group: np.ndarray, real: np.ndarray, rivals: np.ndarray | None = None) -> np.ndarray:
    """For each row of `group` and each measure: a reward for spread, less the mean distance from `real` rows.

    Closeness alone would drive every essay to the median, and so, as error rates are skewed, to too few errors. Once
    the group is centred, the policy gradient is that of the energy distance, which is least when the distributions
    are equal. So is the group's mean score greatest then, which evaluation relies on.

    The spread is measured within the group and against `rivals`, other draws of the same policy. Two rows are equally
    far from each other, so a group of two needs rivals, and ties without them.
    """

    def summed_distances(others: np.ndarray) -> np.ndarray:
        return abs(group[:, None] - others).clip(max=FURTHEST).sum(1)

    rivals = group[:0] if rivals is None else rivals
    size, gaps = len(group), summed_distances(real) / len(real)
    within, across = summed_distances(group), summed_distances(rivals)
    mean_spread = (within + across).mean(0) / max(size - 1 + len(rivals), 1)
    if size > 2:
        # A distance within the group is in two rows' sums, so centring takes away twice as much of it as of a gap.
        spread = (within * (size - 1) / (size - 2) + across) / (size - 1 + len(rivals))
    else:
        spread = across / len(rivals) if len(rivals) else gaps
    return spread - spread.mean(0) + mean_spread / 2 - gaps


@dataclass(frozen=True)
class Group:
    """The measures of the outputs for one target, and of real essays like it, in the task's standard deviations."""

    task: str
    level: float
    measures: np.ndarray
    peers: np.ndarray

    def rivals(self, groups: Sequence["Group"]) -> np.ndarray:
        """The outputs for other targets of this task and level.

        A group too small to show its own spread also takes the next nearest, moved from their peers onto its own.
        """

        def gap(other: Group) -> tuple[bool, float]:
            return other.task != self.task, round(abs(other.level - self.level), 6)

        nearest = sorted((group for group in groups if group is not self), key=gap)[:PEERS]
        alike = [group for group in nearest if len(self.measures) <= 2 or not any(gap(group))]
        moved = [(g.measures - g.peers.mean(0)) / _spread(g.peers) * _spread(self.peers) for g in alike]
        return np.concatenate([self.measures[:0], *moved]) + self.peers.mean(0)


def _spread(measures: np.ndarray) -> np.ndarray:
    return measures.std(0).clip(min=LEAST_SPREAD)


@dataclass(frozen=True)
class RealEssays:
    """The training essays of one task: their levels from 0 to 1, and their measures in rows."""

    levels: np.ndarray
    measures: np.ndarray

    def peers(self, level: float) -> np.ndarray:
        gaps = abs(self.levels - level).round(6)
        return self.measures[gaps <= np.sort(gaps)[:PEERS].max()]

    @property
    def spread(self) -> np.ndarray:
        return _spread(self.measures)


class Realism(Reward):
    """Moves error rates, rare words, repetition and length towards their distribution in real essays of the same task
    and level. A rollout's score depends on the others in its batch.

    Args:
        weight: This reward's factor in the sum. The score is a mean over measures, in standard deviations.
        checker: Finds the errors. The default is the offline one, for English.
    """

    bounds = (-FURTHEST, FURTHEST)

    def __init__(self, weight: float = 1.0, checker: Checker | None = None) -> None:
        super().__init__(weight)
        self.checker = checker or OfflineChecker()
        self.names = [*self.checker.categories, "rare_words", "repeated", "log_words"]
        self.gaps: list[np.ndarray] = []

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        self.rubric, train = data.rubric, data.examples("train")
        self.vocabulary = Vocabulary.of(example.text for example in train)
        self.real = {
            task: RealEssays(
                np.array([self._level(essay) for essay in essays]),
                self._measure([essay.text for essay in essays], in_training=True),
            )
            for task, essays in by_task(stratified_subset(train, MOST_MEASURED, seed=0)).items()
        }
        self.all_real = RealEssays(
            np.concatenate([real.levels for real in self.real.values()]),
            np.concatenate([real.measures for real in self.real.values()]),
        )
        self.real = {task: real for task, real in self.real.items() if len(real.levels) >= FEWEST_ESSAYS}

    def score(self, outputs: Sequence[Output]) -> list[float]:
        measures = self._measure([output.text for output in outputs])
        rows = defaultdict(list)
        for row, output in enumerate(outputs):
            rows[output.target.id].append(row)
        groups = [self._group(outputs[own[0]].target, measures[own]) for own in rows.values()]
        scores = np.empty(len(outputs))
        for own, group in zip(rows.values(), groups, strict=True):
            scores[own] = energy_scores(group.measures, group.peers, group.rivals(groups)).mean(1)
        self.gaps = [group.measures.mean(0) - group.peers.mean(0) for group in groups]
        return scores.tolist()

    def statistics(self) -> dict[str, float]:
        """How far each measure is above the real essays', in standard deviations."""
        return {
            f"realism_gap/{name}": fmean(gap[i] for gap in self.gaps) for i, name in enumerate(self.names) if self.gaps
        }

    def _group(self, target: Episode, measures: np.ndarray) -> Group:
        real, level = self.real.get(target.task, self.all_real), self._level(target)
        return Group(target.task, level, measures / real.spread, real.peers(level) / real.spread)

    def _level(self, example: Episode) -> float:
        return self.rubric.strength(example.task, example.scores)

    def _measure(self, texts: Sequence[str], in_training: bool = False) -> np.ndarray:
        """One row a text, in the order of `names`. Rates and shares are per 100 words."""
        return np.array(
            [
                [
                    *(rates.by_category[category] for category in self.checker.categories),
                    100 * (self.vocabulary.rare_share(text, in_training) or 0),
                    100 * repeated_share(text),
                    log1p(rates.words),
                ]
                for text, rates in zip(texts, self.checker.rates_of(texts), strict=True)
            ]
        )
