"""How a problem is put to a simulated student."""

from typing import Any, Literal

from swim.core.episode import Episode
from swim.core.subject import Subject
from swim.domains.math import answers, guidance
from swim.domains.math.marking import is_equivalent, spelling


class MathPrompter(Subject):
    """Many students meet each problem, so the problem comes first by default."""

    kind = "math"
    role = "Answer as this math student would."
    modes = guidance.MODES

    def __init__(self, order: Literal["profile_first", "problem_first"] = "problem_first", **kwargs: Any) -> None:
        super().__init__(order, **kwargs)

    def normalise(self, text: str) -> str:
        return answers.normalise(text)

    def grade(self, episode: Episode, answer: str) -> float:
        """An answer that has the key's value is right, unless the problem asks for a form."""
        key = self.normalise(episode.key or "")
        return float(self.same(typed := spelling(answer, key), key) or is_equivalent(typed, key, episode.problem))

    def is_wrong(self, episode: Episode) -> bool:
        """A logged answer is marked as it is read, and a right one is given as its key."""
        return episode.answer != episode.key

    def outcome(self, episode: Episode) -> bool:
        """A user's own choices and key may differ in spelling."""
        return episode.answer == episode.key or self.same(episode.answer, episode.key or "")

    def advise(self, episode: Episode) -> str:
        return guidance.advise(episode)

    def facts(self, episode: Episode) -> str:
        return super().facts(episode) + (f"\nThe skill: {skill}" if (skill := episode.details["skill"]) else "")

    def measures_likelihood(self, target: Episode) -> bool:
        """A rare answer is not among the choices, and has no likelihood that compares with theirs."""
        return super().measures_likelihood(target) and target.answer in target.choices

    def states_target(self, record: Episode) -> bool:
        """A number counts in any spelling: 0.5, .50, 1/2 and 50% are one answer."""
        wanted = answers.value(record.text)
        return super().states_target(record) if wanted is None else wanted in answers.values_in(record.guidance)
