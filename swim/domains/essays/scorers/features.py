"""What a linear scorer sees of a text: hashed n-grams, which cannot be read back, and a few surface measures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

HASH_BITS = 20
MIXER = np.uint64(0x9E3779B97F4A7C15)
WORD_NGRAMS, CHARACTER_NGRAMS = 2, 4
SURFACE_WEIGHT = 0.1
WAVES, WAVE_SPREAD, WAVE_WEIGHT = 256, 0.25, 0.7
"""Random Fourier features of the surface measures, which let those act together and along curves."""

TOKEN = re.compile(r"\w+|[^\w\s]")
WORD = re.compile(r"\w+")
SENTENCE_START = re.compile(r"(?:^|[.!?]\s+)(\w)")


def ngram_hashes(symbols: Iterable[int], longest: int) -> list[np.ndarray]:
    """A 64-bit hash of every run of 1, 2, ... `longest` symbols, the same on every machine."""
    codes = np.fromiter(symbols, np.uint64)
    hashes = [codes * MIXER]
    for length in range(1, longest):
        shorter = hashes[-1][:-1]
        hashes.append(((shorter ^ (shorter >> np.uint64(32))) + codes[length:]) * MIXER)
    return hashes


def word_codes(words: Iterable[str]) -> Iterable[int]:
    return (crc32(word.encode(errors="replace")) for word in words)


def _log_counts(texts: Iterable[Iterable[int]], longest: int) -> sparse.csr_array:
    columns, values = [], []
    for symbols in texts:
        buckets = np.concatenate(ngram_hashes(symbols, longest)) >> np.uint64(64 - HASH_BITS)
        found, counts = np.unique(buckets.astype(np.int32), return_counts=True)
        columns.append(found)
        values.append(1 + np.log(counts, dtype=np.float32))
    starts = np.cumsum([0, *map(len, columns)])
    return sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts), (len(columns), 2**HASH_BITS))


def _surface(text: str) -> list[float]:
    words = WORD.findall(text.lower())
    starts = SENTENCE_START.findall(text)
    count, sentences = max(len(words), 1), max(len(starts), 1)
    return [
        np.log(count),
        count**0.5,
        len(set(words)) ** 0.5,
        len(set(words)) / count**0.5,
        sum(map(len, words)) / count,
        sum(len(word) > 6 for word in words) ** 0.5,
        np.log(sentences),
        np.log(count / sentences),
        text.count(",") ** 0.5,
        sum(map(str.isupper, starts)) / sentences,
    ]


@dataclass(frozen=True)
class Counts:
    """Texts, one a row, before any weighting."""

    words: sparse.csr_array
    characters: sparse.csr_array
    surface: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], further: Sequence[Sequence[float]]) -> Counts:
        """`further` has more surface measures for each text."""
        texts = [" ".join(text.split()) for text in texts]
        return cls(
            _log_counts((word_codes(TOKEN.findall(text.lower())) for text in texts), WORD_NGRAMS),
            _log_counts((map(ord, text) for text in texts), CHARACTER_NGRAMS),
            np.array([[*_surface(text), *more] for text, more in zip(texts, further, strict=True)], np.float32),
        )


@dataclass(frozen=True)
class FeatureSpace:
    """The n-grams that two or more training texts share, with their weights, and the surface measures' statistics."""

    word_buckets: np.ndarray
    word_idf: np.ndarray
    character_buckets: np.ndarray
    character_idf: np.ndarray
    surface: np.ndarray
    waves: np.ndarray

    @classmethod
    def fit(cls, counts: Counts) -> FeatureSpace:
        def shared(block: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
            frequency = np.bincount(block.indices)
            buckets = np.flatnonzero(frequency > 1)
            return buckets.astype(np.int32), 1 + np.log(block.shape[0] / frequency[buckets], dtype=np.float32)

        s = counts.surface
        statistics = np.stack([s.min(0), s.max(0), s.mean(0), s.std(0).clip(min=1e-3)])
        waves = WAVE_SPREAD * np.random.default_rng(0).standard_normal((s.shape[1], WAVES), np.float32)
        return cls(*shared(counts.words), *shared(counts.characters), statistics, waves)

    def rows(self, counts: Counts) -> sparse.csr_array:
        def tf_idf(block: sparse.csr_array, buckets: np.ndarray, idf: np.ndarray) -> sparse.csr_array:
            weighted = block[:, buckets] @ sparse.diags_array(idf)
            return normalize(weighted) if len(buckets) else weighted

        least, most, mean, spread = self.surface
        # Clipped, so that a text gains nothing by being longer than any real one.
        standard = (counts.surface.clip(least, most) - mean) / spread
        phases = standard @ self.waves
        curves = WAVE_WEIGHT / WAVES**0.5 * np.hstack([np.cos(phases), np.sin(phases)])
        surface = np.hstack([SURFACE_WEIGHT * standard, curves])
        words = tf_idf(counts.words, self.word_buckets, self.word_idf)
        characters = tf_idf(counts.characters, self.character_buckets, self.character_idf)
        return sparse.hstack([words, characters, sparse.csr_array(surface)], format="csr")
