"""A reward that discourages an essay from repeating itself."""

from collections.abc import Sequence

from swim import Output, Reward


class Variety(Reward):
    """The share of an essay's phrases that are distinct.

    Args:
        words: The length of a phrase.
        weight: This reward's factor in the sum.
    """

    def __init__(self, words: int = 3, weight: float = 1.0) -> None:
        super().__init__(weight)
        self.words = words

    def score(self, outputs: Sequence[Output]) -> list[float]:
        return [self.variety(output.text.lower().split()) for output in outputs]

    def variety(self, words: list[str]) -> float:
        phrases = [tuple(words[i : i + self.words]) for i in range(len(words) - self.words + 1)]
        return len(set(phrases)) / len(phrases) if phrases else 1.0
