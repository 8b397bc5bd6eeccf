"""What a run keeps of its students and their domain. Reading it loads no model."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim.core.errors import UserError, name_some
from swim.core.records import STUDENTS
from swim.core.runs import ADAPTER_WEIGHTS, Manifest, find_model_dir, read_json, require_model_dir, write_json
from swim.domains.students.prompts import StudentPrompter
from swim.domains.students.records import Record
from swim.domains.students.roster import pseudonym

STUDENT_FILE = "student.json"
PROMPTERS = {
    "students": "swim.domains.students.prompts:StudentPrompter",
    "messages": "swim.domains.students.messages:MessagesPrompter",
    "chess": "swim.domains.chess.prompts:ChessPrompter",
    "l2": "swim.domains.l2.prompts:L2Prompter",
    "math": "swim.domains.math.prompts:MathPrompter",
}
"""A run names one of these kinds, and never a class to import."""


@dataclass(frozen=True)
class Question:
    """A problem for a student, or with `student` None for the pooled simulator.

    With a `wrong_answer` and `guidance`, the revised answer is asked for. `profile` replaces the student's latest.
    """

    problem: str
    student: str | None = None
    wrong_answer: str | None = None
    guidance: str | None = None
    choices: tuple[str, ...] = ()
    profile: str | None = None


def write_student(model_dir: Path, student: str, profile: str, details: dict[str, Any]) -> None:
    write_json(model_dir / STUDENTS / student / STUDENT_FILE, {"profile": profile, "details": details})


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
        try:
            options = dict(manifest.settings["prompt"])
            kind = options.pop("kind")
            if not prompter_class and kind not in PROMPTERS:
                raise UserError(f"{run} was trained with a prompter of your own. Name its class with --prompter-class.")
            prompter = (prompter_class or resolve_name(PROMPTERS[kind]))(**options)
            files = sorted((model_dir / STUDENTS).glob(f"[!.]*/{STUDENT_FILE}"))
            stored = {file.parent.name: read_json(file) for file in files}
            students = {name: {"profile": s["profile"], "details": s["details"]} for name, s in stored.items()}
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{model_dir} is damaged ({error!r}). Restore it from a copy, or train it again."
            ) from error
        return cls(model_dir, manifest, prompter, students)

    def find(self, name: str) -> str:
        """The pseudonym, given that or the student's own name."""
        if (student := name if name in self.students else pseudonym(name)) not in self.students:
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
        record = Record(
            student=student,
            time=0,
            problem=question.problem.strip(),
            answer=question.wrong_answer or "",
            choices=tuple(question.choices),
            details=known["details"],
            profile=known["profile"] if question.profile is None else question.profile,
            target=None if question.guidance is None else "",
            guidance=question.guidance or "",
        )
        return self.prompter.pose(record)
