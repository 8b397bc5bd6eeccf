"""What judges a model's outputs: a reward while it trains, and an evaluator on held-out episodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from swim.core.data import SwimDataModule
from swim.core.records import Output


class Reward(ABC):
    """Judges rollouts. GRPO maximises the weighted sum of its rewards.

    Args:
        weight: This reward's factor in the sum.
    """

    bounds: tuple[float, float] = (0.0, 1.0)
    """The range of `score`. An empty output is given the worse end without being scored."""

    def __init__(self, weight: float = 1.0) -> None:
        self.weight = weight

    def check(self) -> None:  # noqa: B027
        """Raise a `UserError` if it is already plain that this reward would mislead. Stages may be unfinished."""

    def setup(self, data: SwimDataModule, device: torch.device) -> None:  # noqa: B027
        """Load what scoring needs, and refuse data that it cannot judge."""

    @abstractmethod
    def score(self, outputs: Sequence[Output]) -> Sequence[float]:
        """One value for each output; NaN leaves an output that could not be judged out of its group."""

    def statistics(self) -> dict[str, float]:
        """Figures about the last call of `score`, for the log."""
        return {}


@dataclass(frozen=True)
class Evaluation:
    """Metrics of a set of outputs, and for each output what to keep beside it in predictions.jsonl."""

    metrics: dict[str, float]
    rows: list[dict[str, Any]]


class Evaluator(ABC):
    """Measures a generator's held-out outputs."""

    def check(self) -> None:  # noqa: B027
        """Raise a `UserError` if something that it needs is already known to be missing."""

    def setup(self, data: SwimDataModule, device: torch.device) -> None:  # noqa: B027
        """Load what evaluation needs, and refuse data that it cannot judge."""

    @abstractmethod
    def evaluate(self, outputs: Sequence[Output]) -> Evaluation: ...

    def save(self, model_dir: Path) -> None:  # noqa: B027
        """Leave in a run's `model/` what is needed to judge new outputs."""

    def showcase(self, rows: Sequence[dict[str, Any]]) -> str:
        """A few of the rows of predictions.jsonl, as text to end a run with."""
        return ""
