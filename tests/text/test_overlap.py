from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swim.text.overlap import TextIndex, phrases, repeated_share, rouge_l, tokens

TEXTS = st.lists(st.sampled_from(["the", "a", "cat", "dog", "sat", "ran"]), max_size=14)


def plain_rouge_l(first, second):
    lengths = [[0] * (len(second) + 1) for _ in range(len(first) + 1)]
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            lengths[i + 1][j + 1] = lengths[i][j] + 1 if a == b else max(lengths[i][j + 1], lengths[i + 1][j])
    return 2 * lengths[-1][-1] / max(len(first) + len(second), 1)


def test_rouge_l_of_the_example_in_lins_paper():
    assert rouge_l(tokens("Police killed the gunman."), tokens("police kill the gunman")) == 0.75
    assert rouge_l(tokens("Police killed the gunman."), tokens("the gunman kill police")) == 0.5


@given(st.lists(TEXTS, max_size=8), st.lists(TEXTS, max_size=5))
def test_the_index_finds_what_comparing_all_pairs_finds(indexed, texts):
    found = TextIndex(map(" ".join, indexed)).near_duplicates(texts)
    for words, other in zip(texts, found, strict=True):
        best = max((plain_rouge_l(words, candidate) for candidate in indexed), default=0)
        assert (None if other is None else plain_rouge_l(words, indexed[other])) == (best if best > 0.7 else None)


def test_edited_copies_are_found_on_either_side_of_the_threshold():
    rng = Random(0)
    words, weights = [f"w{i}" for i in range(400)], [1 / (rank + 1) for rank in range(400)]
    indexed = [rng.choices(words, weights, k=rng.randint(20, 40)) for _ in range(300)]

    def edited(text):
        kept = [rng.choice([word] * 5 + ["new", rng.choice(words)]) for word in text if rng.random() < 0.9]
        return kept + rng.choices(words, weights, k=rng.choice([0, 0, 8]))

    copies = [edited(text) for text in indexed]
    expected = [i if plain_rouge_l(copy, indexed[i]) > 0.7 else None for i, copy in enumerate(copies)]
    assert 50 < expected.count(None) < 250
    assert TextIndex(map(" ".join, indexed)).near_duplicates(copies) == expected


def test_exactly_seven_tenths_is_not_a_near_duplicate():
    index = TextIndex(["a b c d e f g h i j"])
    assert index.near_duplicates([tokens("a b c d e f g j i x"), tokens("a b c d e f g x y z")]) == [0, None]


def test_phrases_are_runs_of_eight_words_within_one_text():
    index = TextIndex(["A b c d, e f g h i", "j k l"])
    assert index.has_phrases(phrases(tokens("x a b c d e f g h i j"))).tolist() == [False, True, True, False]
    assert len(phrases(tokens("too short"))) == 0


def test_repetition_counts_runs_of_four_words_seen_before():
    assert repeated_share("It is so fun. It is so fun. It is") == pytest.approx(3 / 7)
    assert repeated_share("No no no") == 0
