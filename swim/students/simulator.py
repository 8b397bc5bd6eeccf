"""Ask a finished pooled or per-student run how its students would answer."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch

from swim.core.episode import Episode, Turn
from swim.core.hashing import derive_seed
from swim.core.subject import Subject
from swim.lm.agents import TrainedAgent
from swim.students.stored import Question, StoredRoster


class StudentSimulator(TrainedAgent):
    """One frozen base model, which takes each student's adapter in turn."""

    family = "students"

    def __init__(self, model_dir: Path, subject: Subject, device: torch.device) -> None:
        self.roster = StoredRoster.of(model_dir, subject)
        super().__init__(model_dir, subject, device)
        self.subject = subject
        self.loaded = model_dir

    @property
    def students(self) -> list[str]:
        """Their pseudonyms."""
        return list(self.roster.students)

    def episode(
        self, problem: str, student: str | None = None, choices: Sequence[str] = (), key: str | None = None
    ) -> Episode:
        """A new problem for this student, or with None for the pooled simulator. An `Env` grades it by `key`."""
        return self.roster.record(Question(problem, student, choices=choices, key=key))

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
        episodes = [self.roster.record(question) for question in questions]
        seeds = [derive_seed(seed, row) for row in range(len(episodes))]
        return [turn.text for turn in self.draw(episodes, seeds, temperature)]

    def draw(self, episodes: Sequence[Episode], seeds: Sequence[int], temperature: float) -> list[Turn]:
        groups = defaultdict(list)
        for row, episode in enumerate(episodes):
            groups[self.roster.adapter(episode.student)].append(row)
        turns: dict[int, Turn] = {}
        for adapter, rows in groups.items():
            if adapter != self.loaded:
                self.writer.lm.load_policy(adapter)
                self.loaded = adapter
            drawn = super().draw([episodes[row] for row in rows], [seeds[row] for row in rows], temperature)
            turns |= zip(rows, drawn, strict=True)
        return [turns[row] for row in range(len(episodes))]
