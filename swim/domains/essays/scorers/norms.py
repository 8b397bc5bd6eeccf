"""Measure a text against the training essays: how familiar its words are, and whether it is real work at all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from swim.core.episode import Episode
from swim.core.rubric import Task
from swim.domains.essays.scorers.features import TOKEN, WORD, ngram_hashes, word_codes

RUN_WORDS = 5
"""So many words in a row, seen before in the text or in its task, are a repeat or a quotation."""

FAR_APART = (4, 6, 8)
SMOOTHING = 0.5


def _runs(words: Iterable[str], length: int) -> np.ndarray:
    return ngram_hashes(word_codes(words), length)[-1]


def _task_hash(name: str) -> np.ndarray:
    return _runs([f"task {name}"], 1)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first >> np.uint64(7)) + second


def _in_runs(starts: np.ndarray, words: int) -> np.ndarray:
    """Which words lie in a run that begins at one of `starts`."""
    return np.convolve(starts, np.ones(RUN_WORDS)) > 0 if len(starts) else np.zeros(words, bool)


@lru_cache(maxsize=256)
def _quotable(text: str) -> np.ndarray:
    return np.unique(_runs(WORD.findall(text.lower()), RUN_WORDS))


def _look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The values of `wanted` among the sorted `keys`, and 0 for those that are missing."""
    if not len(keys):
        return np.zeros(len(wanted), values.dtype)
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return values[places] * (keys[places] == wanted)


def _among(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return _look_up(keys, np.broadcast_to(True, keys.shape), wanted)


@dataclass(frozen=True)
class Wording:
    """A text without its repeats. Its tokens and its task's name are hashed, and `starts` is where its words begin."""

    text: str
    fresh_share: float
    tokens: np.ndarray
    starts: np.ndarray
    content: np.ndarray
    task: np.ndarray

    @classmethod
    def of(cls, example: Episode) -> Wording:
        words = example.text.split()
        split = [TOKEN.findall(word.lower()) for word in words]
        runs = _runs(("".join(filter(str.isalnum, tokens)) for tokens in split), RUN_WORDS)
        again = np.ones(len(runs), bool)
        again[np.unique(runs, return_index=True)[1]] = False
        kept = np.flatnonzero(~_in_runs(again, len(words))).tolist()
        tokens = [token for word in kept for token in split[word]]
        hashes = _runs(tokens, 1)
        return cls(
            text=" ".join(words[word] for word in kept),
            fresh_share=len(kept) / max(len(words), 1),
            tokens=hashes,
            starts=np.cumsum([0, *(len(split[word]) for word in kept)]),
            content=hashes[np.array([len(token) > 3 and token not in ENGLISH_STOP_WORDS for token in tokens], bool)],
            task=_task_hash(example.task),
        )

    def on_task(self, name: str) -> Wording:
        return replace(self, task=_task_hash(name))

    @property
    def pairs(self) -> np.ndarray:
        return _joined(self.tokens[:-1], self.tokens[1:])

    @property
    def content_in_task(self) -> np.ndarray:
        return _joined(self.task, self.content)


class Measures(NamedTuple):
    """Of one text.

    Attributes:
        topic: How much more often the task's essays use its content words than other tasks' essays do.
        order: How much better its neighbouring words go together than words further apart.
        own_share: The share of its words that do not quote the task or its passage.
        own_words: The root of their number.
        familiar_pairs: The share of its neighbouring words that training essays have side by side too.
        unfamiliar_words: The share of its words that training essays lack, most of them misspelt.
        fresh_share: The share of its words that were not struck out as repeats.
    """

    topic: float
    order: float
    own_share: float
    own_words: float
    familiar_pairs: float
    unfamiliar_words: float
    fresh_share: float


@dataclass(frozen=True)
class Norms:
    """Hashes of what two or more training essays share, how many essays have each, and how often it is used.

    `sizes` holds the number of essays and of tokens.
    """

    keys: np.ndarray
    essays: np.ndarray
    uses: np.ndarray
    sizes: np.ndarray

    @classmethod
    def fit(cls, wordings: Sequence[Wording]) -> Norms:
        found = [np.concatenate([w.tokens, w.pairs, w.task, w.content_in_task]) for w in wordings]
        keys, essays = np.unique(np.concatenate([np.unique(hashes) for hashes in found]), return_counts=True)
        uses = np.unique(np.concatenate(found), return_counts=True)[1]
        sizes = np.array([len(wordings), max(sum(len(w.tokens) for w in wordings), 1)])
        return cls(keys[essays > 1], essays[essays > 1].astype(np.int32), uses[essays > 1].astype(np.int32), sizes)

    def measure(self, wording: Wording, task: Task, trained_on: bool = False) -> Measures:
        """A training essay is measured against the others, as an unseen one would be."""
        words = WORD.findall(wording.text.lower())
        quoted = _in_runs(_among(_quotable(f"{task.text} {task.passage}"), _runs(words, RUN_WORDS)), len(words))
        return Measures(
            topic=self.topic(wording, trained_on),
            order=self._order(wording, trained_on),
            own_share=_mean(~quoted),
            own_words=(~quoted).sum() ** 0.5,
            familiar_pairs=_mean(self._others(wording.pairs, trained_on) > 0),
            unfamiliar_words=_mean(self._others(wording.tokens, trained_on) == 0),
            fresh_share=wording.fresh_share,
        )

    def _others(self, hashes: np.ndarray, own: np.ndarray | bool) -> np.ndarray:
        """How many essays have each, apart from the text's `own` count. One alone would not have been stored."""
        counts = _look_up(self.keys, self.essays, hashes) - own
        return counts * (counts > 1)

    def topic(self, wording: Wording, trained_on: bool = False) -> float:
        (on_task,) = self._others(wording.task, trained_on)
        in_task = self._others(wording.content_in_task, trained_on)
        elsewhere = self._others(wording.content, trained_on) - in_task
        return _mean(in_task / max(on_task, 1) - elsewhere / max(self.sizes[0] - trained_on - on_task, 1))

    def _order(self, wording: Wording, trained_on: bool) -> float:
        """A pair's affinity is the log ratio of the essays that have it side by side to those that would by luck."""
        essays, tokens = self.sizes
        uses = _look_up(self.keys, self.uses, wording.tokens).astype(float)
        firsts, lasts = wording.starts[:-1], wording.starts[1:] - 1

        def affinity(distances: Sequence[int]) -> float:
            left = np.concatenate([lasts[:-distance] for distance in distances])
            right = np.concatenate([firsts[distance:] for distance in distances])
            pairs = _joined(wording.tokens[left], wording.tokens[right])
            seen = self._others(pairs, trained_on and _among(np.sort(wording.pairs), pairs))
            by_luck = -essays * np.expm1(-uses[left] * uses[right] / (tokens * essays))
            return _mean(np.log((seen + SMOOTHING) / (by_luck + SMOOTHING)))

        return affinity([1]) - affinity(FAR_APART)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
