"""M2 files, which name no learner and mark no essay's end."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from swim.core.errors import UserError
from swim.core.records import LeftOut
from swim.core.spelling import clean_text
from swim.domains.l2.kinds import M2_CODES, UNKNOWN
from swim.domains.l2.writings import Edit, Marked, Writing, join

ANNOTATION = re.compile(r"A (-?\d{1,9}) (-?\d{1,9})\|\|\|([^|]*)\|\|\|(.*?)\|\|\|[^|]*\|\|\|[^|]*\|\|\|\s*(\w+)\s*")
# Of three spaces in a row the middle one is a token, which edits count.
BETWEEN_TOKENS = re.compile(r"(?<=\S) | (?=\S)")
NOT_CORRECTIONS = ("noop", "unk", "um")
OPENS = re.compile(r"(?:[(¿¡„]|\b(?:[cdjlmnst]|qu|un|[dn]ell|all)['\N{RIGHT SINGLE QUOTATION MARK}])$", re.IGNORECASE)
"""What no space follows: an opening mark, or a word whose vowel is elided."""


def read_m2(name: str, content: str) -> Iterator[Writing | LeftOut]:
    """The file as a learner, and each of its sentences as a writing."""
    sentences: list[tuple[int, str, list[re.Match[str]]]] = []
    for number, line in enumerate(clean_text(content).split("\n"), 1):
        if line == "S" or line.startswith("S "):
            sentences.append((number, line[2:], []))
        elif sentences and (annotation := ANNOTATION.fullmatch(line)):
            sentences[-1][2].append(annotation)
        elif line.strip():
            raise UserError(
                f"{name}, line {number} is neither `S tokens` nor an `A start end|||...` edit of six fields."
            )
    if not sentences:
        yield LeftOut(name, "the file is empty")
    for order, (number, sentence, annotations) in enumerate(sentences):
        learner = re.sub(r"\.m2(\.gz)?$", "", name, flags=re.IGNORECASE)
        yield Writing(f"{name}, line {number}", learner, order, sentence, partial(_marked, sentence, annotations))


def read_m2_essay(name: str, content: str, order: int) -> Writing | LeftOut:
    """The file as one essay, by the learner whom its folder is named after."""
    if not (sentences := [found for found in read_m2(name, content) if isinstance(found, Writing)]):
        return LeftOut(name, "the file is empty")
    raw = " ".join(sentence.raw for sentence in sentences)
    return Writing(name, name.partition("/")[0], order, raw, partial(_joined, sentences))


def _joined(sentences: Sequence[Writing]) -> Marked:
    text, edits = "", list[Edit]()
    for marked in (sentence.parse() for sentence in sentences):
        start = len(text) + bool(text)
        edits += [replace(edit, start=edit.start + start, end=edit.end + start) for edit in marked.edits]
        text = text.ljust(start) + marked.text
    return Marked.of(text, edits) if edits else Marked(text, (), text)


def _marked(sentence: str, annotations: list[re.Match[str]]) -> Marked:
    """The edits are the first annotator's."""
    text, spans = _detokenise(BETWEEN_TOKENS.split(sentence))
    first = min((annotation[5] for annotation in annotations), default="")
    own = [(int(a[1]), int(a[2]), a[3], a[4]) for a in annotations if a[5] == first]
    edits: list[Edit] = []
    reached = 0
    for start, end, code, correction in sorted(own, key=lambda edit: edit[:2]):
        if code.lower() in NOT_CORRECTIONS or not reached <= start <= end <= len(spans):
            continue
        left = spans[start][0] if start < len(spans) else len(text)
        right = spans[end - 1][1] if end > start else left
        correction, _ = _detokenise(correction.partition("||")[0].replace("-NONE-", "").split())
        if text[left:right] != correction:
            kind = M2_CODES.get(re.sub(r"^[MRU]:", "", code.upper()), UNKNOWN)
            edits.append(Edit(left, right, correction, kind))
            reached = end
    return Marked.of(text, edits) if edits else Marked(text, (), text)


def _detokenise(tokens: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """A checker would count the spaces that tokenising put before punctuation as the learner's errors."""
    text, spans = "", []
    for token in map(str.strip, tokens):
        if token:
            text = join(text, token if not text or OPENS.search(text[-6:]) else f" {token}")
        spans.append((len(text) - len(token), len(text)))
    return text, spans
