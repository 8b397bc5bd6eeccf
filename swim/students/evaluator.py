"""Fidelity and responsiveness of a simulator, beside its baselines and controls on the same records."""

from collections.abc import Sequence
from math import exp
from typing import Any

import torch

from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.records import Output
from swim.core.rewards import Evaluation, Evaluator
from swim.students.data import StudentDataModule
from swim.students.results import OWN
from swim.students.summary import summarise


class StudentEvaluator(Evaluator):
    """Reads every method's replies in the same way, and has the data's domain score them."""

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        if not isinstance(data, StudentDataModule):
            raise UserError("swim.StudentEvaluator needs students' answers, such as those of swim.MathDataModule.")
        self.data = data
        self.baselines = data.baselines()

    def evaluate(self, outputs: Sequence[Output]) -> Evaluation:
        records = [output.target for output in outputs]
        answers = [self.data.prompter.answer_in(record, o.text) for record, o in zip(records, outputs, strict=True)]
        scores = self.data.judge(records, answers)
        rows = [self._row(*columns) for columns in zip(outputs, records, answers, scores, strict=True)]
        own = [(record, row) for record, row in zip(records, rows, strict=True) if row["method"] == OWN]
        self._add_odds_baselines([(record, row) for record, row in own if row["confidence"] is not None])
        for name, baseline in self.baselines.items():
            given = zip(own, baseline([record for record, _ in own]), strict=True)
            answered = [(record, row, answer) for (record, row), answer in given if answer is not None]
            scores = self.data.judge([record for record, _, _ in answered], [answer for _, _, answer in answered])
            for (_, row, _), score in zip(answered, scores, strict=True):
                row["baselines"][name] = score
        # Intervals resample the students in sorted order, which for pseudonyms would change with the secret.
        labelled = [row | {"student": record.label} for row, record in zip(rows, records, strict=True)]
        return Evaluation(summarise(labelled), rows)

    def _row(self, output: Output, record: Episode, answer: str, score: float) -> dict[str, Any]:
        pool = self.data.pool
        return {
            "id": record.id,
            "student": record.student,
            "outside_pool": pool is not None and record.student not in pool,
            "method": output.method or record.control or OWN,
            "mode": record.mode if record.guided else None,
            "wrong": self.data.prompter.is_wrong(record),
            "states_answer": self.data.prompter.states_target(record) if record.guided else None,
            "answer": answer,
            "expected": record.text,
            "score": score,
            "nll": None if output.logprob is None else -output.logprob,
            "baselines": {},
            "baseline_odds": {},
        } | self._of_odds(record, output.odds)

    def _add_odds_baselines(self, chosen: list[tuple[Episode, dict[str, Any]]]) -> None:
        for name, baseline in self.data.odds_baselines().items() if chosen else ():
            for record, row in chosen:
                row["baseline_odds"][name] = self._of_odds(record, baseline(record))

    def _of_odds(self, record: Episode, odds: Sequence[float]) -> dict[str, Any]:
        """What is measured of a first answer's odds. An answer that is not among the options has no likelihood."""
        subject = self.data.prompter
        if record.guided or not odds or subject.taken(record) not in (options := subject.options(record)):
            return {"confidence": None}
        taken, likeliest = options.index(subject.taken(record)), max(range(len(odds)), key=odds.__getitem__)
        right = [
            exp(odd) for reply, odd in zip(subject.choices(record), odds, strict=True) if self._is_key(record, reply)
        ]
        figures = {"nll": -odds[taken], "confidence": exp(odds[likeliest]), "foreseen": taken == likeliest}
        return figures | {"chance_right": sum(right) if right else None}

    def _is_key(self, record: Episode, reply: str) -> bool:
        return self.data.prompter.answer_in(record, reply) == record.key
