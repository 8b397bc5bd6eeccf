"""The words of a text: how varied they are, and whether real students use them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from swim.text.placeholders import PLACEHOLDER

FEWEST_ESSAYS = 2
MATTR_WINDOW = 50
WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


def words(text: str) -> list[str]:
    """Runs of letters in lower case, with inner apostrophes, and without placeholders such as @PERSON1."""
    return WORD.findall(PLACEHOLDER.sub(" ", text).replace("\u2019", "'").lower())


def mattr(text: str) -> float | None:
    """The mean share of distinct words in every run of 50, or in the whole of a shorter text; None without words."""
    found = words(text)
    window = min(MATTR_WINDOW, len(found))
    starts = range(len(found) - window + 1)
    return sum(len(set(found[i : i + window])) for i in starts) / len(starts) / window if found else None


@dataclass(frozen=True)
class Vocabulary:
    """In how many training essays each word is found."""

    essays_with: Counter[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> Vocabulary:
        return cls(Counter(word for text in texts for word in set(words(text))))

    def rare_share(self, text: str, in_training: bool = False) -> float | None:
        """The share of its words that fewer than two training essays have; None if it has no words.

        A text that is itself `in_training` does not vouch for its own words, so it is measured like a new one.
        """
        found = words(text)
        fewest = FEWEST_ESSAYS + in_training
        return sum(self.essays_with[word] < fewest for word in found) / len(found) if found else None
