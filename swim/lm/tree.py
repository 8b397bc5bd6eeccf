"""Prefix trees of token sequences, and how one is cut into forward passes. No tensors here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from swim.lm.sequences import Tokens

MIN_STEM = 96
"""A pass has a fixed cost, so fewer shared tokens than this are recomputed rather than given their own."""

Span = tuple[int, int]


@dataclass(frozen=True)
class Branch:
    """Slots `start:stop` hold consecutive tokens of one sequence; `ancestors` are the slots of all before them."""

    ancestors: tuple[Span, ...]
    start: int
    stop: int

    @property
    def seen(self) -> int:
        """How many slots its last token sees."""
        return sum(stop - start for start, stop in self.spans(self.stop))

    def spans(self, stop: int) -> list[Span]:
        """The slots that the branch's tokens before slot `stop` can see."""
        if self.ancestors and self.ancestors[-1][1] == self.start:
            return [*self.ancestors[:-1], (self.ancestors[-1][0], stop)]
        return [*self.ancestors, (self.start, stop)]


@dataclass
class Packing:
    """A tree laid out in one row. Slots below `depth` belong to an earlier pass; slot `depth + i` holds `tokens[i]`."""

    depth: int
    sequences: Sequence[Tokens]
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    """For each sequence, the slot of each of its tokens."""


@dataclass(frozen=True)
class Pass:
    """Runs `rows` from token `depth` on. One with `children` stops at `stem`, and they continue from there."""

    rows: list[int]
    depth: int
    stem: int = 0
    children: list[Pass] = field(default_factory=list)


def common_length(first: Tokens, second: Tokens) -> int:
    return next(
        (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second))
    )


def pack(sequences: Sequence[Tokens], depth: int = 0) -> Packing:
    """Lay out sequences that agree on their first `depth` tokens. Sorted ones share every common prefix."""
    packing = Packing(depth, sequences)
    previous, path = sequences[0][:depth], list(range(depth))
    for sequence in sequences:
        shared = common_length(previous, sequence)
        start = depth + len(packing.tokens)
        stop = start + len(sequence) - shared
        if stop > start:
            packing.branches.append(Branch(_spans(path[:shared]), start, stop))
        packing.tokens += sequence[shared:]
        packing.positions += range(shared, len(sequence))
        previous, path = sequence, [*path[:shared], *range(start, stop)]
        packing.paths.append(path)
    return packing


def _spans(slots: list[int]) -> tuple[Span, ...]:
    runs = np.split(slots, np.flatnonzero(np.diff(slots) != 1) + 1) if slots else []
    return tuple((int(run[0]), int(run[-1]) + 1) for run in runs)


class PrefixTree:
    """Sequences in sorted order, in which every subtree is a run of neighbours.

    Only the first `shareable[row]` tokens of a sequence may go into a stem, so that all the tokens whose outputs a
    row needs lie in one pass.
    """

    def __init__(self, sequences: Sequence[Tokens], shareable: Sequence[int]) -> None:
        self.sequences = sequences
        self.shareable = shareable
        self.rows = sorted(range(len(sequences)), key=sequences.__getitem__)
        self._shared_with_previous = {b: common_length(sequences[a], sequences[b]) for a, b in pairwise(self.rows)}

    def stem(self, rows: list[int]) -> int:
        return min([self.shareable[row] for row in rows] + [self._shared_with_previous[row] for row in rows[1:]])

    def size(self, rows: list[int], depth: int) -> int:
        total = sum(len(self.sequences[row]) for row in rows)
        return total - depth - sum(self._shared_with_previous[row] for row in rows[1:])

    def subtrees(self, rows: list[int]) -> list[list[int]]:
        """Split two or more rows where they first differ."""
        fork = min(self._shared_with_previous[row] for row in rows[1:])
        cuts = [i for i in range(1, len(rows)) if self._shared_with_previous[rows[i]] == fork]
        return [rows[start:stop] for start, stop in pairwise([0, *cuts, len(rows)])]

    def passes(self, budget: int, rows: list[int] | None = None, depth: int = 0) -> list[Pass]:
        """Passes of at most `budget` tokens, but for a stem or a single sequence that is longer."""
        rows = self.rows if rows is None else rows
        if len(rows) <= 1 or self.size(rows, depth) <= budget:
            return [Pass(rows, depth)] if rows else []
        if (stem := self.stem(rows)) - depth >= MIN_STEM:
            return [Pass(rows, depth, stem, self.passes(budget, rows, stem))]
        passes: list[Pass] = []
        for subtree in self.subtrees(rows):
            for step in self.passes(budget, subtree, depth):
                joinable = passes and not passes[-1].children and not step.children
                if joinable and self.size(joined := passes[-1].rows + step.rows, depth) <= budget:
                    passes[-1] = Pass(joined, depth)
                else:
                    passes.append(step)
        return passes
