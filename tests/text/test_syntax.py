import sys
from importlib.util import find_spec

import pytest

from swim import UserError
from swim.text.syntax import ENGLISH_MODEL, Parser, complexity
from tests.conftest import lacking


@pytest.fixture(scope="module")
def parser():
    if not (find_spec("spacy") and find_spec(ENGLISH_MODEL)):
        lacking("spacy", "needs spaCy and its English model (docs/report.md)")
    return Parser()


def test_clauses_and_depth_of_a_parse_worked_out_by_hand(parser):
    from spacy.tokens import Doc

    words = ["I", "think", "she", "wants", "to", "go", "Dogs", "bark"]
    labels = ["nsubj", "ROOT", "nsubj", "ccomp", "aux", "xcomp", "nsubj", "ROOT"]
    document = Doc(parser.pipeline.vocab, words, heads=[1, 1, 3, 1, 5, 3, 7, 7], deps=labels)
    assert complexity(document) == {"clauses": (3 + 1) / 2, "depth": (3 + 1) / 2}


def test_the_real_parser_is_not_misled_by_placeholders_or_spacing(parser):
    plain, odd, empty = parser.measure(["Alex thinks that dogs bark.", "@PERSON1 thinks\n\n that  dogs bark.", " "])
    assert plain == odd == {"clauses": 2, "depth": 2} and empty == {}
    assert parser.name.startswith("spaCy en_core_web_sm 3.")


def test_without_spacy_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(UserError, match=r"pip install '\.\[syntax\]'"):
        Parser()
