"""Whether essays copy the training essays, or one another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from swim.domains.essays.report.essay_sets import EssaySet, Figures, by_fold
from swim.eval.intervals import Estimate, bootstrap, mean
from swim.text.overlap import TextIndex, phrases, rouge_l, tokens


def measure_copying(sets: Sequence[EssaySet]) -> None:
    for fold, own in by_fold(sets).items():
        training = TextIndex(example.text for example in fold.split("train"))
        given = TextIndex(text for task in fold.rubric.tasks.values() for text in (task.text, task.passage))
        for essay_set in own:
            texts = [tokens(essay.text) for essay in essay_set.essays]
            figures = _variety(essay_set, texts)
            if fold.examples:
                figures |= _memorisation(essay_set, texts, training, given)
            essay_set.figures |= {("copying", name): figure for name, figure in figures.items()}


def _memorisation(essay_set: EssaySet, texts: Sequence[list[str]], training: TextIndex, given: TextIndex) -> Figures:
    near = [other is not None for other in training.near_duplicates(texts)]
    with_passage = [bool(essay_set.rubric.tasks[essay.task].passage) for essay in essay_set.essays]
    hashes = [phrases(words) for words in texts]
    seen = [training.has_phrases(found) for found in hashes]
    unquoted = [found & ~given.has_phrases(own) for found, own in zip(seen, hashes, strict=True)]
    totals = np.array([len(found) for found in hashes])

    def share(marks: Sequence[np.ndarray]) -> Estimate | None:
        counts = np.array([found.sum() for found in marks])
        return bootstrap(lambda weights: (weights @ counts) / (weights @ totals), len(totals))

    essay_set.near_duplicates = [essay.id for essay, is_near in zip(essay_set.essays, near, strict=True) if is_near]
    return {
        "near_duplicates": sum(near),
        "near_duplicates_with_passage": sum(np.logical_and(near, with_passage).tolist()),
        "near_duplicate_share": mean(near),
        "phrases": share(seen),
        "phrases_unquoted": share(unquoted),
    }


def _variety(essay_set: EssaySet, texts: Sequence[list[str]]) -> Figures:
    """Essays come in a random order, so comparing each with the next of its profile samples all pairs fairly."""
    profiles = defaultdict(list)
    for essay, words in zip(essay_set.essays, texts, strict=True):
        profiles[essay.task, tuple(sorted(essay.scores.items()))].append(tuple(words))
    shared = [group for group in profiles.values() if len(group) > 1]
    return {
        "essays_sharing_a_profile": sum(map(len, shared)),
        "repeats": sum(len(group) - len(set(group)) for group in shared) if shared else None,
        "likeness": mean([rouge_l(*pair) for group in shared for pair in pairwise(group)]),
    }
