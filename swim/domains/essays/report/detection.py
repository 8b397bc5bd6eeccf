"""How well a simple classifier tells generated texts from real ones."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from swim.domains.essays.report.essay_sets import EssaySet
from swim.eval.intervals import Estimate, bootstrap

FEWEST_PAIRS = 20
FOLDS = 5
TOKEN = r"\w+|[^\w\s]"


def measure_detection(essay_set: EssaySet) -> None:
    if essay_set.run and len(essay_set.originals) >= FEWEST_PAIRS:
        generated, real = suspicion(*([e.text for e in essays] for essays in (essay_set.essays, essay_set.originals)))
        for cohort, rows in essay_set.cohorts().items():
            essay_set.figures[cohort, "auc"] = auc(generated[rows], real[rows])


def suspicion(generated: Sequence[str], real: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """How generated each text of each pair looks to a classifier that was fitted on other pairs.

    It is a logistic regression on words, marks and pairs of them, as they are cased; on length; and on the share of
    them that no other text has, which is where misspellings and stray words show.
    """
    texts = [*generated, *real]
    hashing = HashingVectorizer(lowercase=False, token_pattern=TOKEN, alternate_sign=False, norm=None)
    blocks, surface = [], [np.log1p([len(text.split()) for text in texts])]
    for size in (1, 2):
        counts = hashing.set_params(ngram_range=(size, size)).transform(texts)
        texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
        surface.append(counts @ (texts_with == 1) / np.maximum(counts @ np.ones(counts.shape[1]), 1))
        if (texts_with > 1).any():
            blocks.append(TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, texts_with > 1]))
    measures = np.stack(surface, axis=1)
    measures = (measures - measures.mean(0)) / measures.std(0).clip(min=1e-9)
    features = sparse.hstack([*blocks, sparse.csr_matrix(0.1 * np.hstack([measures, measures**2 / 2]))], format="csr")
    pairs = len(generated)
    splits = KFold(FOLDS, shuffle=True, random_state=0).split(np.arange(pairs))
    together = [[np.concatenate([part, part + pairs]) for part in split] for split in splits]
    classifier = LogisticRegression(alpha=0.1, max_iter=1000)
    scores = cross_val_predict(classifier, features, np.repeat([1, 0], pairs), cv=together, method="decision_function")
    return scores[:pairs], scores[pairs:]


def auc(generated: np.ndarray, real: np.ndarray) -> Estimate | None:
    """The chance that a generated text has a higher score than a real one. Pairs are resampled together."""
    order = np.argsort(real)
    below, up_to = real[order].searchsorted(generated), real[order].searchsorted(generated, "right")

    def statistic(weights: np.ndarray) -> np.ndarray:
        running = np.pad(weights[:, order].cumsum(1), ((0, 0), (1, 0)))
        return (weights * (running[:, below] + running[:, up_to])).sum(1) / 2 / weights.sum(1) ** 2

    return bootstrap(statistic, len(generated))
