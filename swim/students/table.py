"""Any domain, from a plain table of who answered what."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.records import Attempts
from swim.students.columns import NAMES, Columns, refuse_unknown_fields
from swim.students.data import StudentDataModule

REQUIRED = ("student", "problem", "answer")
OWN_MODE = "given"


class StudentTableDataModule(StudentDataModule):
    """A row for each answer: `student`, `problem` and `answer`, and if you have them `time`, `key`, `choices` (with |
    between them), `guidance` and its `mode`. A wrong answer is guided by the table's guidance, or else by templates.

    Args:
        columns: Your name for any of those columns, such as {student: Pupil}.
    """

    def __init__(self, columns: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.columns = columns or {}
        refuse_unknown_fields(self.columns, list(NAMES))

    @cached_property
    def table(self) -> Columns:
        if not self.path:
            raise UserError("Give --data.path: a table with the columns student, problem and answer.")
        return Columns(self.path, NAMES, REQUIRED, self.columns)

    def attempts(self) -> Attempts:
        records = []
        for row, time, cells in self.table.rows(REQUIRED):
            listed = (choice.strip() for choice in cells.get("choices", "").split("|"))
            choices = {self.prompter.normalise(choice): choice for choice in listed if choice}
            answer, key = cells["answer"], cells.get("key") or None
            if choices:
                if any(given and self.prompter.normalise(given) not in choices for given in (answer, key)):
                    self.table.leave_out(row, "the answer or the key is not among the choices")
                    continue
                answer, key = choices[self.prompter.normalise(answer)], key and choices[self.prompter.normalise(key)]
            advice = (
                {"guidance": cells["guidance"], "mode": cells.get("mode") or OWN_MODE} if cells.get("guidance") else {}
            )
            fields = {"text": answer, "key": key, "choices": tuple(choices.values()), "details": advice}
            records.append(Episode(student=cells["student"], time=time, problem=cells["problem"], **fields))  # type: ignore[arg-type]
        return Attempts(records, self.table.left_out, self.table.notes())

    def profile(self, earlier: Sequence[Episode], upcoming: Episode | None) -> str:
        return self.prompter.profile(earlier)

    def corrections(self, records: Sequence[Episode]) -> list[Episode]:
        drafts = super().corrections(records)
        if "guidance" not in self.table.places:
            return drafts
        return [draft.advised(**draft.details) for draft in drafts if draft.details]
