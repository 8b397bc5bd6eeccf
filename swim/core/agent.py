"""Whoever takes turns in episodes: a student or a tutor, trained, prompted or programmed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from swim.core.episode import Episode, Speaker, Turn
from swim.core.errors import UserError
from swim.core.hashing import derive_seed


class Agent(ABC):
    """Its turn depends on the episode alone, whose `seed` holds the luck. So an episode can be played again."""

    @abstractmethod
    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        """The next turn of each episode."""


@dataclass
class FunctionAgent(Agent):
    """Says what a function of the episode returns.

    Args:
        function: From an episode to the text of its next turn.
        speaker: The part that it plays.
    """

    function: Callable[[Episode], str]
    speaker: Speaker = "tutor"

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        texts = [self.function(episode) for episode in episodes]
        if others := [text for text in texts if not isinstance(text, str)]:
            raise UserError(f"A {self.speaker}'s function must return text, and not {type(others[0]).__name__}.")
        return [Turn(self.speaker, text) for text in texts]


def turn_seed(episode: Episode) -> int:
    """The same whatever was said, so that two tutors meet a student with the same luck."""
    return derive_seed(episode.seed, len(episode.turns))
