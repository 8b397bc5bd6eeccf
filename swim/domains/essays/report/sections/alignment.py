"""Tables 2 and 5 and figures 2 and 3 of the SWIM paper, and the checks on a good QWK."""

from collections.abc import Iterator

import numpy as np

from swim.domains.essays.profiles import strength
from swim.domains.essays.report.columns import LENGTH, Column
from swim.domains.essays.report.score_agreement import LENGTH_NEIGHBOURS, TRAIT_GROUPS
from swim.domains.essays.report.sections.cells import (
    MARKS,
    by_scorer,
    judged,
    qwk_headings,
    scored_traits,
    shaded,
    title_of,
)
from swim.domains.essays.report.study import Study
from swim.eval.agreement import FEWEST_ESSAYS
from swim.eval.report.blocks import Cell, Chart, Section, Table
from swim.eval.report.charts import Panel, dots, lines

ASKED = "Scores asked for"
MOST_LEVELS = 5
LEAD = (
    "Quadratic weighted kappa (QWK) compares the score asked for with the score given, counting large "
    "misses more than small ones. It is found for each trait of each task, and then averaged. "
    f"Tasks with fewer than {FEWEST_ESSAYS} essays are pooled."
)


def alignment_section(study: Study) -> Section:
    main = study.main_column
    others = [column for column in study.columns if column is not main]
    draws = {name: max(s.draws for s in sets) for name, sets in study.methods.items()}
    chosen = {name: sum(len(s.best) for s in sets) for name, sets in study.methods.items()}
    stages = {"before": "qwk_start", "after": "qwk", "gain": "qwk_gain"}
    with_start = [name for name, sets in study.methods.items() if any(s.start for s in sets)]
    blocks = [
        by_scorer(study, "Under each scorer", MARKS, [(name, name, "qwk") for name in study.methods]),
        by_scorer(
            study,
            "With length held fixed",
            "Longer essays tend to score higher, so a model could agree well by controlling length and nothing else. "
            f"Here each essay is compared only with the {LENGTH_NEIGHBOURS - 1} on its task that are closest to it in "
            "length. Above 0, the writing itself carries the level.",
            [(name, name, "qwk_fixed_length") for name in study.methods],
        ),
        by_scorer(
            study,
            "What reinforcement learning added",
            "The model before and after wrote for the same profiles with the same seeds, and the interval is paired.",
            [(f"{name}: {word}", name, measure) for name in with_start for word, measure in stages.items()],
        ),
        by_scorer(
            study,
            "The best of several essays",
            "The scorer marked “chose” picked the closest essay for each profile, so the others are fairer judges.",
            [(f"{m}: best of {draws[m]}, {chosen[m]:,} profiles", m, "qwk_best_of") for m in study.simulators],
        ),
        *_parts(study, main, folded=False),
        *(table for column in others for table in _parts(study, column, folded=True)),
        _content_and_form(study, main),
        _distribution(study),
        *_sweeps(study),
    ]
    return Section("Scores", LEAD, blocks)


def _parts(study: Study, column: Column, folded: bool) -> Iterator[Table]:
    if not any(column.name in essay_set.predicted for essay_set in study.sets):
        return
    essays = [essay for essay_set in study.sets for essay in essay_set.essays]
    for part, measures in qwk_headings(study.rubric, essays).items():
        rows = [[name, *(judged(study, name, column, measure) for measure in measures)] for name in study.methods]
        yield Table(f"By {part}, under {column.heading}", "", ["", *measures.values()], rows, folded=folded)


def _content_and_form(study: Study, column: Column) -> Chart | None:
    members = {group: [t for t in scored_traits(study.rubric) if t in traits] for group, traits in TRAIT_GROUPS.items()}
    panels = [
        Panel(title_of(group), study.across("scorers", column.name, f"qwk_{group}"), 0, (0, 1)) for group in members
    ]
    if not all(any(figure is not None for figure in panel.series.values()) for panel in panels):
        return None
    listed = (f"{title_of(g)}: {', '.join(t.replace('_', ' ') for t in ts)}." for g, ts in members.items())
    note = f"QWK under {column.heading}. {' '.join(listed)}"
    return dots("What is said, and how it is written", note, panels, study.colours, same_scale=True)


def _distribution(study: Study) -> Chart | None:
    rubric = study.rubric
    levels = min(
        MOST_LEVELS, max(len(scale.values) for task in rubric.tasks.values() for scale in task.traits.values())
    )

    def shares(strengths: list[float]) -> tuple[list[float], list[float]]:
        counts = np.bincount(np.floor(np.array(strengths) * (levels - 1) + 0.5).astype(int), minlength=levels)
        return np.linspace(0, 1, levels).tolist(), (100 * counts / counts.sum()).tolist()

    profiles = {essay.id: essay for essay_set in study.sets for essay in essay_set.essays}
    asked = shares([strength(essay.scores, essay.task, rubric) for essay in profiles.values()])
    panels = []
    for column in (column for column in study.columns if column.name != LENGTH):
        series = {ASKED: asked}
        for name, sets in study.methods.items():
            given = (pair for s in sets for pair in zip(s.predicted.get(column.name, []), s.essays, strict=False))
            if strengths := [strength(scores, essay.task, rubric) for scores, essay in given]:
                series[name] = shares(strengths)
        panels.append(Panel(f"Scorer: {column.heading}", series, covers=(0,)))
    note = "A model that can only write well, or only badly, piles up at one end."
    colours = study.colours | {ASKED: "#b8c0c9"}
    return lines(
        "The spread of scores", note, panels, "Overall score, from lowest (0) to highest (1)", colours, "% of essays"
    )


def _sweeps(study: Study) -> Iterator[Table]:
    note = (
        "Each row asks for one trait low and then high, with the others unchanged. A cell is the rise in that column's "
        "score over the rise asked for. With separate control, the diagonal is 1 and the rest 0."
    )
    for column in sorted(study.columns, key=lambda column: column is not study.main_column):
        for name in study.simulators:
            traits = list(dict.fromkeys(trait for essay_set in study.methods[name] for trait in essay_set.sweep))
            rows = []
            for moved in traits:
                rises = [study.figure(name, "sweep", moved, "scorers", column.name, trait) for trait in traits]
                words = Cell(study.figure(name, "sweep", moved, "words"), 0, signed=True)
                rows.append([f"{title_of(moved)} raised", *(shaded(r, digits=2, signed=True) for r in rises), words])
            if rows:
                title = f"Moving one trait: {name}, under {column.heading}"
                columns = ["", *map(title_of, traits), "Words gained"]
                yield Table(title, note, columns, rows, folded=column is not study.main_column)
