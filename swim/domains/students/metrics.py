"""Behavioural fidelity (F) and guidance responsiveness (R): a mean for each student, then the mean of those."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from swim.core import intervals
from swim.domains.students.records import Record

Judge = Callable[[Sequence[Record], Sequence[str]], list[float]]


class StudentMean(Metric):
    """Every student counts the same, however many records they have. Those with none do not count."""

    full_state_update = False
    sums: Tensor
    counts: Tensor

    def __init__(self, students: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.places = {student: place for place, student in enumerate(students)}
        for state in ("sums", "counts"):
            self.add_state(state, torch.zeros(len(students), dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, students: Sequence[str], scores: Sequence[float]) -> None:
        places = self.sums.new_tensor([self.places[student] for student in students], dtype=torch.long)
        self.sums.index_add_(0, places, self.sums.new_tensor(scores))
        self.counts.index_add_(0, places, self.counts.new_ones(len(places)))

    def compute(self) -> dict[str, Tensor]:
        """`mean`; with two students or more, their `deviation` and a 95% interval from resampling them."""
        means = (self.sums / self.counts)[self.counts > 0]
        figures = {"mean": means.mean(), "by_record": self.sums.sum() / self.counts.sum()}
        if (estimate := intervals.mean(means.cpu().numpy())) and estimate.low is not None:
            figures |= {"low": means.new_tensor(estimate.low), "high": means.new_tensor(estimate.high)}
            figures["deviation"] = means.std()
        return figures


class JudgedMean(StudentMean):
    """Scores the answers to records of one kind, and passes over the others."""

    higher_is_better = True
    guided: bool

    def __init__(self, students: Sequence[str], judge: Judge, **kwargs: Any) -> None:
        super().__init__(students, **kwargs)
        self.judge = judge

    def update(self, records: Sequence[Record], answers: Sequence[str]) -> None:  # type: ignore[override]
        pairs = [pair for pair in zip(records, answers, strict=True) if pair[0].guided == self.guided]
        own = [record for record, _ in pairs]
        super().update([record.student for record in own], self.judge(own, [answer for _, answer in pairs]))


class Fidelity(JudgedMean):
    """How like the student's real answer the simulated one is. `judge` is a DataModule's `judge`."""

    guided = False


class Responsiveness(JudgedMean):
    """How often the answer after guidance is the target. `judge` is a DataModule's `judge`."""

    guided = True
