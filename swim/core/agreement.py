"""Quadratic weighted kappa, for each task and trait.

Kappa over a scale's full range depends only on five sums over the ratings. Sums can be added up batch by batch, or
weighted to give every resample of a bootstrap at once.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torchmetrics import Metric

from swim.core.records import Example
from swim.core.rubric import Rubric, Scores

Cell = tuple[str, str]
"""A task and one of its traits."""

TERMS = 5


def cells_of(rubric: Rubric) -> list[Cell]:
    return [(name, trait) for name, task in rubric.tasks.items() for trait in task.traits]


def kappa_terms(rubric: Rubric, predicted: Sequence[Scores], examples: Sequence[Example]) -> sparse.csr_array:
    """A row for each example, with what it adds to the `TERMS` sums of each cell."""
    cells = {cell: index for index, cell in enumerate(cells_of(rubric))}
    entries = []
    for row, (scores, example) in enumerate(zip(predicted, examples, strict=True)):
        for trait in example.scores.keys() & scores.keys():
            scale = rubric.tasks[example.task].traits[trait]
            for score in (example.scores[trait], scores[trait]):
                if score not in scale:
                    raise ValueError(f"{example.id}: {score} is not on the scale of {trait}")
            levels = scale.level(example.scores[trait]), scale.level(scores[trait])
            entries.append((row, cells[example.task, trait], *levels))
    rows, cell, given, guess = np.array(entries, dtype=int).reshape(-1, 4).T
    terms = np.stack([np.ones_like(given), given, guess, given**2 + guess**2, (given - guess) ** 2], axis=1)
    places = rows.repeat(TERMS), (cell[:, None] * TERMS + np.arange(TERMS)).ravel()
    return sparse.csr_array((terms.ravel().astype(float), places), (len(examples), len(cells) * TERMS))


def kappas(sums: np.ndarray) -> np.ndarray:
    """For each row of summed terms, each cell's kappa: NaN with no ratings, or one same score from both throughout."""
    count, given, guess, squares, cost = sums.reshape(len(sums), -1, TERMS).transpose(2, 0, 1)
    return kappa(cost * count, squares * count - 2 * given * guess)


def kappa(disagreement: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    return 1 - disagreement / np.where(by_chance > 0, by_chance, np.nan)


def averages(rubric: Rubric, by_cell: np.ndarray) -> dict[str, np.ndarray]:
    """For each row of kappas: `qwk` (each trait averaged over its tasks, then over traits), `qwk_by_task` (the other
    way round) and the parts of both. Undefined cells are left out.
    """
    traits, tasks = defaultdict(list), defaultdict(list)
    for (task, trait), column in zip(cells_of(rubric), by_cell.T, strict=True):
        traits[f"qwk_trait/{trait}"].append(column)
        tasks[f"qwk_task/{task}"].append(column)
    figures: dict[str, np.ndarray] = {}
    for name, parts in (("qwk", traits), ("qwk_by_task", tasks)):
        means = {key: mean_of_defined(columns) for key, columns in parts.items()}
        figures |= {name: mean_of_defined(list(means.values())), **means}
    return figures


def mean_of_defined(columns: Sequence[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(np.stack(columns)).mean(0).filled(np.nan)


class QWK(Metric):
    """Agreement between examples' scores and predicted ones, over each scale's full range.

    `compute` gives those `averages` that are defined, and `qwk_undefined`, the number of cells with ratings but no
    defined kappa.
    """

    full_state_update = False
    higher_is_better = True
    sums: Tensor

    def __init__(self, rubric: Rubric) -> None:
        # Callers gather predictions by id first, which unlike summing states cannot count an example twice.
        super().__init__(sync_on_compute=False)
        self.rubric = rubric
        self.add_state("sums", torch.zeros(len(cells_of(rubric)) * TERMS, dtype=torch.long), "sum")

    def update(self, predicted: Sequence[Scores], examples: Sequence[Example]) -> None:
        self.sums += torch.from_numpy(kappa_terms(self.rubric, predicted, examples).sum(0)).to(self.sums)

    def compute(self) -> dict[str, float]:
        sums = self.sums.cpu().double().numpy()
        by_cell = kappas(sums[None])
        metrics = {name: float(mean) for name, (mean,) in averages(self.rubric, by_cell).items() if np.isfinite(mean)}
        return {**metrics, "qwk_undefined": int((np.isnan(by_cell[0]) & (sums[::TERMS] > 0)).sum())}


def agreement(rubric: Rubric, predicted: Sequence[Scores], examples: Sequence[Example]) -> dict[str, float]:
    metric = QWK(rubric)
    metric.update(predicted, examples)
    return metric.compute()
