import pytest

from swim.text.vocabulary import Vocabulary, mattr, words

TRAINING = ["The cat sat. Zebra zebra!", "the cat didn't", "The dog didn\u2019t"]


def test_words_leave_out_case_numbers_and_placeholders():
    assert words("@PERSON1 didn\u2019t see 3 'Niños' (well-fed).") == ["didn't", "see", "niños", "well", "fed"]


def test_a_word_is_rare_unless_two_different_essays_have_it():
    vocabulary = Vocabulary.of(TRAINING)
    assert vocabulary.rare_share("The zebra didn't quack, @CAPS1 cat.") == 2 / 5
    assert vocabulary.rare_share("12 ... @NUM1") is None


def test_a_training_essay_is_measured_as_if_it_were_left_out():
    for i, text in enumerate(TRAINING):
        others = Vocabulary.of(TRAINING[:i] + TRAINING[i + 1 :])
        assert Vocabulary.of(TRAINING).rare_share(text, in_training=True) == others.rare_share(text)


def test_mattr_averages_windows_of_fifty_and_takes_a_short_text_whole():
    fifty = [a + b for a in "abcde" for b in "abcdefghij"]
    assert mattr(" ".join([*fifty, "ej", "EJ"])) == pytest.approx((50 + 49 + 48) / 3 / 50)
    assert mattr("The cat, the 2 dogs.") == 3 / 4
    assert mattr("42") is None
