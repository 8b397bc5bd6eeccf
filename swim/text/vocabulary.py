"""The words that real students use."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

FEWEST_ESSAYS = 2
PLACEHOLDER = re.compile(r"@[A-Z]+\d*")
WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


def words(text: str) -> list[str]:
    """Runs of letters in lower case, with inner apostrophes, and without placeholders such as @PERSON1."""
    return WORD.findall(PLACEHOLDER.sub(" ", text).replace("\u2019", "'").lower())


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
