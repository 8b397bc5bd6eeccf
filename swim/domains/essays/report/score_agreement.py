"""How well a scorer's verdicts agree with the scores that were asked for, with intervals."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from swim.core.episode import Episode
from swim.core.rubric import Rubric, Scores
from swim.domains.essays.alignment import par
from swim.domains.essays.profiles import strength
from swim.domains.essays.report.essay_sets import EssaySet
from swim.domains.essays.report.judges import Judge
from swim.eval.agreement import (
    averages,
    count_pools,
    kappa,
    kappa_terms,
    kappas,
    mean_of_defined,
    measured_cells,
    pools_by_task,
)
from swim.eval.intervals import Estimate, bootstrap, estimate, mean, resampled

TRAIT_GROUPS = {
    # The paper's own grouping comes first; then other rubrics' usual names.
    "content": ("content", "prompt_adherence", "language", "narrativity", "ideas", "development", "evidence"),
    "form": (
        *("organization", "word_choice", "sentence_fluency", "conventions"),
        *("organisation", "cohesion", "syntax", "vocabulary", "phraseology", "grammar", "mechanics", "spelling"),
    ),
}
LENGTH_NEIGHBOURS = 5


def _resampled_kappas(rubric: Rubric, predicted: Sequence[Scores], essays: Sequence[Episode]) -> dict[str, np.ndarray]:
    """Sets of one size are resampled alike, so the figures of two that share their profiles are paired."""
    cells = measured_cells(rubric, essays)
    terms = kappa_terms(rubric, cells, predicted, essays)
    return averages(cells, resampled(lambda weights: kappas(weights @ terms), len(essays)))


def qwk_figures(rubric: Rubric, predicted: Sequence[Scores], essays: Sequence[Episode]) -> dict[str, Estimate | None]:
    """The QWK metrics of a run, and the means over traits of content and of form."""
    found = _resampled_kappas(rubric, predicted, essays)
    for group, traits in TRAIT_GROUPS.items():
        if members := [found[key] for trait in traits if (key := f"qwk_trait/{trait}") in found]:
            found[f"qwk_{group}"] = mean_of_defined(members)
    return {name: estimate(values, len(essays)) for name, values in found.items()}


def qwk_gain(
    rubric: Rubric, after: Sequence[Scores], before: Sequence[Scores], essays: Sequence[Episode]
) -> Estimate | None:
    first, second = (_resampled_kappas(rubric, predicted, essays)["qwk"] for predicted in (after, before))
    return estimate(first - second, len(essays))


def qwk_at_fixed_length(rubric: Rubric, predicted: Sequence[Scores], essays: Sequence[Episode]) -> Estimate | None:
    """Kappa in which chance means swapping targets among the five essays on a task (or pool) nearest in length.

    It is 0 if, length being equal, the scores say nothing of the target, and 1 if they match it. The bootstrap draws
    whole groups of five.
    """
    cells = measured_cells(rubric, essays)
    groups = _length_groups(essays, pools_by_task(cells))
    observed, by_chance = np.zeros((2, len(groups), count_pools(cells)))
    for number, rows in enumerate(groups):
        for trait in rubric.traits:
            pairs = np.array(
                [(essays[i].scores[trait], predicted[i][trait]) for i in rows if trait in essays[i].scores]
            )
            if len(pairs) > 1:
                pool, costs = cells[essays[rows[0]].task, trait], (pairs[:, :1] - pairs[:, 1]) ** 2
                observed[number, pool] = costs.trace()
                by_chance[number, pool] = (costs.sum() - costs.trace()) / (len(pairs) - 1)
    return bootstrap(
        lambda weights: averages(cells, kappa(weights @ observed, weights @ by_chance))["qwk"], len(groups)
    )


def _length_groups(essays: Sequence[Episode], pools: dict[str, frozenset[int]]) -> list[np.ndarray]:
    together = defaultdict(list)
    for row in sorted(range(len(essays)), key=lambda row: len(essays[row].text.split())):
        if essays[row].task in pools:
            together[pools[essays[row].task]].append(row)
    enough = (rows for rows in together.values() if len(rows) >= 2 * LENGTH_NEIGHBOURS)
    return [group for rows in enough for group in np.array_split(rows, len(rows) // LENGTH_NEIGHBOURS)]


def measure_agreement(essay_set: EssaySet, scorer: str, judge: Judge) -> None:
    rubric, essays = essay_set.rubric, essay_set.essays
    if (predicted := judge.scores(essays)) is None:
        return
    essay_set.predicted[scorer] = predicted
    judged = list(zip(predicted, essays, strict=True))
    figures = qwk_figures(rubric, predicted, essays) | {
        "qwk_fixed_length": qwk_at_fixed_length(rubric, predicted, essays),
        "par": mean([par(scores, essay, rubric) if essay.text else 0 for scores, essay in judged]),
        "mean_score": mean([strength(scores, essay.task, rubric) for scores, essay in judged]),
    }
    if best := judge.scores(essay_set.best):
        figures["qwk_best_of"] = qwk_figures(rubric, best, essay_set.best)["qwk"]
    if start := judge.scores(essay_set.start):
        figures["qwk_start"] = qwk_figures(rubric, start, essays)["qwk"]
        figures["qwk_gain"] = qwk_gain(rubric, predicted, start, essays)
    essay_set.figures |= {("scorers", scorer, name): figure for name, figure in figures.items()}
