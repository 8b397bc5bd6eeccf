"""What a domain gives the training modules: prompts, rewards and evaluation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from swim.core.records import Example, Output
from swim.core.rubric import Rubric

if TYPE_CHECKING:
    import numpy as np
    import torch
    from PIL.Image import Image

    from swim.core.data import SwimDataModule

Message = dict[str, str]


@dataclass(frozen=True, eq=False)
class TokenBias:
    """What is added to some tokens' logits at every step of a text, before the temperature divides them."""

    tokens: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Picture(ABC):
    """A square picture of `size` pixels a side. It is known by its fields, and drawn only when it is first encoded."""

    size: int

    @abstractmethod
    def draw(self) -> Image: ...


class Prompter(ABC):
    """Turns a target into the chat that asks for it."""

    @abstractmethod
    def messages(self, target: Example, rubric: Rubric) -> list[Message]:
        """The conversation up to the model's turn. It must not depend on `target.text`."""

    @abstractmethod
    def layout(self) -> dict[str, Any]:
        """What decides the wording. An adapter is only used with the layout it was trained on."""

    def picture(self, target: Example) -> Picture | None:
        """What is shown at the start of the first user turn."""
        return None

    def setup(self, data: SwimDataModule) -> None:  # noqa: B027
        """Take from the data what prompts need, such as worked examples, and refuse data that they do not suit."""

    def fit(self, examples: Sequence[Example], token_counts: Sequence[int]) -> None:  # noqa: B027
        """See the training examples and the length of each text."""

    def fit_guidance(  # noqa: B027
        self, examples: Sequence[Example], rubric: Rubric, encode: Callable[[str], Sequence[int]]
    ) -> None:
        """See the training examples as the model's tokens."""

    def token_bias(self, target: Example, rubric: Rubric) -> TokenBias | None:
        """Guidance for the target's text. Samplers draw under it, and GRPO scores rollouts under it."""
        return None

    def decoding(self) -> dict[str, Any]:
        """The options that bear on sampling alone."""
        return {}

    def for_rollouts(self) -> Prompter:
        """The prompter that GRPO samples with while it trains."""
        return self

    def planned_length(self, target: Example, rubric: Rubric, rng: Random) -> int | None:
        """The number of tokens near which the output should end, or None to leave that to the model."""
        return None

    def longest_reply(self, target: Example) -> int | None:
        """A limit in tokens, for a target that needs far fewer than the module allows."""
        return None

    def choices(self, target: Example) -> tuple[str, ...]:
        """The only replies allowed, if there is such a list."""
        return ()

    def greedy(self, target: Example) -> bool:
        """Whether evaluation takes the likeliest reply to this target, whatever its temperature."""
        return False

    def measures_likelihood(self, target: Example) -> bool:
        """Whether evaluation also finds how likely the target's own text is."""
        return False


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
