"""A problem that is practised: first whether the answer is right, then the words of a wrong one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from swim.core.episode import Episode
from swim.core.subject import RIGHT, WRONG, Subject


class Practice(Subject):
    """A right answer is its key. Where a log has no words, the key is `right`, and any other answer is `wrong`."""

    kind = "practice"
    outcome_first = True
    problem_details = ("skill", "mistake")

    def __init__(self, order: Literal["profile_first", "problem_first"] = "problem_first") -> None:
        super().__init__(order)

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, "order": self.order}

    def question(self, episode: Episode) -> str:
        if not is_wording(episode):
            return episode.problem if episode.guided else f"{episode.problem}\nRight or wrong?"
        hints = {"A common mistake": episode.details.get("mistake"), "Their last": episode.details.get("last_mistake")}
        return "\n".join(
            [episode.problem, *(f"{name}:\n{hint}" for name, hint in hints.items() if hint), "Their mistake?"]
        )

    def options(self, episode: Episode) -> tuple[str, ...]:
        return () if is_wording(episode) or (episode.guided and episode.key != RIGHT) else (WRONG, RIGHT)

    def taken(self, episode: Episode) -> str:
        if not self.options(episode):
            return episode.text
        return RIGHT if episode.text == episode.key else WRONG

    def outcome(self, episode: Episode) -> bool | None:
        return None if episode.history_only else episode.answer == episode.key

    def is_wrong(self, episode: Episode) -> bool:
        return episode.key is not None and episode.answer != episode.key

    def answer_in(self, episode: Episode, reply: str) -> str:
        reply, key = super().answer_in(episode, reply), episode.key or RIGHT
        if is_wording(episode):  # it has been drawn that the answer is wrong
            return episode.details.get("mistake", WRONG) if not reply or self.same(reply, key) else reply
        return key if self.options(episode) and self.same(reply, RIGHT) else reply

    def wording(self, episode: Episode, chosen: str) -> Episode | None:
        if episode.guided or chosen != WRONG or episode.key in (RIGHT, None):
            return None
        return replace(episode, profile="", prior=(), details=episode.details | {"wording": True})

    def pose(self, episode: Episode) -> Episode:
        details = episode.details | {"last_mistake": last_mistake(episode.history, episode.problem)}
        return replace(episode, key=episode.key or RIGHT, details=details)


def is_wording(episode: Episode) -> bool:
    return "wording" in episode.details


def is_typed_mistake(episode: Episode) -> bool:
    return episode.answer not in ("", WRONG, episode.key)


def last_mistake(earlier: Sequence[Episode], problem: str) -> str:
    return next((e.answer for e in reversed(earlier) if e.problem == problem and is_typed_mistake(e)), "")
