"""Quadratic weighted kappa, for each task and trait."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor
from torchmetrics import Metric

from swim.core.records import Example
from swim.core.rubric import Rubric, Scores


def quadratic_kappa(confusion: Tensor) -> float | None:
    """None where kappa is undefined: no ratings, or one identical score from both sides throughout."""
    confusion = confusion.cpu().double()
    levels = torch.arange(len(confusion))
    cost = (levels[:, None] - levels) ** 2
    by_chance = (cost * torch.outer(confusion.sum(1), confusion.sum(0))).sum()
    return float(1 - (cost * confusion).sum() * confusion.sum() / by_chance) if by_chance else None


class QWK(Metric):
    """Agreement between examples' scores and predicted ones, over each scale's full range.

    `compute` gives `qwk` (each trait averaged over its tasks, then over traits), `qwk_by_task` (the other way round),
    the parts of both, and `qwk_undefined`, the number of task-trait cells with ratings but no defined kappa.
    """

    full_state_update = False
    higher_is_better = True
    confusion: Tensor

    def __init__(self, rubric: Rubric) -> None:
        # Callers gather predictions by id first, which unlike summing states cannot count an example twice.
        super().__init__(sync_on_compute=False)
        self.scales = {(name, trait): s for name, task in rubric.tasks.items() for trait, s in task.traits.items()}
        self.cells = {cell: index for index, cell in enumerate(self.scales)}
        levels = max(len(scale.values) for scale in self.scales.values())
        self.add_state("confusion", torch.zeros(len(self.cells), levels, levels, dtype=torch.long), "sum")

    def update(self, predicted: Sequence[Scores], examples: Sequence[Example]) -> None:
        entries = []
        for scores, example in zip(predicted, examples, strict=True):
            for trait in example.scores.keys() & scores.keys():
                scale = self.scales[example.task, trait]
                for score in (example.scores[trait], scores[trait]):
                    if score not in scale:
                        raise ValueError(f"{example.id}: {score} is not on the scale of {trait}")
                cell = self.cells[example.task, trait]
                entries.append((cell, scale.level(example.scores[trait]), scale.level(scores[trait])))
        index = torch.tensor(entries, dtype=torch.long, device=self.device).reshape(-1, 3)
        self.confusion.index_put_(index.unbind(1), torch.ones_like(index[:, 0]), accumulate=True)

    def compute(self) -> dict[str, float]:
        traits, tasks, undefined = defaultdict(list), defaultdict(list), 0
        for (task, trait), confusion in zip(self.cells, self.confusion, strict=True):
            if (kappa := quadratic_kappa(confusion)) is not None:
                traits[f"qwk_trait/{trait}"].append(kappa)
                tasks[f"qwk_task/{task}"].append(kappa)
            elif confusion.any():
                undefined += 1
        metrics: dict[str, float] = {}
        for name, parts in (("qwk", traits), ("qwk_by_task", tasks)):
            if means := {key: fmean(kappas) for key, kappas in parts.items()}:
                metrics |= {name: fmean(means.values()), **means}
        return {**metrics, "qwk_undefined": undefined}


def agreement(rubric: Rubric, predicted: Sequence[Scores], examples: Sequence[Example]) -> dict[str, float]:
    metric = QWK(rubric)
    metric.update(predicted, examples)
    return metric.compute()
