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
from swim.core.protocols import Reward
from swim.core.records import Example, Output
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


def energy_scores(group: np.ndarray, real: np.ndarray) -> np.ndarray:
    """For each row of `group` and each measure: its mean distance from the other rows, less that from `real` rows.

    Closeness alone would drive every essay to the median, and so, as error rates are skewed, to too few errors. With
    the first term, the policy gradient is that of the energy distance, which is least when the distributions are equal.
    """

    def summed_distances(others: np.ndarray) -> np.ndarray:
        return abs(group[:, None] - others).clip(max=FURTHEST).sum(1)

    return summed_distances(group) / max(len(group) - 1, 1) - summed_distances(real) / len(real)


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
        return self.measures.std(0).clip(min=LEAST_SPREAD)


class Realism(Reward):
    """Moves error rates, rare words, repetition and length towards their distribution in real essays of the same task
    and level. A rollout's score depends on the others for its target.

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
        # For a task so small that all of its essays are held out.
        self.all_real = RealEssays(
            np.concatenate([real.levels for real in self.real.values()]),
            np.concatenate([real.measures for real in self.real.values()]),
        )

    def score(self, outputs: Sequence[Output]) -> list[float]:
        measures = self._measure([output.text for output in outputs])
        groups = defaultdict(list)
        for row, output in enumerate(outputs):
            groups[output.target.id].append(row)
        scores, self.gaps = np.empty(len(outputs)), []
        for rows in groups.values():
            target = outputs[rows[0]].target
            real = self.real.get(target.task, self.all_real)
            group, peers = measures[rows] / real.spread, real.peers(self._level(target)) / real.spread
            scores[rows] = energy_scores(group, peers).mean(1)
            self.gaps.append(group.mean(0) - peers.mean(0))
        return scores.tolist()

    def statistics(self) -> dict[str, float]:
        """How far each measure is above the real essays', in standard deviations."""
        return {
            f"realism_gap/{name}": fmean(gap[i] for gap in self.gaps) for i, name in enumerate(self.names) if self.gaps
        }

    def _level(self, example: Example) -> float:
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
