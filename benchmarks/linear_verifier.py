"""Test QWK of the linear verifier beside word count and a TF-IDF ridge. Takes the options of `swim inspect`."""

import sys
from collections.abc import Sequence
from time import process_time
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from swim.core.batches import by_task
from swim.core.data import SwimDataModule
from swim.core.episode import SPLITS, Episode
from swim.core.rubric import Scores
from swim.domains.essays.scorers.linear import LinearScorer
from swim.eval.agreement import agreement
from swim.eval.scoring.length import LengthScorer
from swim.runs.recipe import Recipe


def features(train: Sequence[Episode], *others: Sequence[Episode]) -> list[Any]:
    def lengths(essays: Sequence[Episode]) -> np.ndarray:
        counts = np.array([max(len(essay.text.split()), 1) for essay in essays])
        return np.stack([np.log(counts), np.sqrt(counts)], axis=1)

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(essay.text for essay in train)
    scaler = StandardScaler().fit(lengths(train))
    return [
        sparse.hstack([words.transform(essay.text for essay in essays), scaler.transform(lengths(essays))]).tocsr()
        for essays in (train, *others)
    ]


def tfidf_ridge(data: SwimDataModule) -> list[Scores]:
    """For each task and trait, rescaled so that its validation predictions spread as the training scores do."""
    predicted: dict[str, Scores] = {essay.id: {} for essay in data.examples("test")}
    for name, task in data.rubric.tasks.items():
        train, val, test = (by_task(data.examples(split))[name] for split in SPLITS)
        x_train, x_val, x_test = features(train, val, test)
        for trait, scale in task.traits.items():
            rows = [row for row, essay in enumerate(train) if trait in essay.scores]
            scores = np.array([train[row].scores[trait] for row in rows])
            ridge = Ridge(1).fit(x_train[rows], scores)
            on_val = ridge.predict(x_val)
            rescaled = (ridge.predict(x_test) - on_val.mean()) / on_val.std() * scores.std() + scores.mean()
            for essay, value in zip(test, rescaled, strict=True):
                predicted[essay.id][trait] = scale.values[scale.level(float(value))]
    return list(predicted.values())


def main() -> None:
    data = Recipe("inspect", sys.argv[1:]).instantiate("data")
    test = data.examples("test")
    print(f"TF-IDF ridge: {agreement(data.rubric, tfidf_ridge(data), test)['qwk']:.3f}")
    for scorer in (LengthScorer(), LinearScorer()):
        scorer.setup(data.rubric, torch.device("cpu"))
        start = process_time()
        scorer.fit(data.examples("train"), data.examples("val"))
        seconds = process_time() - start
        qwk = agreement(data.rubric, scorer.score(test), test)["qwk"]
        print(f"{type(scorer).__name__}: {qwk:.3f}, fitted in {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main()
