"""The real essays behind a run, found through its configuration and checked against its fingerprint."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import swim
from swim.core.episode import Episode, Split
from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.rubric import Rubric
from swim.core.runs import Manifest, find_model_dir
from swim.domains.essays.data import EssayDataModule
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun


@dataclass(eq=False)
class Fold:
    """One split of one corpus. If its essays could not be read, `problem` says why.

    `corpus` is the same for all splits of the same essays.
    """

    rubric: Rubric
    corpus: str
    examples: list[Episode] = field(default_factory=list, repr=False)
    problem: str = ""

    @classmethod
    def of(cls, rubric: Rubric, examples: list[Episode]) -> Fold:
        content = sorted(digest(e.id, e.task, e.text, e.scores) for e in examples)
        return cls(rubric, digest(rubric.to_dict(), content), examples)

    @cached_property
    def by_id(self) -> dict[str, Episode]:
        return {example.id: example for example in self.examples}

    def split(self, name: Split) -> list[Episode]:
        return [example for example in self.examples if example.split == name]

    def only(self, tasks: Collection[str]) -> Fold:
        return Fold.of(_only(self.rubric, tasks), [example for example in self.examples if example.task in tasks])


def _only(rubric: Rubric, tasks: Collection[str]) -> Rubric:
    return replace(rubric, tasks={name: task for name, task in rubric.tasks.items() if name in tasks})


def builtin_data_class(config: dict[str, Any]) -> type[EssayDataModule] | None:
    package, _, name = str(config.get("data", {}).get("class_path")).partition(".")
    found = getattr(swim, name) if package == "swim" and name in dir(swim) else None
    return found if isinstance(found, type) and issubclass(found, EssayDataModule) else None


class Folds:
    """Reads each fold once, however many runs share it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.read: dict[str | None, Fold] = {}
        self.missing: dict[str | None, Fold] = {}
        self.narrowed = cache(Fold.only)
        self.splits: dict[str, str | None] = {}
        self.problems: dict[str | None, str] = {}

    def find(self, config: dict[str, Any], fingerprint: str | None) -> None:
        if fingerprint not in self.read:
            try:
                self.read[fingerprint] = self._read(config, fingerprint)
            except UserError as error:
                self.problems[fingerprint] = str(error)

    def of(self, run: StoredRun) -> Fold:
        """Call `find` for every run first: one of them may know where the data of another has gone."""
        if run.fingerprint in self.read:
            return self.read[run.fingerprint]
        if run.fingerprint not in self.missing:
            rubric = _stored_rubric(run)
            # Unread data is known by its place, unless two runs split it alike and still got different essays.
            place = digest(rubric.to_dict(), run.settings.get("data.path"))
            split = digest(place, run.settings.get("data.fold"), run.settings.get("data.split_seed"))
            corpus = place if self.splits.setdefault(split, run.fingerprint) == run.fingerprint else run.fingerprint
            self.missing[run.fingerprint] = Fold(rubric, str(corpus), problem=self.problems[run.fingerprint])
        return self.missing[run.fingerprint]

    def _read(self, config: dict[str, Any], fingerprint: str | None) -> Fold:
        data_class = builtin_data_class(config) or self.request.data_class
        if data_class is None:
            raise UserError("They are read by a class that is not built in. Name it with --data-class.")
        # The prompt has no bearing on the essays, and may name a class.
        stored = {k: v for k, v in config["data"].get("init_args", {}).items() if k != "prompt"}
        beside_data = {k: v for k, v in stored.items() if not (isinstance(v, str) and Path(v).is_absolute())}
        moved = [options | {"path": path} for path in self.request.data for options in (stored, beside_data)]
        problem = "They may have moved: give their place with --data."
        for options in [*moved, stored]:
            try:
                data = data_class(**options)
                if data.fingerprint == fingerprint:
                    return Fold.of(data.rubric, data.corpus.examples)
                problem = "The essays, scores or rubric have changed since the run. Give the originals with --data."
            except (UserError, OSError, TypeError):
                continue
        raise UserError(problem)


def _stored_rubric(run: StoredRun) -> Rubric:
    if run.manifest:
        return run.manifest.rubric
    if model_dir := find_model_dir(run.settings.get("model.evaluator.verifier", run.path)):
        return _only(Manifest.read(model_dir).rubric, {row["task"] for row in run.rows})
    raise UserError(f"{run.path} has no model, so its rubric must come from its data. Give that with --data.")
