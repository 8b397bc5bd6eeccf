"""Fidelity and responsiveness as torchmetrics, for a loop of your own."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from swim.core.episode import Episode
from swim.students.summary import over_students

Judge = Callable[[Sequence[Episode], Sequence[str]], list[float]]


class JudgedMean(Metric):
    """Scores the answers to records of one kind, and passes over the others. Students with none do not count."""

    full_state_update = False
    higher_is_better = True
    guided: bool
    sums: Tensor
    counts: Tensor

    def __init__(self, students: Sequence[str], judge: Judge, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.judge = judge
        self.places = {student: place for place, student in enumerate(students)}
        for state in ("sums", "counts"):
            self.add_state(state, torch.zeros(len(students), dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, records: Sequence[Episode], answers: Sequence[str]) -> None:
        pairs = [pair for pair in zip(records, answers, strict=True) if pair[0].guided == self.guided]
        scores = self.judge([record for record, _ in pairs], [answer for _, answer in pairs])
        places = self.sums.new_tensor([self.places[record.student] for record, _ in pairs], dtype=torch.long)
        self.sums.index_add_(0, places, self.sums.new_tensor(scores))
        self.counts.index_add_(0, places, self.counts.new_ones(len(places)))

    def compute(self) -> dict[str, Tensor]:
        seen = self.counts > 0
        figures = over_students(self.sums[seen].tolist(), self.counts[seen].tolist())
        return {name: self.sums.new_tensor(value) for name, value in figures.items()}


class Fidelity(JudgedMean):
    """How like the student's real answer the simulated one is. `judge` is a DataModule's `judge`."""

    guided = False


class Responsiveness(JudgedMean):
    """How often the answer after guidance is the target. `judge` is a DataModule's `judge`."""

    guided = True
