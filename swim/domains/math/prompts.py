"""How a problem is put to a simulated student."""

from typing import Any, Literal

from swim.core.records import Example
from swim.domains.math import answers
from swim.students.prompts import StudentPrompter
from swim.students.records import Record


class MathPrompter(StudentPrompter):
    """Many students meet each problem, so the problem comes first by default."""

    kind = "math"
    role = "Answer as this math student would."

    def __init__(self, order: Literal["profile_first", "problem_first"] = "problem_first", **kwargs: Any) -> None:
        super().__init__(order, **kwargs)

    def normalise(self, text: str) -> str:
        return answers.normalise(text)

    def measures_likelihood(self, target: Example) -> bool:
        """A rare answer is not among the choices, and has no likelihood that compares with theirs."""
        assert isinstance(target, Record)
        return super().measures_likelihood(target) and target.answer in target.choices

    def states_target(self, record: Record) -> bool:
        """A number counts in any spelling: 0.5, .50, 1/2 and 50% are one answer."""
        wanted = answers.value(record.expected)
        return super().states_target(record) if wanted is None else wanted in answers.values_in(record.guidance)
