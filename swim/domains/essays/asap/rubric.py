"""ASAP's traits and scales (Table 1 of the SWIM paper), and the check of essays against them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from swim.core.episode import SPLITS, Episode, Split
from swim.core.errors import UserError, name_some
from swim.core.records import Corpus, LeftOut
from swim.core.rubric import Rubric, Scale

# The ArTS verifier writes its scores in the reverse of this order.
TRAITS = (
    "overall",
    "content",
    "prompt_adherence",
    "language",
    "narrativity",
    "organization",
    "conventions",
    "word_choice",
    "sentence_fluency",
)
_SOURCE_TRAITS = ("content", "prompt_adherence", "language", "narrativity")
_STORY_TRAITS = ("content", "organization", "conventions")
_WRITING_TRAITS = (*_STORY_TRAITS, "word_choice", "sentence_fluency")

SCALES = {
    task: {"overall": overall, **dict.fromkeys(traits, scale)}
    for task, overall, traits, scale in [
        ("1", Scale(2, 12), _WRITING_TRAITS, Scale(1, 6)),
        ("2", Scale(1, 6), _WRITING_TRAITS, Scale(1, 6)),
        ("3", Scale(0, 3), _SOURCE_TRAITS, Scale(0, 3)),
        ("4", Scale(0, 3), _SOURCE_TRAITS, Scale(0, 3)),
        ("5", Scale(0, 4), _SOURCE_TRAITS, Scale(0, 4)),
        ("6", Scale(0, 4), _SOURCE_TRAITS, Scale(0, 4)),
        ("7", Scale(0, 30), _STORY_TRAITS, Scale(0, 6)),
        ("8", Scale(0, 60), _WRITING_TRAITS, Scale(2, 12)),
    ]
}


class Unusable(Exception):
    """Why an essay is left out."""


@dataclass(frozen=True)
class RawEssay:
    """An essay as its files give it. A trait's score is the sum of its `ratings`, one cell for each rater."""

    file: str
    id: str
    task: str
    split: Split | None
    text: str
    ratings: dict[str, list[str]]

    def checked(self) -> Episode:
        if self.task not in SCALES:
            raise Unusable(f"its essay set is {self.task!r}, not one of 1 to 8")
        if self.split is None:
            raise Unusable("it is in none of the fold's id lists")
        if not (text := unquote(self.text)):
            raise Unusable("it has no text")
        scores = {trait: self._score(trait) for trait in SCALES[self.task] if trait in self.ratings}
        return Episode(self.id, self.task, self.split, text, scores)

    def _score(self, trait: str) -> float:
        cells, scale = self.ratings[trait], SCALES[self.task][trait]
        try:
            score = sum(map(float, cells))
        except ValueError:
            raise Unusable(f"its {trait} score is {' + '.join(map(repr, cells))}, not a number") from None
        if score not in scale:
            raise Unusable(f"its {trait} score is {score:g}, not a whole number from {scale.min} to {scale.max}")
        return round(score)


def unquote(text: str) -> str:
    """Undo the Kaggle table's field quoting, which the ArTS files kept as part of the text."""
    if text.startswith('"') and text.endswith('"'):
        text = text[1:-1].replace('""', '"')
    return text.strip()


def build_corpus(source: object, rubric: Rubric, essays: list[RawEssay], notes: Iterable[str]) -> Corpus:
    if repeated := [id_ for id_, count in Counter(essay.id for essay in essays).items() if count > 1]:
        raise UserError(f"{source} has essay {name_some(repeated)} more than once. Keep one row for each essay.")
    examples, left_out = [], []
    for essay in essays:
        try:
            examples.append(essay.checked())
        except Unusable as reason:
            left_out.append(LeftOut(f"{essay.file}, essay {essay.id}", str(reason)))
    if empty := [split for split in SPLITS if not any(example.split == split for example in examples)]:
        cause = f" Essays were left out, the first because {left_out[0].reason}." if left_out else ""
        raise UserError(f"{source} gives no {name_some(empty)} essays.{cause} Download the data again.")
    return Corpus(rubric, examples, left_out, list(notes))
