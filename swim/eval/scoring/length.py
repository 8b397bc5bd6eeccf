"""Scores from word count alone: the least that a verifier must beat."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swim.core.episode import Episode
from swim.core.rubric import Rubric, Scores
from swim.core.runs import read_json, write_json
from swim.eval.agreement import pool_cells, scored_by_pool
from swim.eval.scoring.base import Scorer, within
from swim.eval.scoring.calibration import FEWEST_TO_RESCALE_ON

LENGTH_FILE = "length.json"


def _features(examples: Sequence[Episode]) -> np.ndarray:
    words = np.array([max(len(example.text.split()), 1) for example in examples])
    return np.stack([np.log(words), np.sqrt(words), np.ones(len(words))], axis=1)


def _fit(scored: Sequence[Episode], trait: str, unseen: Sequence[Episode]) -> list[float]:
    scores = np.array([example.scores[trait] for example in scored])
    weights = np.linalg.lstsq(_features(scored), scores)[0]
    predicted = _features(unseen if len(unseen) >= FEWEST_TO_RESCALE_ON else scored) @ weights
    stretch = scores.std() / predicted.std() if predicted.std() > 1e-6 else 0
    return (stretch * weights + [0, 0, scores.mean() - stretch * predicted.mean()]).tolist()


class LengthScorer(Scorer):
    """Least squares on the logarithm and root of the word count, for each task and trait. Small tasks are pooled.

    Predictions are rescaled so that on the validation essays they have the mean and spread of the training scores.
    """

    kind = "length"
    weights: dict[str, dict[str, list[float]]]

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Sequence[Episode], val: Sequence[Episode]) -> None:
        pools = pool_cells(self.rubric, train)
        scored, lines = scored_by_pool(pools, train), {}
        self.weights = {name: {} for name in self.rubric.tasks}
        for (task, trait), pool in pools.items():
            scale = self.rubric.tasks[task].traits[trait]
            if scored[pool] and pool not in lines:
                lines[pool] = _fit(scored[pool], trait, [e for e in val if pools.get((e.task, trait)) == pool])
            self.weights[task][trait] = lines.get(pool, [0, 0, scale.min + scale.span / 2])

    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        return [
            {
                trait: within(scale, row @ self.weights[example.task][trait])
                for trait, scale in self.rubric.tasks[example.task].traits.items()
            }
            for example, row in zip(examples, _features(examples), strict=True)
        ]

    def save(self, model_dir: Path) -> None:
        write_json(model_dir / LENGTH_FILE, self.weights)

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self.rubric, self.weights = rubric, read_json(model_dir / LENGTH_FILE)


def length_baseline(rubric: Rubric, train: Sequence[Episode], val: Sequence[Episode]) -> LengthScorer:
    scorer = LengthScorer()
    scorer.rubric = rubric
    scorer.fit(train, val)
    return scorer
