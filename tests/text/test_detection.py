import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import swim
from swim.domains.essays.report.detection import auc, suspicion


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_auc_is_scikit_learns_with_ties(pairs):
    generated, real = np.array(pairs, float).T
    expected = roc_auc_score([1] * len(pairs) + [0] * len(pairs), [*generated, *real])
    assert auc(generated, real).value == pytest.approx(expected)


def test_the_classifier_guesses_between_two_halves_of_one_corpus_and_notices_a_habit():
    texts = np.random.default_rng(0).permutation([e.text for e in swim.PracticeDataModule().corpus.examples]).tolist()
    first, second = texts[:240], texts[240:]
    alike = auc(*suspicion(first, second))
    assert alike.low < 0.5 < alike.high
    assert auc(*suspicion([f"Certainly! {text}" for text in first], second)).low > 0.95


def test_empty_texts_are_told_from_real_ones():
    assert auc(*suspicion([""] * 20, [f"word{i}" for i in range(20)])).value == 1
