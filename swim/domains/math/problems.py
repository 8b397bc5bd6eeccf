"""Problems and responses, as both readers give them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from swim.core.records import LeftOut


@dataclass(frozen=True)
class Problem:
    """`keys` are the accepted answers, normalised. `repaired` says that a date was turned back into a fraction."""

    text: str
    keys: tuple[str, ...]
    skill: str = ""
    repaired: bool = False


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

    def tally(self) -> tuple[dict[str, Counter[str]], dict[str, set[str]]]:
        """For each problem, how many students gave each answer, and which answers are right."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for _, problem_id, answer in {(r.student, r.problem_id, r.answer) for r in self.responses}:
            counts[problem_id][answer] += 1
        for response in self.responses:
            if response.correct is not None:
                votes[response.problem_id][response.answer] += 1 if response.correct else -1
        return counts, {name: {*problem.keys, *+votes[name]} for name, problem in self.problems.items()}
