"""Decide which essays to simulate: a task and a whole score profile for each. No model is loaded for this."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

from swim.core.episode import Turn
from swim.core.errors import Remark, UserError, name_some
from swim.core.hashing import derive_seed
from swim.core.rubric import Rubric, Scores, Task
from swim.core.runs import Manifest
from swim.core.spelling import clean_text
from swim.core.stored import generator_dir
from swim.domains.essays.naming import Profile, find_task, lending_task, only_task, parse_profile, row_tasks
from swim.domains.essays.profiles import ProfileBook
from swim.tables.cells import is_filled
from swim.tables.reading import read_table

MAX_ESSAYS = 20_000


@dataclass(frozen=True)
class Target:
    """One essay to write.

    Attributes:
        task: The run's task, whose scales, real profiles and verifier apply.
        scores: The whole profile.
        seed: Decides the essay.
        filled: The traits that were not asked for, and come from a real essay.
        real_essays: How many training essays on the task had the scores that were asked for.
        source: The id, or else the row, of the profile in the user's table.
        new_task: An assignment to write on in place of the task's own.
        turns: Earlier drafts, and a tutor's feedback on them.
    """

    task: str
    scores: Scores
    seed: int
    filled: tuple[str, ...]
    real_essays: int
    source: str = ""
    new_task: Task | None = None
    turns: tuple[Turn, ...] = ()


Wish = tuple[str, Scores, str]
"""A task, the scores asked for, and where they were asked."""


class Planner:
    def __init__(self, rubric: Rubric, book: ProfileBook) -> None:
        self.rubric = rubric
        self.book = book
        self._nearest = cache(self._find_nearest)

    @classmethod
    def load(cls, run: str | Path) -> Planner:
        model_dir = generator_dir(run, "essays")
        return cls(Manifest.read(model_dir).rubric, ProfileBook.load(model_dir))

    def plan(
        self,
        profile: Profile | None = None,
        profiles: str | Path | None = None,
        task: str | int | None = None,
        n: int = 1,
        seed: int = 0,
        task_text: str | None = None,
        passage: str | None = None,
    ) -> list[Target]:
        """`n` targets for `profile` or for each row of the table `profiles`; given neither, a cohort of `n`."""
        if not 1 <= n <= MAX_ESSAYS:
            raise UserError(f"-n must be from 1 to {MAX_ESSAYS:,}, not {n}.")
        if profile is not None and profiles is not None:
            raise UserError("Give --profile or --profiles, not both.")
        name = None if task is None else find_task(self.rubric, task)
        new_task = None
        if task_text is not None or passage is not None:
            if not clean_text(task_text or ""):
                raise UserError("Give the new assignment as --task-text.")
            name = name or lending_task(self.rubric)
            new_task = Task(clean_text(task_text or ""), self.rubric.tasks[name].traits, clean_text(passage or ""))
        if profiles is not None:
            wishes = self._from_table(profiles, name, n)
        elif profile is not None:
            name = name or only_task(self.rubric)
            wishes = [(name, parse_profile(profile, self.rubric, name), "")] * n
        else:
            wishes = self._cohort(name, n, seed)
        targets = (self._complete(*wish, derive_seed(seed, number)) for number, wish in enumerate(wishes))
        return [replace(target, new_task=new_task) for target in targets]

    def _cohort(self, task: str | None, n: int, seed: int) -> list[Wish]:
        real = [(t, e.scores, "") for t, entries in self.book.tasks.items() if task in (None, t) for e in entries]
        if not real:
            raise UserError(f"Task {task} had no training essays to draw a cohort from. Give a --profile.")
        return Random(derive_seed(seed, "cohort")).choices(real, k=n)

    def _from_table(self, path: str | Path, task: str | None, n: int) -> list[Wish]:
        table = read_table(path, expect=[*self.rubric.traits, "task", "id"])
        if len(table.rows) * n > MAX_ESSAYS:
            raise UserError(
                f"{path} and -n ask for {len(table.rows) * n:,} essays; the limit is {MAX_ESSAYS:,} a file."
            )
        columns = {trait: found for trait in self.rubric.traits if (found := table.find(trait)) is not None}
        if not columns:
            raise UserError(f"{path} has no column named after a trait. Name them {name_some(self.rubric.traits, 20)}.")
        task_column, id_column = None if task else table.find("task"), table.find("id")
        used = {*columns.values(), task_column, id_column}
        if unused := [repr(column[:40]) for i, column in enumerate(table.columns) if i not in used]:
            warnings.warn(f"{path}: these columns are not used: {name_some(unused)}.", Remark, stacklevel=3)
        if task_column is None:
            tasks = [task or only_task(self.rubric)] * len(table.rows)
        else:
            tasks = row_tasks(self.rubric, table, table.rows, task_column)
        wishes = []
        for row, name in zip(table.rows, tasks, strict=True):
            scales, scores = self.rubric.tasks[name].traits, {}
            for trait, column in columns.items():
                if trait in scales and (score := table.score(row, column, scales[trait])) is not None:
                    scores[trait] = score
                elif trait not in scales and is_filled(row.cells[column]):
                    raise UserError(f"{table.where(row, column)}: task {name} has no such trait. Empty the cell.")
            wishes += [(name, scores, f"row {row.number}" if id_column is None else row.cells[id_column])] * n
        return wishes

    def _find_nearest(self, task: str, scores: tuple[tuple[str, float], ...], having: str | None) -> list[Scores]:
        """Of the real profiles `having` a trait, those that tie for closest on the traits that `scores` names."""
        scales = self.rubric.tasks[task].traits

        def distance(other: Scores) -> float:
            return round(sum(abs(other[t] - s) / scales[t].span if t in other else 1 for t, s in scores), 6)

        real = [entry.scores for entry in self.book.tasks.get(task, []) if having is None or having in entry.scores]
        distances = list(map(distance, real))
        least = min(distances, default=0)
        return [other for other, gap in zip(real, distances, strict=True) if gap == least]

    def _complete(self, task: str, asked: Scores, source: str, seed: int) -> Target:
        """Open traits come together from one of the closest real essays, and from more only if it has blanks."""
        rng, traits, scores = Random(derive_seed(seed, "fill")), self.rubric.tasks[task].traits, asked
        for trait in traits:
            if trait not in scores and (nearest := self._nearest(task, tuple(scores.items()), trait)):
                scores = rng.choice(nearest) | scores
        real = sum(asked.items() <= other.items() for other in self._nearest(task, tuple(asked.items()), None))
        filled = tuple(trait for trait in traits if trait in scores and trait not in asked)
        return Target(task, {trait: scores[trait] for trait in traits if trait in scores}, seed, filled, real, source)
