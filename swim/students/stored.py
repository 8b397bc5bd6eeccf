"""What a run keeps of its students and their domain. Reading it loads no model."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim.core.errors import UserError, name_some
from swim.core.records import STUDENTS
from swim.core.runs import (
    ADAPTER_WEIGHTS,
    MANIFEST,
    Manifest,
    find_model_dir,
    private_twin,
    read_json,
    reading,
    require_model_dir,
    write_json,
)
from swim.students.prompts import StudentPrompter
from swim.students.pseudonyms import are_keyed, pseudonym, require_own_secret
from swim.students.records import Record, as_choices

STUDENT_FILE = "student.json"
PROMPTERS = {
    "students": "swim.students.prompts:StudentPrompter",
    "messages": "swim.students.messages:MessagesPrompter",
    "chess": "swim.domains.chess.prompts:ChessPrompter",
    "l2": "swim.domains.l2.prompts:L2Prompter",
    "math": "swim.domains.math.prompts:MathPrompter",
}
"""A run names one of these kinds, and never a class to import."""

WITHOUT_PROFILE = (
    "This run has no private/ folder, which holds the students' profiles. They answer without them, "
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


@dataclass(frozen=True)
class StoredStudent:
    """The profile and the details that a student's simulator is used with. Details are never public."""

    profile: str
    details: dict[str, Any]
    label: str
    profile_is_public: bool

    def write(self, model_dir: Path, student: str) -> None:
        whole = {"label": self.label, "profile": self.profile, "details": self.details}
        public = whole | {"profile": self.profile if self.profile_is_public else "", "details": {}}
        if withheld := public != whole:
            write_json(private_twin(model_dir) / STUDENTS / student / STUDENT_FILE, whole)
        write_json(model_dir / STUDENTS / student / STUDENT_FILE, public | {"withheld": withheld})


def _read_student(model_dir: Path, student: str) -> dict[str, Any]:
    private = private_twin(model_dir) / STUDENTS / student / STUDENT_FILE
    with reading(file := private if private.exists() else model_dir / STUDENTS / student / STUDENT_FILE):
        stored = read_json(file)
        return {"label": student, **stored, "profile": stored["profile"], "details": stored["details"]}


def holds_students(run: str | Path) -> bool:
    with suppress(OSError):  # any argument of the command may be asked about, and some are too long for a path
        return (model_dir := find_model_dir(run)) is not None and (model_dir / STUDENTS).is_dir()
    return False


@dataclass(frozen=True)
class StoredRoster:
    model_dir: Path
    manifest: Manifest
    prompter: StudentPrompter
    students: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, run: str | Path, prompter_class: type[StudentPrompter] | None = None) -> StoredRoster:
        model_dir = require_model_dir(run)
        if not holds_students(model_dir):
            raise UserError(f"{run} does not simulate students. Name a run of a pooled or a students recipe.")
        manifest = Manifest.read(model_dir)
        with reading(model_dir / MANIFEST):
            options = dict(manifest.settings["prompt"])
            kind = options.pop("kind")
            if not prompter_class and kind not in PROMPTERS:
                own = kind.rpartition(":")[2]
                raise UserError(f"{run} was trained with your own prompter, {own}. Name it with --prompter-class.")
            found = prompter_class or resolve_name(PROMPTERS[kind])
            if found.kind != kind and not (manifest.format_version == 1 and found.kind.startswith(f"{kind}:")):
                raise UserError(f"{run} was not trained with the prompter {found.__name__}, but with {kind}.")
            prompter = found(**options)
        names = (file.parent.name for file in (model_dir / STUDENTS).glob(f"[!.]*/{STUDENT_FILE}"))
        students = {name: _read_student(model_dir, name) for name in names}
        return cls(model_dir, manifest, prompter, dict(sorted(students.items(), key=lambda pair: pair[1]["label"])))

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
        return folder if (folder / ADAPTER_WEIGHTS).is_file() else self.model_dir

    def record(self, question: Question) -> Record:
        if not question.problem.strip():
            raise UserError("The problem is empty.")
        if (question.guidance is None) != (question.wrong_answer is None):
            raise UserError("Guidance responds to a wrong answer: give both, or neither.")
        student = "" if question.student is None else self.find(question.student)
        known = self.students.get(student, {"profile": "", "details": {}})
        if known.get("withheld") and question.profile is None:
            warnings.warn(WITHOUT_PROFILE, stacklevel=1)
        record = Record(
            student=student,
            time=0,
            problem=question.problem.strip(),
            answer=question.wrong_answer or "",
            choices=as_choices(question.choices),
            details=known["details"],
            profile=known["profile"] if question.profile is None else question.profile,
            target=None if question.guidance is None else "",
            guidance=question.guidance or "",
        )
        return self.prompter.pose(record)
