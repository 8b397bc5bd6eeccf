"""A scorer knows tasks by name, and another file may give the same names to other assignments."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING

from swim.core.episode import Episode, text_key
from swim.core.errors import UserError
from swim.core.rubric import Rubric

if TYPE_CHECKING:
    from swim.eval.scoring.base import Scorer

LEAST_LIKENESS = 0.8


def is_rewording(text: str, known: str) -> bool:
    """Whether two assignments differ by no more than a correction, or one is not given."""
    first, second = text_key(text), text_key(known)
    if first in second or second in first:
        return True
    return SequenceMatcher(None, text.casefold().split(), known.casefold().split(), False).ratio() >= LEAST_LIKENESS


def tasks_worded(rubric: Rubric, text: str) -> list[str]:
    """Those whose assignment is `text`."""
    return [name for name, task in rubric.tasks.items() if text and text_key(task.text) == text_key(text)]


def refuse_other_scales(known: Rubric, rubric: Rubric, source: str | Path) -> None:
    """Stop unless a scorer that was trained on `known` gives every trait of `rubric` on the same scale."""
    for name, task in rubric.tasks.items():
        scales = known.tasks[name].traits if name in known.tasks else {}
        for trait, scale in task.traits.items():
            if trait not in scales or scales[trait].values != scale.values:
                raise UserError(
                    f"The verifier {source} was not trained to score {trait} from {scale.min} to {scale.max} "
                    f"on task {name}. Train one on this data."
                )


def refuse_other_tasks(scorer: Scorer, rubric: Rubric, examples: Sequence[Episode], source: str | Path) -> None:
    """Stop unless each task of the data is the scorer's task of that name, by its assignment and by its essays."""
    known = scorer.rubric.tasks
    moved = {task: fits for task, fits in scorer.misfiled([e for e in examples if e.task in known]).items() if fits}
    for name in [name for name in rubric.tasks if name in known]:
        text = rubric.tasks[name].text
        if text != known[name].text and (same := tasks_worded(scorer.rubric, text)) and name not in same:
            moved[name] = same[0]
        if name in moved:
            raise UserError(
                f"Task {name} of this data is task {moved[name]} of the verifier {source}. "
                "Name the tasks as they were named when it was trained, or train a verifier on this data."
            )
        if not is_rewording(text, known[name].text):
            raise UserError(
                f"Task {name} of the verifier {source} is another assignment ({known[name].text[:60]!r}). "
                "Train a verifier on this data."
            )
