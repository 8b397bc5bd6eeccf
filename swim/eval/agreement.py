"""Quadratic weighted kappa, for each task and trait.

Kappa over a scale's full range depends only on five sums over the ratings, which can be weighted to give every resample
of a bootstrap at once. Kappa on one essay is 0 whatever the score, so tasks with few essays are pooled.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from swim.core.episode import Episode
from swim.core.records import Corpus
from swim.core.rubric import Rubric, Scores

Cell = tuple[str, str]
"""A task and one of its traits."""

TERMS = 5
FEWEST_ESSAYS = 10


def pool_cells(rubric: Rubric, examples: Sequence[Episode], fewest: int = FEWEST_ESSAYS) -> dict[Cell, int]:
    """Number the pools in which cells are measured. A cell with `fewest` scored essays is a pool by itself.

    Smaller ones of one trait and scale form one pool, which takes in the next smallest cell if it is still too small.
    """
    sizes = Counter(cell for _, cell in {(e.id, (e.task, trait)) for e in examples for trait in e.scores})
    alike = defaultdict(list)
    for name, task in rubric.tasks.items():
        for trait, scale in task.traits.items():
            alike[trait, scale.min, scale.max, scale.step].append((name, trait))
    pools: list[list[Cell]] = []
    for cells in alike.values():
        small = [cell for cell in cells if sizes[cell] < fewest]
        large = sorted((cell for cell in cells if sizes[cell] >= fewest), key=lambda cell: -sizes[cell])
        if large and 0 < sum(sizes[cell] for cell in small) < fewest:
            small.append(large.pop())
        pools += filter(None, [small, *([cell] for cell in large)])
    numbers = {cell: number for number, pool in enumerate(pools) for cell in pool}
    return {(name, trait): numbers[name, trait] for name, task in rubric.tasks.items() for trait in task.traits}


def measured_cells(rubric: Rubric, examples: Sequence[Episode]) -> dict[Cell, int]:
    """`pool_cells` without the cells that have no essay, or whose whole pool has only one."""
    pools = pool_cells(rubric, examples)
    essays = {pool: {(e.task, e.id) for e in some} for pool, some in scored_by_pool(pools, examples).items()}
    scored = {(example.task, trait) for example in examples for trait in example.scores}
    return {cell: pool for cell, pool in pools.items() if cell in scored and len(essays[pool]) > 1}


def scored_by_pool(cells: dict[Cell, int], examples: Sequence[Episode]) -> dict[int, list[Episode]]:
    """The examples that have a score in each pool, and none for any other."""
    scored = defaultdict(list)
    for example in examples:
        for trait in example.scores:
            scored[cells[example.task, trait]].append(example)
    return scored


def count_pools(cells: dict[Cell, int]) -> int:
    return max(cells.values(), default=0) + 1


def pools_by_task(cells: dict[Cell, int]) -> dict[str, frozenset[int]]:
    """Tasks with equal values are measured together."""
    pools = defaultdict(set)
    for (task, _), pool in cells.items():
        pools[task].add(pool)
    return {task: frozenset(own) for task, own in pools.items()}


def kappa_terms(
    rubric: Rubric, cells: dict[Cell, int], predicted: Sequence[Scores], examples: Sequence[Episode]
) -> sparse.csr_array:
    """A row for each example, with what it adds to the `TERMS` sums of each pool."""
    entries = []
    for row, (scores, example) in enumerate(zip(predicted, examples, strict=True)):
        for trait in example.scores.keys() & scores.keys():
            scale = rubric.tasks[example.task].traits[trait]
            for score in (example.scores[trait], scores[trait]):
                if score not in scale:
                    raise ValueError(f"{example.id}: {score} is not on the scale of {trait}")
            if (cell := (example.task, trait)) in cells:
                entries.append((row, cells[cell], scale.level(example.scores[trait]), scale.level(scores[trait])))
    rows, pool, given, guess = np.array(entries, dtype=int).reshape(-1, 4).T
    terms = np.stack([np.ones_like(given), given, guess, given**2 + guess**2, (given - guess) ** 2], axis=1)
    places = rows.repeat(TERMS), (pool[:, None] * TERMS + np.arange(TERMS)).ravel()
    return sparse.csr_array((terms.ravel().astype(float), places), (len(examples), count_pools(cells) * TERMS))


def kappas(sums: np.ndarray) -> np.ndarray:
    """For each row of summed terms, each pool's kappa: NaN with no ratings, or one same score from both throughout."""
    count, given, guess, squares, cost = sums.reshape(len(sums), -1, TERMS).transpose(2, 0, 1)
    return kappa(cost * count, squares * count - 2 * given * guess)


def kappa(disagreement: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    return 1 - disagreement / np.where(by_chance > 0, by_chance, np.nan)


def averages(cells: dict[Cell, int], by_pool: np.ndarray) -> dict[str, np.ndarray]:
    """For each row of kappas: `qwk` (each trait averaged over its pools, then over traits), `qwk_by_task` (the other
    way round) and the parts of both. Undefined kappas are left out, and a pooled task has the figure of its pool.
    """

    def mean(columns: list[np.ndarray]) -> np.ndarray:
        return mean_of_defined(columns or [np.full(len(by_pool), np.nan)])

    of_trait, of_task = defaultdict(set), pools_by_task(cells)
    for (_, trait), pool in cells.items():
        of_trait[trait].add(pool)
    traits = {f"qwk_trait/{trait}": mean([by_pool[:, pool] for pool in pools]) for trait, pools in of_trait.items()}
    groups = {pools: mean([by_pool[:, pool] for pool in pools]) for pools in dict.fromkeys(of_task.values())}
    tasks = {f"qwk_task/{task}": groups[pools] for task, pools in of_task.items()}
    return {"qwk": mean(list(traits.values())), **traits, "qwk_by_task": mean(list(groups.values())), **tasks}


def mean_of_defined(columns: Sequence[np.ndarray]) -> np.ndarray:
    return np.ma.masked_invalid(np.stack(columns)).mean(0).filled(np.nan)


def agreement(rubric: Rubric, predicted: Sequence[Scores], examples: Sequence[Episode]) -> dict[str, float]:
    """Those `averages` that are defined, and `qwk_undefined`: the number of cells with one score on both sides."""
    cells = measured_cells(rubric, examples)
    by_pool = kappas(kappa_terms(rubric, cells, predicted, examples).sum(0)[None])
    metrics = {name: float(mean) for name, (mean,) in averages(cells, by_pool).items() if np.isfinite(mean)}
    seen: dict[Cell, set[float]] = defaultdict(set)
    for scores, example in zip(predicted, examples, strict=True):
        for trait in example.scores.keys() & scores.keys():
            seen[example.task, trait] |= {example.scores[trait], scores[trait]}
    return {**metrics, "qwk_undefined": sum(len(values) == 1 for values in seen.values())}


def rater_agreement(corpus: Corpus, examples: Sequence[Episode]) -> dict[str, float]:
    """The `agreement` of two raters with each other, on those of `examples` that have two."""
    ratings = corpus.rater_scores
    rated = [replace(example, scores=ratings[example.id][0]) for example in examples if example.id in ratings]
    return agreement(corpus.rubric, [ratings[example.id][1] for example in rated], rated)
