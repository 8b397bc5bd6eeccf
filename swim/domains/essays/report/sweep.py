"""Ask for one trait low and then high, all else being equal, and see which scores move."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.domains.essays.drawing import Drawing
from swim.domains.essays.profiles import PROFILES_FILE
from swim.domains.essays.report.essay_sets import EssaySet
from swim.domains.essays.report.judges import Judge
from swim.domains.essays.simulator import Simulator
from swim.domains.essays.targets import Target
from swim.eval.agreement import pool_cells, scored_by_pool
from swim.eval.intervals import mean
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun

PERCENTILES = (10, 90)
"""Among the real profiles of a task or pool. The ends of a scale may never have been seen in training."""

Pair = tuple[Target, Target]


def sweep_targets(essay_set: EssaySet, count: int) -> dict[str, list[Pair]]:
    """For each trait, `count` held-out profiles with that trait set low and high. A pair shares its seed."""
    pairs: dict[str, list[Pair]] = {}
    pools = pool_cells(essay_set.rubric, essay_set.essays)
    real = scored_by_pool(pools, essay_set.essays)
    for trait in essay_set.rubric.traits:
        scored = [essay for essay in essay_set.essays if trait in essay.scores]
        alike = {task: real[pools[task, trait]] for task in {essay.task for essay in scored}}
        ends = {
            task: np.percentile([essay.scores[trait] for essay in essays], PERCENTILES, method="nearest").tolist()
            for task, essays in alike.items()
        }
        movable = [essay for essay in scored if ends[essay.task][0] < ends[essay.task][1]]
        for number, essay in enumerate(islice(cycle(movable), count)):
            target = Target(essay.task, essay.scores, derive_seed("sweep", trait, number), (), 0)
            low, high = (replace(target, scores=essay.scores | {trait: score}) for score in ends[essay.task])
            pairs.setdefault(trait, []).append((low, high))
    return pairs


def can_write(run: StoredRun) -> bool:
    """Whether it has an adapter that `Simulator` can load."""
    return bool(run.model_dir and (run.model_dir / PROFILES_FILE).exists())


def write_sweep(essay_set: EssaySet, request: Request) -> None:
    run = essay_set.run
    if not (run and run.model_dir and can_write(run)):
        return
    pairs = sweep_targets(essay_set, request.sweep)
    targets = [(trait, target) for trait, both in pairs.items() for pair in both for target in pair]
    print(f"Writing {len(targets):,} essays with {run.name} for the sweep", flush=True)
    simulator = Simulator.load(run.model_dir, request.device, request.prompter_class, scorer_class=request.scorer_class)
    simulator.verifier = None  # every scorer of the report judges them afterwards
    batches = simulator.batches([target for _, target in targets], Drawing(allow_copies=True))
    for (trait, target), essay in zip(targets, (essay for batch in batches for essay in batch), strict=True):
        essay_set.sweep.setdefault(trait, []).append(Episode("", target.task, "test", essay.text, target.scores))


def measure_sweep(essay_set: EssaySet, scorer: str, judge: Judge) -> None:
    """Each score's rise, as a share of its range, over the rise that was asked of the moved trait."""
    for moved, essays in essay_set.sweep.items():
        lengths = _rises([len(essay.text.split()) for essay in essays])
        essay_set.figures["sweep", moved, "words"] = mean(lengths)
        if (predicted := judge.scores(essays)) is None:
            continue
        scales = [essay_set.rubric.tasks[essay.task].traits for essay in essays]
        asked = _rises([scale[moved].fraction(e.scores[moved]) for scale, e in zip(scales, essays, strict=True)])
        for trait in essay_set.rubric.traits:
            shares = [
                s[trait].fraction(p[trait]) if trait in s else np.nan for s, p in zip(scales, predicted, strict=True)
            ]
            response = _rises(shares) / asked
            essay_set.figures["sweep", moved, "scorers", scorer, trait] = mean(response[~np.isnan(response)])


def _rises(low_then_high: Sequence[float]) -> np.ndarray:
    return np.subtract(low_then_high[1::2], low_then_high[::2])
