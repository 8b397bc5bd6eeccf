"""Write essays with a finished SFT or GRPO run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.rubric import Rubric, Task
from swim.core.subject import Subject
from swim.domains.essays.alignment import par, score_outputs
from swim.domains.essays.copies import CopyCheck
from swim.domains.essays.drawing import Drawing
from swim.domains.essays.naming import Profile
from swim.domains.essays.prompts import EssayPrompter
from swim.domains.essays.scorers.loading import load_scorer
from swim.domains.essays.simulated import SimulatedEssay, write_essays
from swim.domains.essays.targets import Planner, Target
from swim.eval.scoring.base import Scorer
from swim.eval.scoring.stored import scorer_dir
from swim.lm.agents import TrainedAgent
from swim.lm.writer import Writer
from swim.students.memory import Student
from swim.tables.output_file import check_output

SAVE_GROWTH = 1.25
ATTEMPTS = 8


class Essays(Subject):
    """Essays as a subject for an `Env`: a verifier grades them."""

    kind = "essays"

    def __init__(self, rubric: Rubric, verifier: Scorer | None) -> None:
        super().__init__()
        self.rubric = rubric
        self.verifier = verifier

    def grade(self, episode: Episode, answer: str) -> float:
        """The mean of the verifier's unrounded scores, each from 0 at the bottom of its scale to 1 at the top."""
        if self.verifier is None:
            raise UserError("Grading needs a verifier, and this run was trained without swim.ProfileAlignment.")
        (scores,) = self.verifier.expected([Episode(episode.id, episode.task, "test", answer)])
        return self.rubric.strength(episode.task, scores) if answer else 0.0


