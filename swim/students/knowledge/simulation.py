"""A class that runs freely on its own answers, beside the real one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from swim.students.knowledge.log import Log
from swim.students.knowledge.model import KnowledgeModel
from swim.students.knowledge.past import Past

TRIAL_SPREAD = 0.4


def run_freely(model: KnowledgeModel, log: Log, seed: int) -> Log:
    """The same problems at the same times, each outcome drawn given the drawn ones before it. No real one is read.

    The time taken grows with the square of a history's length: of a large log, pass a `sample`.
    """
    rng, step, answered = np.random.default_rng(seed), log.step, log.answered
    luck, ability = rng.random(len(log)), rng.normal(0, model.spread, len(log))[np.arange(len(log)) - step]
    simulated = replace(log, outcome=np.where(answered, 0, np.nan))
    for now in np.unique(step[answered]):
        due = answered & (step == now)
        so_far = (step <= now) & np.isin(log.student, log.student[due])
        simulated.outcome[due] = luck[due] < model.chances(simulated[so_far], due[so_far], ability[due])
    return simulated


def sample(log: Log, students: int = 300, steps: int = 150) -> np.ndarray:
    """A mask of the first steps of some students, the same each time."""
    drawn = np.random.default_rng(0).permutation(np.unique(log.student))[:students]
    return np.isin(log.student, drawn) & (log.step < steps)


def with_real_spread(model: KnowledgeModel, training: Log) -> KnowledgeModel:
    """The model with the `spread` at which simulated students differ in accuracy as much as the training ones.

    A run of luck raises the odds of later answers, which gives most of the differences but not all. The variance that
    a drawn ability adds is about proportional to its own, so two runs with the same luck are enough.
    """
    log = training[sample(training)]
    runs = (run_freely(replace(model, spread=spread), log, seed=0) for spread in (0, TRIAL_SPREAD))
    real, narrow, wide = (pd.Series(each.outcome).groupby(log.student).mean().var() for each in (log, *runs))
    share = (real - narrow) / (wide - narrow) if min(real, wide) > narrow else 0
    return replace(model, spread=TRIAL_SPREAD * min(float(share), 4) ** 0.5)


def opportunities(log: Log) -> np.ndarray:
    """Each row's place on the learning curve: 1 when the student first meets the skill. Study trials count."""
    return Past(log, np.arange(len(log)), log.skill).sum(np.ones((1, len(log))))[0].astype(int) + 1


def delays(log: Log, tested: np.ndarray) -> np.ndarray:
    """In each row of a test, the seconds from the student's last practice to the test's start; NaN in the rest."""
    last_practice = pd.Series(log.time).where(~tested).groupby(log.student).ffill()
    test_start = pd.Series(log.time).where(tested).groupby([log.student, np.cumsum(~tested)]).transform("min")
    return np.where(tested, test_start - last_practice, np.nan)


def compare_classes(
    model: KnowledgeModel, log: Log, curves: Mapping[str, np.ndarray], runs: int = 5, seed: int = 0
) -> pd.DataFrame:
    """Accuracy at each point of each curve, and its standard deviation between students, real and simulated.

    Args:
        model: One that tells right from wrong.
        log: The real class.
        curves: Each row's point on each curve, such as its opportunity or its test's delay; NaN if it is not on it.
        runs: The simulated classes to average.
        seed: That of the first class.

    Returns:
        The columns `real`, `simulated` and `answers`, by curve and point. The last row is ("spread", "students").
    """
    classes = [log, *(run_freely(model, log, seed + run) for run in range(runs))]
    outcomes = pd.DataFrame(np.column_stack([each.outcome for each in classes]))
    groups = {name: outcomes.groupby(points) for name, points in curves.items()}
    figures = {name: group.mean().assign(answers=group[0].count()) for name, group in groups.items()}
    spread = outcomes.groupby(log.student).mean().std().to_frame("students").T
    table = pd.concat(figures | {"spread": spread.assign(answers=log.answered.sum())}, names=["curve", "point"])
    simulated = table[list(range(1, runs + 1))].mean(axis=1)
    return pd.DataFrame({"real": table[0], "simulated": simulated, "answers": table["answers"]}).query("answers > 0")
