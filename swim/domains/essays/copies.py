"""Recognise a copy of a training essay without keeping the essay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np

from swim.core.arrays import read_arrays, write_arrays
from swim.core.episode import Episode
from swim.core.rubric import Rubric
from swim.core.runs import reading
from swim.core.spelling import fold

SHINGLES_FILE = "shingles.safetensors"
SHINGLE_WORDS = 8
COPIED_WORDS = 32
WORD = re.compile(r"\w+")


def _words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def _hash(words: Sequence[str]) -> int:
    return int.from_bytes(blake2b(" ".join(words).encode(), digest_size=8).digest(), signed=True)


def _shingles(words: Sequence[str], stride: int) -> Iterator[int]:
    return (_hash(words[i : i + SHINGLE_WORDS]) for i in range(0, len(words) - SHINGLE_WORDS + 1, stride))


def _quotable(rubric: Rubric) -> set[int]:
    given = (text for task in rubric.tasks.values() for text in (task.text, task.passage))
    return {shingle for text in given for shingle in _shingles(_words(text), 1)}


class Quotations:
    """Finds a student's own wording: eight words in a row that one essay has, and no other essay or task.

    Its shingles overlap, so it is never stored.
    """

    def __init__(self, examples: Sequence[Episode], rubric: Rubric) -> None:
        essays = {tuple(_words(example.text)) for example in examples}
        own = (shingle for words in essays for shingle in set(_shingles(words, 1)))
        shingles, counts = np.unique(np.fromiter(own, np.int64), return_counts=True)
        self.shingles = np.setdiff1d(shingles[counts == 1], np.fromiter(_quotable(rubric), np.int64))

    def found_in(self, text: str) -> bool:
        found = np.fromiter(_shingles(_words(text), 1), np.int64)
        return bool((self.shingles.searchsorted(found, "right") > self.shingles.searchsorted(found)).any())


@dataclass(frozen=True)
class CopyCheck:
    """Hashes of each training essay as a whole, and of its shingles apart from those that quote its task.

    An essay's shingles do not overlap. If they did, one guessed phrase would give up the rest word by word.
    """

    wholes: np.ndarray
    lengths: np.ndarray
    shingles: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Episode], rubric: Rubric) -> CopyCheck:
        quotable = _quotable(rubric)
        essays = [_words(example.text) for example in examples]
        pairs = [(s, owner) for owner, words in enumerate(essays) for s in set(_shingles(words, SHINGLE_WORDS))]
        own = sorted(pair for pair in pairs if pair[0] not in quotable)
        columns = map(_hash, essays), map(len, essays), (s for s, _ in own), (owner for _, owner in own)
        return cls(*(np.fromiter(column, np.int64) for column in columns))

    def is_copy(self, text: str) -> bool:
        """Whether it is a training essay, or shares with one 32 words or most of the shorter of the two."""
        words = _words(text)
        if _hash(words) in self.wholes:
            return True
        found = np.fromiter(set(_shingles(words, 1)), np.int64)
        ranges = zip(self.shingles.searchsorted(found), self.shingles.searchsorted(found, "right"), strict=True)
        owners, counts = np.unique([o for start, end in ranges for o in self.owners[start:end]], return_counts=True)
        return any(
            shared >= COPIED_WORDS or 2 * shared > min(len(words), self.lengths[owner])
            for owner, shared in zip(owners, counts * SHINGLE_WORDS, strict=True)
        )

    def save(self, model_dir: Path) -> None:
        write_arrays(model_dir / SHINGLES_FILE, vars(self))

    @classmethod
    def load(cls, model_dir: Path) -> CopyCheck:
        with reading(model_dir / SHINGLES_FILE):
            return cls(**read_arrays(model_dir / SHINGLES_FILE))
