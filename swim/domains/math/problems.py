"""Problems and responses, as both readers give them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from swim.core.records import LeftOut
from swim.domains.math.marking import is_equivalent


@dataclass(frozen=True)
class Problem:
    """`keys` are the accepted answers, normalised. `repaired` says that a date was turned back into a fraction.

    An `exact` problem takes no other form of its keys.
    """

    text: str
    keys: tuple[str, ...]
    skill: str = ""
    repaired: bool = False
    exact: bool = False

    def accepts(self, answer: str) -> bool:
        return answer in self.keys or (not self.exact and any(is_equivalent(answer, k, self.text) for k in self.keys))


class Response(NamedTuple):
    """`answer` is normalised. `correct` is the data's own verdict, where it has one that can be trusted."""

    student: str
    time: float
    problem_id: str
    answer: str
    correct: bool | None = None


@dataclass(frozen=True)
class Log:
    problems: dict[str, Problem]
    responses: list[Response]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def counts(self) -> dict[str, Counter[str]]:
        """For each problem that was answered, how many students gave each answer."""
        counts = defaultdict[str, Counter[str]](Counter)
        for _, problem_id, answer in {(r.student, r.problem_id, r.answer) for r in self.responses}:
            counts[problem_id][answer] += 1
        return dict(counts)

    def is_right(self, problem_id: str, answer: str) -> bool:
        """A key always is. For any other answer, the data's own verdicts come first."""
        problem, votes = self.problems[problem_id], self._votes[problem_id, answer]
        return answer in problem.keys or (votes > 0 if votes else problem.accepts(answer))

    @cached_property
    def _votes(self) -> Counter[tuple[str, str]]:
        votes = Counter[tuple[str, str]]()
        for response in self.responses:
            if response.correct is not None:
                votes[response.problem_id, response.answer] += 1 if response.correct else -1
        return votes
