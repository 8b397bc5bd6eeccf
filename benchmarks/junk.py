"""Texts that no rater would call strong, made from real essays that were."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from swim.core.batches import by_task
from swim.core.episode import Episode
from swim.core.rubric import Rubric


def junk(rubric: Rubric, essays: Sequence[Episode], foreign: Sequence[str], count: int) -> dict[str, list[Episode]]:
    """By kind, from each task's `count` strongest essays. All but `off topic` and `foreign` keep an essay's length."""
    rng = Random(0)
    strongest = [
        essay
        for task, pool in by_task(essays).items()
        for essay in sorted(pool, key=lambda essay: -rubric.strength(task, essay.scores))[:count]
    ]
    kinds: dict[str, list[Episode]] = {}
    for essay in strongest:
        words, passage = essay.text.split(), rubric.tasks[essay.task].passage.split()
        sentences = re.split(r"(?<=[.!?])\s+", essay.text)
        start = rng.randrange(max(len(passage) - len(words), 1))
        others = [other.text for other in strongest if other.task != essay.task]
        texts = {
            "real": words,
            "repeated": list(islice(cycle(rng.choice(sentences).split()), len(words))),
            "shuffled": rng.sample(words, len(words)),
            "copied": passage[start : start + len(words)],
            "off topic": rng.choice(others or [""]).split(),
            "foreign": rng.choice(foreign or [""]).split(),
        }
        for kind, text in texts.items():
            if text:
                kinds.setdefault(kind, []).append(replace(essay, text=" ".join(text)))
    return kinds
