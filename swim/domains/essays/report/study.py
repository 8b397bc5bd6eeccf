"""All that was measured on one corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from swim.core.rubric import Rubric
from swim.domains.essays.public_ids import public_ids
from swim.domains.essays.report.columns import LENGTH, Column
from swim.domains.essays.report.essay_sets import REAL, EssaySet
from swim.eval.report.blocks import Figure, combine
from swim.eval.report.charts import INK, palette
from swim.eval.report.runs import by_method


@dataclass
class Study:
    """Generated sets and then real ones, with the scorers that judged them and the tools that measured them.

    `parser` is a name, or else `no_parser` says why there is none.
    """

    sets: Sequence[EssaySet]
    columns: Sequence[Column]
    checker: str
    parser: str | None
    no_parser: str

    @property
    def rubric(self) -> Rubric:
        return self.sets[0].rubric

    @cached_property
    def methods(self) -> dict[str, list[EssaySet]]:
        return by_method(self.sets)

    @cached_property
    def simulators(self) -> list[str]:
        return [name for name in self.methods if name != REAL]

    @cached_property
    def colours(self) -> dict[str, str]:
        return palette(self.simulators) | {REAL: INK}

    @cached_property
    def main_column(self) -> Column:
        """The scorer least open to doubt: it judged every run, rewarded none and saw no test essay."""

        def doubts(column: Column) -> tuple[bool, int, bool, bool]:
            unjudged = sum(column.name not in essay_set.predicted for essay_set in self.sets)
            return column.name == LENGTH, unjudged, column.rewarded(self.sets), bool(column.caution)

        return min(self.columns, key=doubts)

    def figure(self, method: str, *key: str) -> Figure:
        return combine(essay_set.figures.get(key) for essay_set in self.methods[method])

    def across(self, *key: str, real: bool = True) -> dict[str, Figure]:
        return {method: self.figure(method, *key) for method in (self.methods if real else self.simulators)}

    def to_json(self) -> dict[str, Any]:
        methods: dict[str, Any] = {}
        for name, sets in self.methods.items():
            methods[name] = {
                "runs": [essay_set.run.path.name for essay_set in sets if essay_set.run],
                "rewarded_by": [column.name for column in self.columns if column.rewarded(sets)],
                "best_of": [essay_set.draws for essay_set in sets],
                "near_duplicate_ids": [name for essay_set in sets for name in _public_near_duplicates(essay_set)],
            }
            for *path, last in dict.fromkeys(key for essay_set in sets for key in essay_set.figures):
                place = methods[name]
                for part in path:
                    place = place.setdefault(part, {})
                place[last] = self.figure(name, *path, last)
        cautions = {column.name: column.caution or None for column in self.columns}
        return {"checker": self.checker, "parser": self.parser, "scorer_cautions": cautions, "methods": methods}


def _public_near_duplicates(essay_set: EssaySet) -> list[str]:
    shown = public_ids(essay_set.fold.examples or essay_set.essays)
    return [shown[name] for name in essay_set.near_duplicates]
