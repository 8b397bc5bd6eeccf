"""Guidance at decoding time, from which tokens the training essays use at each level."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from swim.core.arrays import read_arrays, write_arrays
from swim.core.episode import Episode
from swim.core.prompter import TokenBias
from swim.core.rubric import Rubric, Scores, Task
from swim.core.runs import private_twin, reading

GUIDE_FILE = "guide.safetensors"
STORED = ("tokens", "slopes", "middle")
FEWEST_ESSAYS = 5
"""A token that fewer essays use may be somebody's name."""


@dataclass(frozen=True)
class WordGuide:
    """For one task: the tokens of its essays, text and passage, and how each one's log rate rises with each trait.

    `slopes` is (tokens, traits). `middle` is the mean profile, with traits running from 0 to 1.
    `rare` marks the tokens that are private. It is not stored.
    """

    tokens: np.ndarray
    slopes: np.ndarray
    middle: np.ndarray
    rare: np.ndarray | None = None

    @classmethod
    def fit(cls, essays: Sequence[Episode], task: Task, encode: Callable[[str], Sequence[int]]) -> WordGuide:
        """One Newton step of a Poisson regression for each token. The prior keeps rare tokens' slopes near zero."""
        texts = [encode(essay.text) for essay in essays]
        lengths, used = np.array([len(text) for text in texts]), np.concatenate(texts)
        tokens = np.union1d(used, given := encode(f"{task.text} {task.passage}"))
        users = np.bincount(tokens.searchsorted(np.concatenate([np.unique(t) for t in texts])), minlength=len(tokens))
        rare = (users < FEWEST_ESSAYS) & ~np.isin(tokens, given)
        profiles = np.array([task.fractions(essay.scores) for essay in essays])
        middle = np.average(profiles, axis=0, weights=lengths)
        at_each_use, places = np.repeat(profiles - middle, lengths, axis=0), tokens.searchsorted(used)
        gradients = np.stack([np.bincount(places, trait, len(tokens)) for trait in at_each_use.T], axis=1)
        variances, axes = np.linalg.eigh(at_each_use.T @ at_each_use / len(used))
        curvatures = np.bincount(places, minlength=len(tokens))[:, None] * variances + len(task.traits)
        return cls(tokens, (gradients @ axes / curvatures) @ axes.T, middle, rare)

    def public(self) -> WordGuide:
        return self if self.rare is None else WordGuide(self.tokens[~self.rare], self.slopes[~self.rare], self.middle)

    def bias(self, scores: Scores, task: Task, level_guidance: float, topic_guidance: float) -> TokenBias:
        return TokenBias(
            self.tokens, topic_guidance + level_guidance * self.slopes @ (task.fractions(scores) - self.middle)
        )


def save_guides(guides: dict[str, WordGuide], model_dir: Path) -> None:
    public = {task: guide.public() for task, guide in guides.items()}
    for folder, some in ((private_twin(model_dir), guides), (model_dir, public)):
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {f"{name}/{task}": getattr(guide, name) for task, guide in some.items() for name in STORED}
        write_arrays(folder / GUIDE_FILE, arrays)


def load_guides(model_dir: Path, rubric: Rubric) -> dict[str, WordGuide]:
    whole = private_twin(model_dir) / GUIDE_FILE
    with reading(file := whole if whole.exists() else model_dir / GUIDE_FILE):
        arrays = read_arrays(file)
        return {
            task: WordGuide(*(arrays[f"{name}/{task}"] for name in STORED))
            for task in rubric.tasks
            if f"tokens/{task}" in arrays
        }
