"""Real and simulated essays in a random order, for people to rate without knowing which is which."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from swim.core.episode import Episode
from swim.domains.essays.report.essay_sets import EssaySet
from swim.eval.report.runs import by_method
from swim.tables.writing import write_table

FROM_EACH_SOURCE = 20


def write_rating_sheet(sheet: Path, key: Path, sets: Sequence[EssaySet]) -> None:
    """As many essays from each source, spread evenly from its weakest target to its strongest."""
    rng = Random(0)
    items: list[tuple[EssaySet, Episode]] = []
    for repeats in by_method(sets).values():
        pool = [(essay_set, essay) for essay_set in repeats for essay in essay_set.essays if essay.text.strip()]
        pool.sort(key=lambda item: item[0].rubric.strength(item[1].task, item[1].scores))
        count = min(FROM_EACH_SOURCE, len(pool))
        items += [rng.choice(pool[len(pool) * i // count : len(pool) * (i + 1) // count]) for i in range(count)]
    rng.shuffle(items)
    traits = list(dict.fromkeys(trait for essay_set in sets for trait in essay_set.rubric.traits))
    blind, answers = [], []
    for number, (essay_set, essay) in enumerate(items, 1):
        task = essay_set.rubric.tasks[essay.task]
        scales = "; ".join(f"{trait} {s.show(s.min)} to {s.show(s.max)}" for trait, s in task.traits.items())
        blind.append([number, essay.task, task.text, scales, essay.text, *[None] * (len(traits) + 1)])
        answers.append([number, essay_set.name, essay.id, *(essay.scores.get(trait) for trait in traits)])
    write_table(sheet, ["item", "task", "assignment", "scales", "text", *traits, "student_or_model"], blind)
    write_table(key, ["item", "source", "id", *(f"target_{trait}" for trait in traits)], answers)
