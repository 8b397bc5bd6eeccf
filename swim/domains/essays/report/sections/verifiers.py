"""Table 4 of the SWIM paper: how well each verifier agrees with human raters."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from swim.core.episode import Episode
from swim.core.errors import name_some
from swim.core.rubric import Rubric
from swim.domains.essays.report.columns import PROVENANCE
from swim.domains.essays.report.essay_sets import Figures, reading_rows
from swim.domains.essays.report.folds import Folds
from swim.domains.essays.report.score_agreement import qwk_figures
from swim.domains.essays.report.sections.cells import qwk_headings, shaded
from swim.eval.report.blocks import Section, Table, combine
from swim.eval.report.runs import StoredRun, by_method, numbered
from swim.eval.scoring.stored import fitted_to

REFERENCES = {"length_qwk": "Word count alone", "rater_qwk": "Two human raters"}
LEAD = (
    "A verifier is an automatic scorer. Here is its agreement (QWK) with human raters on held-out real essays. "
    "It should beat word count alone; two raters' agreement with each other shows what can be hoped for."
)


def verifier_section(runs: Sequence[StoredRun], folds: Folds) -> Section:
    corpora = defaultdict(list)
    for run in runs:
        corpora[folds.of(run).corpus, run.split].append(run)
    tables = []
    everything: dict[str, Any] = {}
    for number, ((_, split), alike) in enumerate(corpora.items(), 1):
        rubric = folds.of(alike[0]).rubric
        figures: dict[str, dict[str, Any]] = {}
        for name, repeats in by_method(alike).items():
            each = [_figures(run, rubric) for run in repeats]
            caution = PROVENANCE.get(fitted_to(repeats[0].model_dir), "") if repeats[0].model_dir else ""
            label = f"{name} ({caution})" if caution else name
            figures[label] = {key: combine(found.get(key) for found in each) for key in each[0]}
            everything[numbered(name, everything)] = figures[label] | {"caution": caution or None}
        known = {key: title for key, title in REFERENCES.items() if any(f[key] is not None for f in figures.values())}
        parts = qwk_headings(rubric, [essay for run in alike for essay in _essays(run)])
        parts["trait"] |= known
        where = f", data {number}" if len(corpora) > 1 else ""
        for part, columns in parts.items():
            rows = [[name, *(shaded(found.get(key)) for key in columns)] for name, found in figures.items()]
            note = f"On the {'validation' if split == 'val' else 'test'} split of tasks {name_some(rubric.tasks)}."
            tables.append(Table(f"By {part}{where}", note if part == "trait" else "", ["", *columns.values()], rows))
    return Section("Verifiers", LEAD, tables, everything)


def _essays(run: StoredRun) -> list[Episode]:
    return [Episode(row["id"], row["task"], "test", "", row["target"]) for row in run.rows]


def _figures(run: StoredRun, rubric: Rubric) -> Figures:
    with reading_rows(run, "scores"):
        agreement = qwk_figures(rubric, [row["predicted"] for row in run.rows], _essays(run))
    return {**agreement, **{key: run.metrics.get(f"{run.split}/{key}") for key in REFERENCES}}
