"""The knowledge model of a run's data: fitted on training answers, and asked about every record."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from random import Random
from typing import Literal

import numpy as np

from swim.core.episode import Episode
from swim.students.knowledge.episodes import Clock, Knowledge, choices_of, log_of, priors
from swim.students.knowledge.log import hashes
from swim.students.knowledge.model import PENALTIES, KnowledgeModel
from swim.students.knowledge.simulation import with_real_spread
from swim.students.selection import Selection

FOLD_SHARE = 0.2
FEWEST_FOR_FOLDS = 20
MOST_CHOICES = 50_000
"""Answers among options to learn from. Each option of each has a row of features in memory."""


class Forecast:
    """Every answer is history for its student's later ones, but only training answers are learnt from.

    Args:
        selection: Whose answers there are, and how they are split.
        records: The plain records with options that the language model meets. Each gets a prior.
    """

    def __init__(self, selection: Selection, records: Sequence[Episode]) -> None:
        self.selection, self.data, self.subject = selection, selection.data, selection.data.prompter
        histories = [history.records for history in selection.everyone.values()]
        self.kept = {record.id: record for record in records}
        self.steps = [self.kept.get(step.id) or self.data.offered(step) for history in histories for step in history]
        self.places = {step.id: place for place, step in enumerate(self.steps)}
        trainable = selection.training_ids()
        self.training = [s for s in self.steps if s.id in trainable and self._is_choice(s)]
        if len(self.training) > MOST_CHOICES and not self.subject.outcome_first:
            self.training = Random(self.data.split_seed).sample(self.training, MOST_CHOICES)

        self.log = log_of(self.subject, histories, self.data.timed).followed_by(self.data.further_log())
        self.train = self._mask(self.training)
        further = self.log[len(self.steps) :]
        self.train[len(self.steps) :] = further.answered & ~np.isin(further.problem, hashes(list(selection.unseen)))
        asked = list(({step.id: step for step in self.training} | self.kept).values())
        self.choices = choices_of(self.subject, len(self.log), [self.places[step.id] for step in asked], asked)

    @cached_property
    def knowledge(self) -> Knowledge:
        penalty = self._folds[0][1].penalty if self._folds else None
        model = KnowledgeModel.fit(self.log, self.train, choices=self.choices, penalties=[penalty] if penalty else None)
        if self.subject.outcome_first:
            model = with_real_spread(model, self.log[self.train])
        gaps = np.diff(self.log.time)[np.diff(self.log.student) == 0]
        return Knowledge(self.subject, Clock(self.data.timed, float(np.median(gaps)) if gaps.size else 1), model)

    @cached_property
    def priors(self) -> dict[str, tuple[float, ...]]:
        """By id. A model is too sure of what it was fitted on, so a training record's is from one that left it out."""
        found = self.priors_by(self.knowledge.model)
        for fold, model in self._folds:
            found |= self._priors(model, [record for record in self.kept.values() if fold[self.places[record.id]]])
        return found

    @cached_property
    def published(self) -> KnowledgeModel:
        """The best published logistic model, fitted in the same way."""
        penalty = self._fit(self._folds[0][0], PENALTIES, "published").penalty if self._folds else None
        return KnowledgeModel.fit(self.log, self.train, None, self.choices, "published", [penalty] if penalty else None)

    def priors_by(self, model: KnowledgeModel) -> dict[str, tuple[float, ...]]:
        return self._priors(model, list(self.kept.values()))

    def informed(self, records: Sequence[Episode]) -> list[Episode]:
        return [r if r.guided else replace(r, prior=self.priors.get(r.id, ())) for r in records]

    def swapped(self, records: Sequence[Episode]) -> list[Episode]:
        """Each with as much of another student's history as it has of its own; nothing if there is no other."""
        roster = self.selection.roster
        moved = [self._moved(record, other) for record in records if (other := roster.before(record.student))]
        return [replace(record, history=()) for record in self.knowledge.informed(moved)]

    def without_history(self, records: Sequence[Episode]) -> list[Episode]:
        data = self.data
        return self.knowledge.informed([replace(data.recalling(r, []), profile=data.profile([], r)) for r in records])

    def problems(self) -> dict[str, Episode]:
        """Those that were put to every student in the same way."""
        ways, steps = defaultdict(list), [step for step in self.steps if not step.history_only]
        for step in steps:
            ways[step.problem].append((step.key, sorted(step.choices)))
        same = {problem for problem, all_ in ways.items() if all(way == all_[0] for way in all_)}
        return {
            step.problem: step
            for step in steps
            if step.problem in same and step.key is not None and self.data.learns_from_all
        }

    def _moved(self, record: Episode, student: str) -> Episode:
        own, other = self.selection.histories[record.label], self.selection.history(student)
        place = self.places[record.id] - self.places[own.records[0].id]
        earlier = other.records[:place]
        time = earlier[-1].time + record.time - own.times[place - 1] if earlier else record.time
        moved = replace(self.data.recalling(record, earlier), history=tuple(earlier), time=time)
        return replace(moved, profile=other.profile(len(earlier), record))

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, KnowledgeModel]]:
        """Parts of the training answers that between them hold every record, each with a model of the rest."""
        if self.train.sum() < FEWEST_FOR_FOLDS:
            return []
        kept, rng = self._mask(list(self.kept.values())), np.random.default_rng(self.data.split_seed)
        rows = rng.permutation(np.flatnonzero(self.train))
        rows, size = rows[np.argsort(~kept[rows], kind="stable")], ceil(FOLD_SHARE * len(rows))
        folds: list[tuple[np.ndarray, KnowledgeModel]] = []
        for start in range(0, max(1, kept[rows].sum()), size):
            fold = np.isin(np.arange(len(self.log)), rows[start : start + size])
            folds.append((fold, self._fit(fold, [folds[0][1].penalty] if folds else PENALTIES)))
        return folds

    def _fit(
        self, fold: np.ndarray, penalties: Sequence[float], terms: Literal["full", "published"] = "full"
    ) -> KnowledgeModel:
        return KnowledgeModel.fit(self.log, self.train & ~fold, fold, self.choices, terms, penalties)

    def _priors(self, model: KnowledgeModel, records: list[Episode]) -> dict[str, tuple[float, ...]]:
        places = np.flatnonzero(self._mask(records))
        return dict(zip((self.steps[p].id for p in places), priors(model, self.log, places, self.choices), strict=True))

    def _mask(self, records: Sequence[Episode]) -> np.ndarray:
        return np.isin(np.arange(len(self.log)), [self.places[record.id] for record in records])

    def _is_choice(self, step: Episode) -> bool:
        """Whether the answer is one of the options, and only one."""
        if step.id not in self.kept and not self.data.learns_from_all:
            return False
        options = list(map(self.subject.normalise, self.subject.options(step)))
        return self.subject.outcome_first or options.count(self.subject.normalise(step.answer)) == 1
