"""The surface of weak and strong essays, beside that of the real essays whose profiles they were written for."""

from collections.abc import Sequence

import numpy as np

from swim.domains.essays.report.essay_sets import EssaySet, by_fold
from swim.eval.intervals import Estimate, bootstrap, mean, weighted_median
from swim.eval.report.cache import cached
from swim.text.checker import CATEGORIES, Checker
from swim.text.overlap import repeated_share
from swim.text.syntax import Parser
from swim.text.vocabulary import Vocabulary, mattr

SYNTAX = ("clauses", "depth")
MEASURES = (*CATEGORIES, "rare_words", "mattr", "repeated", *SYNTAX)
PARSED_IN_A_COHORT = 250
"""About the size of the paper's cohorts. Parsing takes longer than all other measures together."""

Measures = dict[str, float | None]


def ratio_of_means(generated: np.ndarray, real: np.ndarray) -> Estimate | None:
    return bootstrap(lambda weights: (weights @ generated) / (weights @ real), len(generated))


def ratio_of_medians(generated: np.ndarray, real: np.ndarray) -> Estimate | None:
    return bootstrap(lambda weights: weighted_median(generated, weights) / weighted_median(real, weights), len(real))


def median(values: np.ndarray) -> Estimate | None:
    return bootstrap(lambda weights: weighted_median(values, weights), len(values))


def measure_realism(sets: Sequence[EssaySet], checker: Checker, parser: Parser | None) -> None:
    measures = _measure_texts(sets, checker, parser)
    vocabularies = {f: Vocabulary.of(e.text for e in f.split("train")) for f in by_fold(sets) if f.examples}
    for essay_set in sets:
        known = vocabularies.get(essay_set.fold)
        own, real = (
            [measures[e.text] | {"rare_words": known.rare_share(e.text) if known else None} for e in essays]
            for essays in (essay_set.essays, essay_set.originals if essay_set.run else [])
        )
        for cohort, rows in essay_set.cohorts().items():
            # Other sets may have had further texts parsed, and a run's figure must not depend on its company.
            parsed = [] if cohort == "all" else rows[:PARSED_IN_A_COHORT]
            figures = {"essays": len(rows), "words": median(_values(own, "words", rows))}
            if real:
                figures["words_ratio"] = ratio_of_medians(_values(own, "words", rows), _values(real, "words", rows))
            for name in MEASURES:
                among = [row for row in (parsed if name in SYNTAX else rows) if own[row].get(name) is not None]
                figures[name] = mean(_values(own, name, among))
                if real:
                    paired = [row for row in among if real[row].get(name) is not None]
                    figures[f"{name}_ratio"] = ratio_of_means(_values(own, name, paired), _values(real, name, paired))
            essay_set.figures |= {(cohort, name): figure for name, figure in figures.items()}


def _values(measures: Sequence[Measures], name: str, rows: Sequence[int]) -> np.ndarray:
    return np.array([measures[row][name] for row in rows], float)


def _parsed_rows(essay_set: EssaySet) -> list[int]:
    cohorts = essay_set.cohorts()
    return cohorts["low"][:PARSED_IN_A_COHORT] + cohorts["high"][:PARSED_IN_A_COHORT]


def _measure_texts(sets: Sequence[EssaySet], checker: Checker, parser: Parser | None) -> dict[str, Measures]:
    """Each distinct text once. One without words has a length and nothing else."""

    def check(new: list[str]) -> list[dict[str, float]]:
        print(f"Checking {len(new):,} essays with {checker.name}", flush=True)
        return [rates.by_category if rates.words else {} for rates in checker.rates_of(new)]

    texts = list(dict.fromkeys(essay.text for essay_set in sets for essay in essay_set.essays))
    measures: dict[str, Measures] = {
        text: {"words": len(text.split()), **errors}
        | ({"mattr": mattr(text), "repeated": repeated_share(text)} if errors else {})
        for text, errors in zip(texts, cached(("errors", checker.name), texts, check), strict=True)
    }
    if parser:

        def parse(new: list[str]) -> list[dict[str, float]]:
            print(f"Parsing {len(new):,} essays with {parser.name}", flush=True)
            return parser.measure(new)

        sides = ((side, _parsed_rows(s)) for s in sets for side in (s.essays, s.originals) if side)
        texts = list(dict.fromkeys(side[row].text for side, rows in sides for row in rows))
        for text, syntax in zip(texts, cached(("syntax", parser.name), texts, parse), strict=True):
            measures[text] |= syntax
    return measures
