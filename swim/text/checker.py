"""Errors per 100 words, whichever checker finds them.

An error is sorted in two ways, as LanguageTool sorts it: into the categories of the SWIM paper's realism measures, and
into the issue types that StudentSim's fidelity compares.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from swim.text.placeholders import substitute_placeholders

CATEGORIES = ("grammar", "spelling", "casing")
ISSUE_TYPES = ("misspelling", "grammar", "typographical", "style", "uncategorized", "whitespace", "inconsistency")
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Flag:
    """`text[start:end]` is in error. It counts only under a category or issue type that its checker lists."""

    start: int
    end: int
    category: str | None
    issue_type: str


@dataclass(frozen=True)
class ErrorRates:
    """Errors per 100 words in one text. A kind that the checker cannot give has no key."""

    words: int
    by_category: dict[str, float]
    by_issue_type: dict[str, float]


class Checker(ABC):
    """Finds errors in text. A subclass gives `name` and `find`, and narrows the kinds if it cannot give them all."""

    categories: tuple[str, ...] = CATEGORIES
    issue_types: tuple[str, ...] = ISSUE_TYPES

    @property
    @abstractmethod
    def name(self) -> str:
        """What a figure cites. Rates under different names are not comparable."""

    @abstractmethod
    def find(self, text: str) -> list[Flag]: ...

    def rates(self, text: str) -> ErrorRates:
        """Placeholders become plain words first, and no error is counted in them. A text without words has rates 0."""
        text, substitutes = substitute_placeholders(text)
        words = len(WORD.findall(text))
        flags = _outside(self.find(text), substitutes) if words else []

        def per_100_words(found: Iterable[str | None], kinds: tuple[str, ...]) -> dict[str, float]:
            counts = Counter(found)
            return {kind: 100 * counts[kind] / max(words, 1) for kind in kinds}

        return ErrorRates(
            words,
            per_100_words((flag.category for flag in flags), self.categories),
            per_100_words((flag.issue_type for flag in flags), self.issue_types),
        )

    def rates_of(self, texts: Iterable[str]) -> list[ErrorRates]:
        return [self.rates(text) for text in texts]


def _outside(flags: list[Flag], spans: list[tuple[int, int]]) -> list[Flag]:
    ends = [end for _, end in spans]

    def is_outside(flag: Flag) -> bool:
        following = bisect_right(ends, flag.start)
        return following == len(spans) or flag.end <= spans[following][0]

    return list(filter(is_outside, flags))
