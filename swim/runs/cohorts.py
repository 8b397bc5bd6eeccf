"""Who comes to a trial, with which problems, and which words in it may be a real student's."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import swim
from swim.core.data import SwimDataModule
from swim.core.episode import Episode, Turn, as_choices
from swim.core.errors import Remark, UserError
from swim.core.hashing import example_hash
from swim.core.records import describe_left_out
from swim.core.runs import Manifest, Run
from swim.core.subject import Subject
from swim.runs.reopening import stored_config
from swim.students.columns import NAMES, Columns
from swim.students.data import WORDLESS
from swim.text.overlap import TextIndex, phrases, tokens

FIELDS = ("problem", "key", "choices", "student", "answer")
OWN_PROBLEMS = "Give a table with the columns problem and key as --problems."


@dataclass
class Cohort:
    """The students of a simulator. One that no run holds, such as a programmed student, has no `model_dir`."""

    simulator: Any
    model_dir: Path | None

    @property
    def family(self) -> str:
        return getattr(self.simulator, "family", "")

    @cached_property
    def subject(self) -> Subject:
        return getattr(self.simulator, "subject", None) or Subject()

    def problems(self, given: str | Path | Sequence[Episode] | None, count: int, seed: int) -> list[Episode]:
        if given is not None and not isinstance(given, str | Path):
            needs_key = type(self.subject).grade is Subject.grade
            if not all(isinstance(e, Episode) and not (needs_key and e.key is None) for e in given):
                raise UserError("Each problem must be a swim.Episode, with the `key` that its answers are graded by.")
            return list(given)
        if self.family == "essays":
            return self._assignments(given, count, seed)
        if self.family != "students":
            raise UserError("A student that no run holds needs `problems`: a list of swim.Episode, each with its key.")
        return self._from_table(Path(given)) if given else self._held_out()

    def quotes(self, text: str) -> bool:
        """Whether the text is known to hold words that a real student wrote."""
        if self.data is None or self.is_synthetic or WORDLESS.fullmatch(text):
            return False
        if self.family == "essays":
            return bool(self.data.quotations.found_in(text))
        own_words, index = self._written_by_one
        return self.subject.normalise(text) in own_words or bool(index.has_phrases(phrases(tokens(text))).any())

    def is_public(self, text: str) -> bool:
        """Whether it is known to hold none, by the rules for any run's predictions."""
        if not self.family or WORDLESS.fullmatch(text) or self.is_synthetic:
            return True
        return self.family == "essays" and self.data is not None and not self.quotes(text)

    @cached_property
    def is_synthetic(self) -> bool:
        """Without a path, swim's own DataModules read a bundled sample."""
        return self._data_class is not None and not self._data_settings.get("init_args", {}).get("path")

    @cached_property
    def data(self) -> Any:
        """The run's DataModule, if it can be read again."""
        try:
            return self._reopened
        except UserError:
            return None

    @cached_property
    def _data_settings(self) -> dict[str, Any]:
        run = self.model_dir and Run(self.model_dir.parent)
        return stored_config(run)["data"] if run and run.config.exists() else {}

    @cached_property
    def _data_class(self) -> type[SwimDataModule] | None:
        package, _, name = str(self._data_settings.get("class_path")).partition(".")
        found = getattr(swim, name) if package == "swim" and name in dir(swim) else None
        return found if isinstance(found, type) and issubclass(found, SwimDataModule) else None

    @cached_property
    def _reopened(self) -> Any:
        """Nested options are left out, since they name classes, programs and endpoints."""
        if self._data_class is None:
            raise UserError(f"This run's data was not read by one of swim's own classes. {OWN_PROBLEMS}")
        stored = self._data_settings.get("init_args", {})
        options = {name: value for name, value in stored.items() if name == "columns" or not isinstance(value, dict)}
        if self.family == "students":
            options["subject" if self._data_class is swim.SubjectDataModule else "prompt"] = self.subject
        try:
            (data := self._data_class(**options)).corpus  # noqa: B018
        except (UserError, OSError, TypeError) as error:
            raise UserError(f"This run's data cannot be read again: {error}\n{OWN_PROBLEMS}") from error
        return data

    @cached_property
    def _written_by_one(self) -> tuple[set[str], TextIndex]:
        """The answers that a single student gave, and that no problem offers."""
        normalise, authors = self.subject.normalise, defaultdict(set)
        records = self.data.records() if self._data_class is swim.MessagesDataModule else self.data.found.records
        for record in records:
            authors[normalise(record.answer)].add(record.student)
        offered = {normalise(answer) for record in records for answer in (record.key or "", *record.choices)}
        own_words = {answer for answer, students in authors.items() if len(students) == 1} - offered
        return own_words, TextIndex(own_words)

    def _held_out(self) -> list[Episode]:
        """Each student, as at the end of their logs, with the problems that they met in validation and the test."""
        assert self.model_dir
        data, roster = self._reopened, self.simulator.roster.students
        by_label = {known["label"]: student for student, known in roster.items()}  # the same under any secret
        records = [
            replace(record, student=student)
            for record in data.records()
            if record.split != "train"
            and (student := record.student if record.student in roster else by_label.get(record.label))
        ]
        trained = set(Manifest.read(self.model_dir).training_hashes)
        records = [record for record in records if example_hash(record) not in trained]
        if data.held_out_problems:  # a simulator may know the key of any other
            seen = {record.problem for record in data.records("train")}
            records = [record for record in records if record.problem not in seen]
        if excerpts := [r for r in records if r.request and not self.subject.options(r)]:  # mistakes in free writing
            return [replace(r, text="", key=r.text, turns=r.turns[:1], mode="") for r in excerpts]
        keyed = {(r.student, r.problem): r for r in records if not r.guided and r.key is not None}
        problems = [self.simulator.episode(r.problem, r.student, r.choices, r.key) for r in keyed.values()]
        if not problems:
            raise UserError(f"None of this run's held-out problems has a right answer to grade by. {OWN_PROBLEMS}")
        return problems

    def _from_table(self, path: Path) -> list[Episode]:
        table = Columns(path, {name: NAMES[name] for name in FIELDS}, [])
        for field in FIELDS[:2]:
            if field not in table.places:
                table.table.require(field, OWN_PROBLEMS)
        problems = [
            self._posed(cells, student)
            for _, _, cells in table.rows(FIELDS[:2])
            for student in ([cells["student"]] if cells.get("student") else self.simulator.students)
        ]
        if table.left_out:
            warnings.warn(describe_left_out(table.left_out), Remark, stacklevel=1)
        return problems

    def _posed(self, cells: dict[str, str], student: str) -> Episode:
        episode = self.simulator.episode(cells["problem"], student, as_choices(cells.get("choices", "")), cells["key"])
        key, options = self.subject.answer_in(episode, cells["key"]), self.subject.options(episode)
        if options and not any(self.subject.grade(episode, o) >= 1 for o in sorted(options, key=key.__ne__)):
            raise UserError(f"The key of {cells['problem']!r} is not among its choices, so nobody could get it right.")
        episode = replace(episode, key=key)
        if not cells.get("answer"):
            return episode
        mistake = self.subject.pose(episode.then(Turn("student", cells["answer"]), Turn("tutor", "")))
        return replace(episode, turns=mistake.turns[:1], request=mistake.request)

    def _assignments(self, profiles: str | Path | None, count: int, seed: int) -> list[Episode]:
        """The writers in a table of profiles, or so many with the scores of training essays."""
        episodes = []
        for target in self.simulator.planner.plan(profiles=profiles, n=1 if profiles else count, seed=seed):
            episode = self.simulator.episode(target.scores, target.task)
            passage = self.simulator.rubric.tasks[target.task].passage
            episodes.append(replace(episode, problem=f"{passage}\n\n{episode.problem}".strip()))
        return episodes