class Simulator(TrainedAgent):
    """A model that writes essays, with the verifier, real profiles and copy check that its run carries."""

    family = "essays"

    def __init__(
        self, model_dir: Path, prompter: EssayPrompter, device: torch.device, scorer_class: type[Scorer] | None = None
    ) -> None:
        self.copies = CopyCheck.load(model_dir)
        self.verifier = load_scorer(model_dir, device, scorer_class) if scorer_dir(model_dir) != model_dir else None
        super().__init__(model_dir, prompter, device)
        self.planner = Planner(self.rubric, prompter.profiles)
        self.subject = Essays(self.rubric, self.verifier)

    def episode(self, profile: Profile | None = None, task: str | int | None = None, seed: int = 0) -> Episode:
        """An essay to write. Traits that `profile` leaves out are filled from a real essay."""
        (target,) = self.planner.plan(profile, task=task, seed=seed)
        return Episode(task=target.task, scores=target.scores, problem=self.rubric.tasks[target.task].text)

    def student(
        self, name: str | None = None, *, profile: Profile | None = None, history: object = None, seed: int = 0
    ) -> Student:
        """A writer with this profile, whose `ask` takes the name of a task. The `seed` fills the other traits."""
        if name is not None or history is not None:
            raise UserError("A model that writes essays knows a student by scores alone. Give profile={TRAIT: LEVEL}.")
        return Student(self, lambda task, *_: self.episode(profile, task or None, seed), seed)

    def draw(self, episodes: Sequence[Episode], seeds: Sequence[int], temperature: float) -> list[Turn]:
        """As in `simulate`, a draw that copies a training essay is made again."""
        targets = [
            Target(e.task, e.scores, seed, (), 0, turns=e.turns) for e, seed in zip(episodes, seeds, strict=True)
        ]
        essays = self._write(targets, Drawing(temperature=temperature))
        return [
            Turn("student", e.text, None, e.finished, "" if e.text else "every draw was empty or a copy")
            for e in essays
        ]

    @property
    def rubric(self) -> Rubric:
        return self.writer.rubric

    def simulate(
        self,
        profile: Profile | None = None,
        *,
        profiles: str | Path | None = None,
        task: str | int | None = None,
        n: int = 1,
        seed: int = 0,
        task_text: str | None = None,
        passage: str | None = None,
        out: str | Path | None = None,
        overwrite: bool = False,
        **drawing: Any,
    ) -> list[SimulatedEssay]:
        """`n` essays for `profile` or for each row of the table `profiles`; given neither, a cohort of `n`.

        The arguments are the options of `swim simulate`; further ones are those of `Drawing`.
        """
        if out:
            check_output(out, overwrite, profiles)
        targets = self.planner.plan(profile, profiles, task, n, seed, task_text, passage)
        return [essay for batch in self.batches(targets, Drawing(**drawing), out) for essay in batch]

    def batches(
        self, targets: Sequence[Target], drawing: Drawing, out: str | Path | None = None
    ) -> Iterator[list[SimulatedEssay]]:
        """Each batch as it is done. `out` is always a whole table, and has them all when this ends or fails."""
        if drawing.best_of > 1 and self.verifier is None:
            raise UserError("--best-of needs a verifier, and this run was trained without swim.ProfileAlignment.")
        essays: list[SimulatedEssay] = []
        size = max(1, drawing.batch_size // drawing.best_of)
        saved = 0
        try:
            for start in range(0, len(targets), size):
                essays += self._write(targets[start : start + size], drawing)
                if out and len(essays) >= saved * SAVE_GROWTH:  # after every batch would take quadratic time
                    write_essays(out, essays, self.rubric)
                    saved = len(essays)
                yield essays[start:]
        finally:
            if out and len(essays) > saved:
                write_essays(out, essays, self.rubric)

    def _write(self, targets: Sequence[Target], drawing: Drawing) -> list[SimulatedEssay]:
        essays = [SimulatedEssay(target, "", {}) for target in targets]
        for attempt in range(ATTEMPTS if drawing.temperature else 1):
            open_rows = [row for row, essay in enumerate(essays) if not essay.text]
            for row, best in self._draw({row: targets[row] for row in open_rows}, drawing, attempt).items():
                essays[row] = best
            if all(essay.text for essay in essays):
                break
        return essays

    def _draw(self, targets: dict[int, Target], drawing: Drawing, attempt: int) -> dict[int, SimulatedEssay]:
        """The best usable draw for each target that has one."""
        new_tasks = {target.task: target.new_task for target in targets.values() if target.new_task}
        writer, verifier = self._for_new_tasks(new_tasks)
        requests = [
            Episode(str(row), target.task, "test", "", target.scores, turns=target.turns)
            for row, target in targets.items()
        ]
        seeds = [derive_seed(target.seed, attempt) for target in targets.values()]
        outputs = [rollout.output for rollout in writer.write(requests, seeds, drawing.best_of, drawing.temperature)]
        copied = {output.text for output in outputs if self.copies.is_copy(output.text)}
        usable = [output for output in outputs if output.text and (drawing.allow_copies or output.text not in copied)]
        scores = score_outputs(verifier, usable) if verifier else [{} for _ in usable]
        best: dict[int, tuple[tuple[float, bool], SimulatedEssay]] = {}
        for output, predicted in zip(usable, scores, strict=True):
            row = int(output.target.id)
            merit = par(predicted, output.target, self.rubric) if drawing.best_of > 1 else 0, output.finished
            if row not in best or merit > best[row][0]:
                essay = SimulatedEssay(targets[row], output.text, predicted, output.finished, output.text in copied)
                best[row] = merit, essay
        return {row: essay for row, (_, essay) in best.items()}

    def _for_new_tasks(self, tasks: dict[str, Task]) -> tuple[Writer, Scorer | None]:
        """A new assignment borrows a task's name, but must not be steered to that task's words or marked off topic."""
        if not tasks:
            return self.writer, self.verifier
        prompter = copy(self.writer.prompter)
        assert isinstance(prompter, EssayPrompter)
        prompter.guides = {name: guide for name, guide in prompter.guides.items() if name not in tasks}
        writer = replace(self.writer, prompter=prompter, rubric=replace(self.rubric, tasks=self.rubric.tasks | tasks))
        return writer, self.verifier and self.verifier.for_new_tasks(tasks)
