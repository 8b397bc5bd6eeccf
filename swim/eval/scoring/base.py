"""What every scorer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from swim.core.episode import Episode
from swim.core.errors import UserError, name_some
from swim.core.rubric import Rubric, Scale, Scores, Task
from swim.core.spelling import clean_text


def within(scale: Scale, estimate: float) -> float:
    return float(min(max(estimate, scale.min), scale.max))


class Scorer(ABC):
    """Gives a text a score on each trait of its task. Its constructor only records settings."""

    kind: ClassVar[str] = "custom"
    rubric: Rubric
    texts_cut = 0
    """How many texts so far were too long to be read whole."""

    def __init_subclass__(cls) -> None:
        """A user's class must not be stored under its parent's kind, or the parent would be loaded in its place."""
        super().__init_subclass__()
        if not cls.__module__.startswith("swim."):
            cls.kind = Scorer.kind

    def setup(self, rubric: Rubric, device: torch.device) -> None:
        """Become an untrained scorer for `rubric`."""
        self.rubric = rubric

    def check(self, examples: Sequence[Episode]) -> None:  # noqa: B027
        """Raise a `UserError` naming any of the user's texts that could not be read whole."""

    def check_ahead(self, rubric: Rubric, examples: Sequence[Episode]) -> None:  # noqa: B027
        """Before `setup`, and without weights: raise a `UserError` if it could not be trained on these."""

    def fit(self, train: Sequence[Episode], val: Sequence[Episode]) -> None:  # noqa: B027
        """Learn whatever needs no gradient steps."""

    @abstractmethod
    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        """A value on the scale of every trait of each example's task, from its `task` and `text` alone."""

    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        """Like `score`, but unrounded: anywhere between the ends of each scale."""
        return self.score(examples)

    def for_new_tasks(self, tasks: dict[str, Task]) -> "Scorer":
        """A scorer for other assignments, each of which borrows the name and scales of a task that this one knows."""
        return self

    def misfiled(self, examples: Sequence[Episode]) -> dict[str, str | None]:
        """The tasks whose essays are mostly on another topic, each with the task that they do fit, if any."""
        return {}

    def rounded(self, examples: Sequence[Episode], estimates: Sequence[Scores]) -> list[Scores]:
        """The nearest value on its scale to each estimate."""
        return [
            {trait: s.values[s.level(scores[trait])] for trait, s in self.rubric.tasks[example.task].traits.items()}
            for example, scores in zip(examples, estimates, strict=True)
        ]

    def score_texts(self, texts: Sequence[str], task: str | int | None = None) -> list[Scores]:
        """Score plain strings that answer the task of this name, which is needed if there are several."""
        if isinstance(texts, str):
            raise UserError("score_texts takes a list of texts. Put a single one in brackets.")
        tasks = list(self.rubric.tasks)
        if (name := tasks[0] if task is None and len(tasks) == 1 else str(task)) not in tasks:
            raise UserError(f"Give as `task` one of {name_some(tasks, 20)}, not {task!r}.")
        examples = [Episode(f"texts[{i}]", name, "test", clean_text(text), {}) for i, text in enumerate(texts)]
        self.check(examples)
        return self.score(examples)

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""

    @abstractmethod
    def save(self, model_dir: Path) -> None: ...

    @abstractmethod
    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        """Become the scorer that `save` wrote."""

    def freeze(self) -> None:  # noqa: B027
        """From now on it only scores, and may take whatever form does that fastest."""


class NeuralScorer(Scorer):
    """A scorer that is trained by gradient steps on `network`."""

    network: nn.Module

    @abstractmethod
    def losses(self, examples: Sequence[Episode]) -> Tensor:
        """One loss for each example."""
