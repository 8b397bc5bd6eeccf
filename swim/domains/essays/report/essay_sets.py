"""The essays that a run wrote for held-out profiles, or that real students did."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.rubric import Rubric, Scores
from swim.domains.essays.profiles import strength
from swim.domains.essays.report.folds import Fold
from swim.eval.intervals import Estimate
from swim.eval.report.runs import StoredRun

REAL = "Real students"
LOW, HIGH = 0.33, 0.67

Figures = dict[str, Estimate | float | None]


@dataclass(eq=False)
class EssaySet:
    """Each `Episode` has the id and scores of a held-out essay, and the text written for that profile.

    Attributes:
        essays: The first draw for each profile, in a seeded random order that is the same in every set.
        run: What wrote them. Real essays have none.
        best: The run's own verifier's choice among `draws` draws, for the profiles that have as many.
        start: What the policy that GRPO began from wrote for the profiles of `essays`.
        sweep: By trait, essays written with that trait low and high in turn.
        near_duplicates: The ids of those `essays` that nearly repeat a training essay.
        predicted: By scorer, its scores for `essays`.
    """

    name: str
    fold: Fold
    essays: list[Episode]
    run: StoredRun | None = None
    best: list[Episode] = field(default_factory=list)
    draws: int = 1
    start: list[Episode] = field(default_factory=list)
    sweep: dict[str, list[Episode]] = field(default_factory=dict)
    near_duplicates: list[str] = field(default_factory=list)
    predicted: dict[str, list[Scores]] = field(default_factory=dict)
    figures: dict[tuple[str, ...], Estimate | float | None] = field(default_factory=dict)

    @property
    def rubric(self) -> Rubric:
        return self.fold.rubric

    @property
    def everything(self) -> list[Episode]:
        return [*self.essays, *self.best, *self.start, *(essay for pairs in self.sweep.values() for essay in pairs)]

    @property
    def originals(self) -> list[Episode]:
        """The real essays that the profiles came from, if the data is at hand."""
        return [self.fold.by_id[essay.id] for essay in self.essays] if self.fold.examples else []

    def cohorts(self) -> dict[str, list[int]]:
        """Positions in `essays`, by the strength that was asked for."""
        asked = [strength(essay.scores, essay.task, self.rubric) for essay in self.essays]
        return {
            "all": list(range(len(asked))),
            "low": [i for i, share in enumerate(asked) if share <= LOW],
            "high": [i for i, share in enumerate(asked) if share >= HIGH],
        }


def by_fold(sets: Iterable[EssaySet]) -> dict[Fold, list[EssaySet]]:
    folds = defaultdict(list)
    for essay_set in sets:
        folds[essay_set.fold].append(essay_set)
    return dict(folds)


def real_set(fold: Fold, sets: Sequence[EssaySet]) -> EssaySet:
    ids = {essay.id for essay_set in sets for essay in essay_set.essays}
    return EssaySet(REAL, fold, [fold.by_id[name] for name in sorted(ids, key=derive_seed)])


@contextmanager
def reading_rows(run: StoredRun, contents: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(
            f"The {contents} in {run.path} are damaged ({error!r}). Write them again with `swim test`."
        ) from error


def run_set(run: StoredRun, fold: Fold) -> EssaySet:
    drawn = defaultdict(list)
    for row in sorted(run.rows, key=lambda row: row.get("sample", 0)):
        drawn[row["id"]].append(row)
    profiles = [drawn[name] for name in sorted(drawn, key=derive_seed)]

    def essay(row: dict[str, Any]) -> Episode:
        if not isinstance(text := row["text"], str):
            raise TypeError(f"the text of {row['id']} is not a string")
        if run.config:
            scales = fold.rubric.tasks[row["task"]].traits
            fits = all(s in scales[t] for side in ("target", "predicted") for t, s in row.get(side, {}).items())
            if not (fits and row["target"].keys() <= row.get("predicted", scales).keys()):
                raise ValueError(f"the scores of {row['id']} do not fit the rubric")
        if fold.examples:
            return replace(fold.by_id[row["id"]], text=text)
        return Episode(row["id"], row["task"], run.split, text, row["target"])

    found = EssaySet(run.name, fold, [essay(rows[0]) for rows in profiles], run)
    if (draws := max(map(len, profiles))) > 1 and all("par" in row for row in run.rows):
        full = [rows for rows in profiles if len(rows) == draws]
        found.best = [essay(max(rows, key=lambda row: (row["par"], row["finished"]))) for rows in full]
        found.draws = draws
    if all("start" in rows[0] for rows in profiles):
        found.start = [essay(rows[0] | rows[0]["start"]) for rows in profiles]
    return found
