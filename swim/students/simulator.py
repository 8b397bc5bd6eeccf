"""Ask a finished pooled or per-student run how its students would answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.subject import Subject
from swim.lm.agents import TrainedAgent
from swim.students.knowledge.episodes import Clock, Knowledge
from swim.students.memory import Row, Student, read_history
from swim.students.stored import Question, StoredRoster


class StudentSimulator(TrainedAgent):
    """One frozen base model, which takes each student's adapter in turn."""

    family = "students"

    def __init__(self, model_dir: Path, subject: Subject, device: torch.device) -> None:
        self.roster = StoredRoster.of(model_dir, subject)
        super().__init__(model_dir, subject, device)
        self.subject = subject
        self.loaded = model_dir
        self.knowledge = Knowledge.load(model_dir, subject) if self.blend else None

    @property
    def students(self) -> list[str]:
        """Their pseudonyms."""
        return list(self.roster.students)

    def episode(
        self, problem: str, student: str | None = None, choices: Sequence[str] = (), key: str | None = None
    ) -> Episode:
        """A new problem for this student, or with None for the pooled simulator. An `Env` grades it by `key`."""
        return self.roster.record(Question(problem, student, choices=choices, key=key))

    def student(
        self,
        name: str | None = None,
        *,
        profile: str | None = None,
        history: Iterable[Row] | None = None,
        seed: int = 0,
    ) -> Student:
        """Somebody who remembers: a student of the run, or a newcomer, who needs no training.

        Args:
            name: A name from the data, or a pseudonym. The student goes on from where their logs end.
            profile: A description in the words of the run's profiles, in place of the student's own.
            history: A newcomer's answers so far, each with `problem`, and any of `answer`, `key`, `correct`, `time`
                and `skill`.
            seed: The student's luck and, for a newcomer without a history, their ability.
        """
        if name is not None and history is not None:
            raise UserError("A student of the run has a history already. Give a name or a history, not both.")
        if not isinstance(profile, str | None):
            raise UserError(f"A profile in this run is a text, not {type(profile).__name__}. Or give a history.")
        student = None if name is None else self.roster.find(name)
        clock = self.knowledge.clock if self.knowledge else Clock()
        earlier = read_history(() if history is None else history, self.roster.problems, self.subject, clock.pace)
        drawn = {"ability": Random(seed).gauss()} if name is None and history is None else {}
        if earlier and "ability" in earlier[0].details:  # the history of a student whose ability was drawn
            drawn = {"ability": earlier[0].details["ability"]}

        def pose(problem: str, choices: Sequence[str], key: str | None, past: Sequence[Episode]) -> Episode:
            episode = self.roster.record(Question(problem, student, choices=choices, profile=profile, key=key), past)
            return replace(episode, details=episode.details | drawn)

        return Student(self, pose, seed, earlier, clock)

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
        if self.knowledge:
            pasts = ((*self.roster.known(e.student, warn=False)["history"], *e.history) for e in episodes)
            episodes = self.knowledge.informed(
                [replace(e, history=past) for e, past in zip(episodes, pasts, strict=True)]
            )
        turns = self._draw(episodes, seeds, temperature)
        worded = {row: e for row, turn in enumerate(turns) if (e := self.subject.wording(episodes[row], turn.text))}
        words = self._draw(list(worded.values()), [derive_seed(seeds[row], "words") for row in worded], temperature)
        return list((dict(enumerate(turns)) | dict(zip(worded, words, strict=True))).values())

    def _draw(self, episodes: Sequence[Episode], seeds: Sequence[int], temperature: float) -> list[Turn]:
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
