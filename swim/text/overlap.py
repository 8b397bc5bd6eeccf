"""How much texts share with a collection of others, and with each other."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

import numpy as np
from rapidfuzz.distance import Indel
from scipy import sparse

from swim.text import vocabulary

NEAR_DUPLICATE = 0.7
PHRASE_WORDS = 8
LOOP_WORDS = 4
PROBED_SHARE = 0.65
TEXTS_AT_ONCE = 256
WORD = re.compile(r"\w+")


def tokens(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def rouge_l(first: Sequence[str], second: Sequence[str]) -> float:
    """The F1 form: twice the longest common subsequence, over the sum of the lengths."""
    return Indel.normalized_similarity(first, second) if first and second else 0.0


def phrases(words: Sequence[str]) -> np.ndarray:
    """A hash of every run of eight words. They differ between processes, so they are not for storing."""
    return np.fromiter(map(hash, zip(*(words[i:] for i in range(PHRASE_WORDS)), strict=False)), np.int64)


def repeated_share(text: str) -> float:
    """The share of a text's runs of four words that it has used before."""
    found = vocabulary.words(text)
    runs = [tuple(found[i : i + LOOP_WORDS]) for i in range(len(found) - LOOP_WORDS + 1)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


def _occurrences(words: Sequence[str]) -> Iterator[tuple[str, int]]:
    """With its second "the" told from its first, what two texts share is a plain intersection."""
    return ((word, i) for word, count in Counter(words).items() for i in range(count))


class TextIndex:
    """Texts indexed by their words and their phrases."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = [tokens(text) for text in texts]
        self.lengths = np.array([len(words) for words in self.texts], int)
        self.phrases = np.sort(np.concatenate([phrases(words) for words in [[], *self.texts]]))
        self.columns: dict[tuple[str, int], int] = {}
        rows = [[self.columns.setdefault(o, len(self.columns)) for o in _occurrences(words)] for words in self.texts]
        self.postings = self._matrix(rows).T.tocsr()
        self.frequency = np.diff(self.postings.indptr)

    def has_phrases(self, hashes: np.ndarray) -> np.ndarray:
        return self.phrases.searchsorted(hashes) != self.phrases.searchsorted(hashes, "right")

    def near_duplicates(self, texts: Sequence[Sequence[str]]) -> list[int | None]:
        """For the `tokens` of each text, the closest indexed text with a ROUGE-L above 0.7, if there is one.

        Nothing is missed. A common subsequence cannot exceed the number of words that two texts share, so only those
        are compared that would share enough even if they shared all of the commonest words, which are not looked up.
        """
        found: list[int | None] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            batch = texts[start : start + TEXTS_AT_ONCE]
            probes, skipped = zip(*map(self._rarest, batch), strict=True)
            shared = self._matrix(probes) @ self.postings
            for words, unprobed, begin, end in zip(batch, skipped, shared.indptr, shared.indptr[1:], strict=False):
                others = shared.indices[begin:end]
                at_most = np.minimum(shared.data[begin:end] + unprobed, self.lengths[others])
                possible = others[2 * at_most > NEAR_DUPLICATE * (len(words) + self.lengths[others])]
                best, other = max(((rouge_l(words, self.texts[i]), int(i)) for i in possible), default=(0, 0))
                found.append(other if round(best, 9) > NEAR_DUPLICATE else None)
        return found

    def _rarest(self, words: Sequence[str]) -> tuple[np.ndarray, int]:
        """The columns to look up, and how many words they leave out: too few to make a near-duplicate alone."""
        known = np.array([self.columns[o] for o in _occurrences(words) if o in self.columns], int)
        probed = max(0, ceil(PROBED_SHARE * len(words)) - (len(words) - len(known)))
        return known[self.frequency[known].argsort()[:probed]], len(known) - probed

    def _matrix(self, rows: Sequence[Sequence[int] | np.ndarray]) -> sparse.csr_array:
        columns = np.concatenate([np.asarray(row, np.int32) for row in [[], *rows]])
        starts = np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(len(columns), np.int32), columns, starts), (len(rows), len(self.columns)))
