"""What a run keeps of its students and their domain. Reading it loads no model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from swim.core.episode import Episode, as_choices
from swim.core.errors import Remark, UserError, name_some
from swim.core.records import STUDENTS
from swim.core.runs import (
    ADAPTER_WEIGHTS,
    Manifest,
    private_twin,
    read_json,
    reading,
    write_json,
)
from swim.core.stored import generator_dir, stored_prompter
from swim.core.subject import Subject
from swim.students.pseudonyms import are_keyed, pseudonym, require_own_secret

STUDENT_FILE = "student.json"
PROBLEMS_FILE = "problems.json"
WITHOUT_PROFILE = (
    "This run has no private/ folder, which holds the students' profiles and histories. They answer without them, "
    "and so less like themselves than the run's figures say."
)


@dataclass(frozen=True)
class Question:
    """A problem for a student, or with `student` None for the pooled simulator.

    With a `wrong_answer` and `guidance`, the revised answer is asked for. `profile` replaces the student's latest.
    """

    problem: str
    student: str | None = None
    wrong_answer: str | None = None
    guidance: str | None = None
    choices: Sequence[str] = ()
    profile: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class StoredStudent:
    """The profile and the details that a student's simulator is used with. Details are never public.

    Nor is the `history`, which ends just before the time 0. A profile that `keeps_track` is the subject's own, and so
    can be renewed as the history grows.
    """

    profile: str
    details: dict[str, Any]
    label: str
    profile_is_public: bool
    history: Sequence[Episode] = ()
    keeps_track: bool = False

    def write(self, model_dir: Path, student: str, subject: Subject) -> None:
        whole = {"label": self.label, "profile": self.profile, "details": self.details, "keeps_track": self.keeps_track}
        whole["history"] = [_fields(step, subject, "time", "text", "history_only") for step in self.history]
        public = whole | {"profile": self.profile if self.profile_is_public else "", "details": {}, "history": []}
        if withheld := public != whole:
            write_json(private_twin(model_dir) / STUDENTS / student / STUDENT_FILE, whole)
        write_json(model_dir / STUDENTS / student / STUDENT_FILE, public | {"withheld": withheld})


def write_problems(model_dir: Path, problems: Iterable[Episode], subject: Subject) -> None:
    """In private, since choices may be students' words."""
    if rows := {problem.problem: _fields(problem, subject, "choices") for problem in problems}:
        write_json(private_twin(model_dir) / PROBLEMS_FILE, rows)


def _fields(episode: Episode, subject: Subject, *more: str) -> dict[str, Any]:
    details = {name: value for name, value in episode.details.items() if name in subject.problem_details}
    return episode.pick("problem", "key", *more) | {"details": details}


def _read_student(model_dir: Path, student: str) -> dict[str, Any]:
    private = private_twin(model_dir) / STUDENTS / student / STUDENT_FILE
    with reading(file := private if private.exists() else model_dir / STUDENTS / student / STUDENT_FILE):
        stored = read_json(file)
        history = tuple(Episode(**step) for step in stored.get("history", ()))
        return {
            "label": student,
            **stored,
            "profile": stored["profile"],
            "details": stored["details"],
            "history": history,
        }


@dataclass(frozen=True)
class StoredRoster:
    model_dir: Path
    prompter: Subject
    students: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, run: str | Path, prompter_class: type[Subject] | None = None) -> StoredRoster:
        model_dir = generator_dir(run, "students")
        return cls.of(model_dir, stored_prompter(model_dir, prompter_class))

    @classmethod
    def of(cls, model_dir: Path, prompter: Subject) -> StoredRoster:
        names = (file.parent.name for file in (model_dir / STUDENTS).glob(f"[!.]*/{STUDENT_FILE}"))
        students = {name: _read_student(model_dir, name) for name in names}
        return cls(model_dir, prompter, dict(sorted(students.items(), key=lambda pair: pair[1]["label"])))

    @cached_property
    def problems(self) -> dict[str, Episode]:
        """Those of the logs, by their text, with their keys and choices."""
        with reading(file := private_twin(self.model_dir) / PROBLEMS_FILE):
            return {text: Episode(**fields) for text, fields in read_json(file).items()} if file.exists() else {}

    @cached_property
    def personal(self) -> bool:
        """False if the students' own adapters did no better than the pooled one on validation records."""
        return Manifest.read(self.model_dir).settings.get("personal", True)

    def find(self, name: str) -> str:
        """The pseudonym, given that or the student's own name."""
        if (
            student := name if name in self.students else pseudonym(name, are_keyed(self.students))
        ) not in self.students:
            require_own_secret(self.students, self.model_dir, f"give one of {name_some(self.students)}")
            raise UserError(
                f"This run has no student {name!r}. Give a name from the data, or one of {name_some(self.students)}."
            )
        return student

    def adapter(self, student: str) -> Path:
        """The student's own, or the pooled one in a run that has no others."""
        folder = self.model_dir / STUDENTS / student
        return folder if self.personal and (folder / ADAPTER_WEIGHTS).is_file() else self.model_dir

    def known(self, student: str, warn: bool = True) -> dict[str, Any]:
        """The student's latest profile and details."""
        known = self.students.get(student, {"profile": "", "details": {}, "history": ()})
        if known.get("withheld") and warn:
            warnings.warn(WITHOUT_PROFILE, Remark, stacklevel=1)
        return known

    def record(self, question: Question, history: Sequence[Episode] = ()) -> Episode:
        """`history` is what the student has done since the logs end."""
        if not question.problem.strip():
            raise UserError("The problem is empty.")
        if (question.guidance is None) != (question.wrong_answer is None):
            raise UserError("Guidance responds to a wrong answer: give both, or neither.")
        student = "" if question.student is None else self.find(question.student)
        known = self.known(student, warn=question.profile is None)
        logged, past = self.problems.get(question.problem.strip(), Episode()), (*known["history"], *history)
        tracked = history and known.get("keeps_track", all(s.get("keeps_track") for s in self.students.values()))
        profile = self.prompter.profile(past) if tracked and not known.get("withheld") else known["profile"]
        record = Episode(
            student=student,
            time=0,
            problem=question.problem.strip(),
            text=question.wrong_answer or "",
            choices=as_choices(question.choices) or logged.choices,
            details=known["details"] | logged.details,
            profile=profile if question.profile is None else question.profile,
            key=logged.key if question.key is None else question.key,
            history=past,
        )
        posed = self.prompter.pose(
            record if question.guidance is None else record.corrected("").advised(question.guidance)
        )
        return replace(posed, history=tuple(history))
