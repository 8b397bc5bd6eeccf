"""Ask a finished pooled or per-student run how its students would answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from swim.core.errors import UserError
from swim.core.hardware import default_device
from swim.core.hashing import derive_seed
from swim.lm.answers import answer
from swim.lm.samplers.auto import AutoSampler
from swim.lm.stored import frozen_generator
from swim.lm.writer import Writer
from swim.students.prompts import StudentPrompter
from swim.students.records import Record
from swim.students.stored import Question, StoredRoster


class StudentSimulator:
    """One frozen base model, which takes each student's adapter in turn."""

    def __init__(
        self, roster: StoredRoster, device: torch.device | str | None = None, token_budget: int = 2048
    ) -> None:
        self.roster = roster
        self.token_budget = token_budget
        self.loaded = roster.model_dir
        manifest, device = roster.manifest, torch.device(device or default_device())
        lm = frozen_generator(self.loaded, device)
        self.writer = Writer(lm, roster.prompter, manifest.rubric, AutoSampler(), manifest.settings["max_new_tokens"])

    @classmethod
    def load(
        cls,
        run: str | Path,
        device: torch.device | str | None = None,
        prompter_class: type[StudentPrompter] | None = None,
    ) -> StudentSimulator:
        """A run that was trained with a prompter of your own is loaded only if you pass that class."""
        return cls(StoredRoster.read(run, prompter_class), device)

    @property
    def students(self) -> list[str]:
        return list(self.roster.students)

    def answer(self, problem: str, student: str | None = None, choices: Sequence[str] = ()) -> str:
        """The likeliest answer of this student, or with None of the pooled simulator."""
        return self.ask([Question(problem, student, choices=choices)])[0]

    def revise(
        self, problem: str, wrong_answer: str, guidance: str, student: str | None = None, choices: Sequence[str] = ()
    ) -> str:
        """The likeliest answer once a tutor has responded to `wrong_answer` with `guidance`."""
        return self.ask([Question(problem, student, wrong_answer, guidance, choices)])[0]

    def ask(self, questions: Sequence[Question], temperature: float = 0.0, seed: int = 0) -> list[str]:
        """An answer to each, in one batch for each student. Questions that begin alike are computed once."""
        return self.respond([self.roster.record(question) for question in questions], temperature, seed)

    def respond(
        self, records: Sequence[Record], temperature: float = 0.0, seed: int = 0, pooled: bool = False
    ) -> list[str]:
        """As `ask`, for whole records such as a DataModule's. With `pooled`, no student's own adapter is used."""
        if temperature < 0:
            raise UserError("The temperature must be 0 or more.")
        groups = defaultdict(list)
        for row, record in enumerate(records):
            groups[self.roster.model_dir if pooled else self.roster.adapter(record.student)].append(row)
        answers: dict[int, str] = {}
        for adapter, rows in groups.items():
            if adapter != self.loaded:
                self.writer.lm.load_policy(adapter)
                self.loaded = adapter
            targets = [replace(records[row], text="") for row in rows]
            seeds = [derive_seed(seed, row) for row in rows]
            outputs = answer(self.writer, targets, seeds, 1, temperature, self.token_budget, obey_greedy=False)
            answers |= {
                row: self.roster.prompter.read(records[row], o.text) for row, o in zip(rows, outputs, strict=True)
            }
        return [answers[row] for row in range(len(records))]
