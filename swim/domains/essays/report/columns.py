"""Which scorer may judge which fold, and which scorers are one recipe trained on each fold in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from string import digits
from typing import Any

from swim.core.errors import UserError
from swim.core.hashing import digest, example_hash
from swim.domains.essays.report.essay_sets import EssaySet, by_fold
from swim.domains.essays.report.folds import Fold
from swim.domains.essays.report.judges import Judge
from swim.eval.report.runs import numbered, shared_name
from swim.eval.scoring.length import length_baseline
from swim.eval.scoring.task_match import refuse_other_scales

LENGTH = "Word count alone"
PROVENANCE = {"test": "fitted to test data", "unknown": "overlap unknown"}


@dataclass
class Column:
    """One scorer of a table. It has one judge for each fold, so all essays of a fold are judged alike."""

    name: str
    judges: dict[Fold, Judge] = field(default_factory=dict)

    @property
    def caution(self) -> str:
        return "" if self.name == LENGTH else PROVENANCE.get(next(iter(self.judges.values())).fitted_to, "")

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.caution})" if self.caution else self.name

    def rewarded(self, sets: Sequence[EssaySet]) -> bool:
        return any(s.run and s.fold in self.judges and self.judges[s.fold].rewarded(s.run) for s in sets)

    def chose(self, sets: Sequence[EssaySet]) -> bool:
        return any(s.run and s.fold in self.judges and self.judges[s.fold].evaluated(s.run) for s in sets)


def assign(judges: Sequence[Judge], sets: Sequence[EssaySet]) -> list[Column]:
    """A judge takes the folds whose runs it evaluated and, of those that it may judge, the one it was trained for."""
    learnt_from = cache(lambda fold, split: _hashes(fold, split, sets))
    recipes: dict[str, list[Column]] = {}
    for judge in judges:
        seen = set(judge.manifest.training_hashes if judge.manifest else ())
        kinship = {
            fold: len(seen & (expected := learnt_from(fold, judge.fitted_to))) / max(len(expected), 1)
            for fold in by_fold(sets)
            if _may_judge(judge, fold)
        }
        folds = [fold for fold, share in kinship.items() if share == max(kinship.values())]
        if folds := folds + [s.fold for s in sets if s.run and judge.evaluated(s.run)]:
            alike = recipes.setdefault(_recipe(judge), [])
            if (column := next((c for c in alike if c.judges.keys().isdisjoint(folds)), None)) is None:
                alike.append(column := Column(judge.name))
            column.judges |= dict.fromkeys(folds, judge)
    columns = [column for alike in recipes.values() for column in alike]
    for place, column in enumerate(columns):
        name = shared_name(judge.name for judge in column.judges.values()) or column.name
        column.name = numbered(name, [LENGTH, *(earlier.name for earlier in columns[:place])])
    return columns


def length_column(sets: Sequence[EssaySet]) -> Column:
    """It has judged every essay of the folds whose real essays are at hand."""
    column = Column(LENGTH)
    for fold, own in by_fold(sets).items():
        judge = column.judges[fold] = Judge(LENGTH, None, set())
        if fold.examples:
            scorer = length_baseline(fold.rubric, fold.split("train"), fold.split("val"))
            essays = [essay for essay_set in own for essay in essay_set.everything]
            judge.known = {(e.task, e.text): scores for e, scores in zip(essays, scorer.score(essays), strict=True)}
    return column


def _hashes(fold: Fold, split: Any, sets: Sequence[EssaySet]) -> set[str]:
    if fold.examples or split != "train":
        return {example_hash(example) for example in fold.split(split)}
    return {h for s in sets if s.fold is fold and s.run and s.run.manifest for h in s.run.manifest.training_hashes}


def _may_judge(judge: Judge, fold: Fold) -> bool:
    if judge.manifest is None:
        return judge.source is not None
    if not (fold.examples or judge.asked_for):  # without the essays, overlap cannot be ruled out
        return False
    try:
        if judge.fitted_to != "test":
            judge.manifest.refuse_overlap(judge.name, fold.examples)
        refuse_other_scales(judge.manifest.rubric, fold.rubric, judge.name)
    except UserError:
        return False
    return True


def _recipe(judge: Judge) -> str:
    model = (judge.manifest.kind, judge.manifest.settings) if judge.manifest else None
    return digest(judge.name.rstrip(digits), judge.fitted_to, model)
