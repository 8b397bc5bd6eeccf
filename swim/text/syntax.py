"""Syntactic complexity from spaCy's dependency parse, as appendix C of the SWIM paper defines it."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from swim.core.errors import UserError
from swim.text.placeholders import substitute_placeholders

ENGLISH_MODEL = "en_core_web_sm"
CLAUSE_LABELS = frozenset({"ccomp", "xcomp", "advcl", "acl", "relcl", "csubj", "csubjpass"})
UNUSED_COMPONENTS = ("tagger", "attribute_ruler", "lemmatizer", "ner")


def complexity(document: Any) -> dict[str, float]:
    """`clauses` per sentence, and the mean over sentences of their greatest `depth`. Empty without a sentence."""
    sentences = list(document.sents)
    if not sentences:
        return {}
    return {
        "clauses": 1 + sum(token.dep_ in CLAUSE_LABELS for token in document) / len(sentences),
        "depth": fmean(max(len(list(token.ancestors)) for token in sentence) for sentence in sentences),
    }


class Parser:
    """An installed spaCy model. `name` is what a figure cites."""

    def __init__(self, model: str = ENGLISH_MODEL) -> None:
        try:
            import spacy

            self.pipeline = spacy.load(model, exclude=UNUSED_COMPONENTS)
        except (ImportError, OSError) as error:
            raise UserError(
                f"Syntax needs spaCy and its model {model}: run `pip install '.[syntax]'` in swim's folder, "
                f"then `python -m spacy download {model}`."
            ) from error
        if "parser" not in self.pipeline.pipe_names:
            raise UserError(f"The spaCy model {model} has no dependency parser. Name one that has.")
        meta = self.pipeline.meta
        self.name = f"spaCy {meta['lang']}_{meta['name']} {meta['version']}"

    def measure(self, texts: Iterable[str]) -> list[dict[str, float]]:
        plain = (" ".join(substitute_placeholders(text)[0].split()) for text in texts)  # spaCy parses spaces as words
        return [complexity(document) for document in self.pipeline.pipe(plain, batch_size=32)]
