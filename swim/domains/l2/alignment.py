"""The edits between an essay and its corrected version, for corpora that mark none."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from rapidfuzz.distance import Indel, Prefix

from swim.domains.l2.kinds import UNKNOWN
from swim.domains.l2.writings import Edit, Marked
from swim.text.placeholders import PLACEHOLDER

TOKEN = re.compile(rf"(?:{PLACEHOLDER.pattern}|\w|(?<=\w)['\u2019](?=\w))+|[^\s\ufeff]")
SIMILAR = 0.7
LONGEST_ENDING = 4


def align(text: str, corrected: str) -> Marked:
    """Changes outside the longest common subsequence of words. Those of masks, such as *AGE*, are not the learner's."""
    if not corrected:
        return Marked(text, (), None)
    ours, theirs = list(TOKEN.finditer(text)), list(TOKEN.finditer(corrected))
    edits = []
    for start, end, their_start, their_end in _changes([m[0] for m in ours], [m[0] for m in theirs]):
        right = corrected[theirs[their_start].start() : theirs[their_end - 1].end()] if their_end > their_start else ""
        gap = ours[start].start() if start < len(ours) else len(text)
        span = (gap, ours[end - 1].end() if end > start else gap)
        wrong = text[span[0] : span[1]]
        if not PLACEHOLDER.search(f"{wrong} {right}"):
            edits.append(Edit(*span, right, classify(wrong, right)))
    return Marked(text, tuple(edits), corrected)


def classify(wrong: str, right: str) -> str:
    """The kind of an edit, as far as its letters tell it."""
    wrong_words, right_words = re.findall(r"\w+", wrong.lower()), re.findall(r"\w+", right.lower())
    if wrong.lower() == right.lower():
        return "capitalisation"
    if wrong_words == right_words:
        return "punctuation"
    if not wrong_words or not right_words:
        return "extra word" if wrong_words else "missing word"
    if "".join(wrong_words) == "".join(right_words):
        return "spacing"
    if sorted(wrong_words) == sorted(right_words):
        return "word order"
    if len(wrong_words) > 1 or len(right_words) > 1:
        return UNKNOWN
    wrong, right = _unaccented(wrong_words[0]), _unaccented(right_words[0])
    if wrong == right:
        return "accent"
    stem, longer = Prefix.similarity(wrong, right), max(len(wrong), len(right))
    if 2 * stem >= longer and longer - stem <= LONGEST_ENDING and wrong[-1] != right[-1]:
        return "word ending"
    return "spelling" if Indel.normalized_similarity(wrong, right) >= SIMILAR else "word choice"


def _changes(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Runs of changed tokens. A run in which every word was only touched up is one change a word."""
    for equal, group in groupby(Indel.opcodes(ours, theirs), key=lambda step: step.tag == "equal"):
        if equal:
            continue
        steps = list(group)
        start, end = steps[0].src_start, steps[-1].src_end
        their_start, their_end = steps[0].dest_start, steps[-1].dest_end
        old, new = ours[start:end], theirs[their_start:their_end]
        if len(old) == len(new) and all(map(_is_touched_up, old, new)):
            yield from ((start + i, start + i + 1, their_start + i, their_start + i + 1) for i in range(len(old)))
        else:
            yield start, end, their_start, their_end


def _is_touched_up(old: str, new: str) -> bool:
    return Indel.normalized_similarity(_unaccented(old.lower()), _unaccented(new.lower())) >= 0.5


def _unaccented(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
