"""How an episode is put to a model."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Protocol, Self

from swim.core.episode import Episode, Split
from swim.core.rubric import Rubric

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image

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


class SplitData(Protocol):
    split_seed: int

    @property
    def rubric(self) -> Rubric: ...

    def examples(self, split: Split) -> list[Episode]: ...


class Prompter(ABC):
    """Turns a target into the chat that asks for it."""

    _given: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        prompter = super().__new__(cls)
        prompter._given = args, kwargs
        return prompter

    def own_arguments(self) -> dict[str, Any]:
        """The plain values that a user's subclass was made with and that it does not describe itself."""
        if type(self).__module__.startswith("swim."):
            return {}
        args, kwargs = self._given
        named = dict(zip(inspect.signature(type(self)).parameters, args, strict=False)) | kwargs
        described = self.layout() | self.decoding()
        return {name: value for name, value in named.items() if name not in described and _is_plain(value)}

    @abstractmethod
    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        """The conversation up to the model's turn. It must not depend on `target.text`."""

    @abstractmethod
    def layout(self) -> dict[str, Any]:
        """What decides the wording. An adapter is only used with the layout it was trained on."""

    @classmethod
    def restored(cls, options: dict[str, Any], model_dir: Path) -> Self:
        """The prompter of a finished run. `options` are its layout, without the kind."""
        return cls(**options)

    def reply(self, episode: Episode) -> str:
        """The episode's next turn, as the model should write it."""
        return episode.text

    def answer_in(self, episode: Episode, reply: str) -> str:
        """The turn that a model's reply stands for."""
        return reply

    def picture(self, target: Episode) -> Picture | None:
        """What is shown at the start of the first user turn."""
        return None

    def setup(self, data: SplitData) -> None:  # noqa: B027
        """Take from the data what prompts need, such as worked examples, and refuse data that they do not suit."""

    def fit(self, examples: Sequence[Episode], token_counts: Sequence[int]) -> None:  # noqa: B027
        """See the training examples and the length of each text."""

    def fit_guidance(  # noqa: B027
        self, examples: Sequence[Episode], rubric: Rubric, encode: Callable[[str], Sequence[int]]
    ) -> None:
        """See the training examples as the model's tokens."""

    def token_bias(self, target: Episode, rubric: Rubric) -> TokenBias | None:
        """Guidance for the target's text. Samplers draw under it, and GRPO scores rollouts under it."""
        return None

    def decoding(self) -> dict[str, Any]:
        """The options that bear on sampling alone."""
        return {}

    def for_rollouts(self) -> Prompter:
        """The prompter that GRPO samples with while it trains."""
        return self

    def planned_length(self, target: Episode, rubric: Rubric, rng: Random) -> int | None:
        """The number of tokens near which the output should end, or None to leave that to the model."""
        return None

    def longest_reply(self, target: Episode) -> int | None:
        """A limit in tokens, for a target that needs far fewer than the module allows."""
        return None

    def choices(self, target: Episode) -> tuple[str, ...]:
        """The only replies allowed, if there is such a list."""
        return ()

    def greedy(self, target: Episode) -> bool:
        """Whether evaluation takes the likeliest reply to this target, whatever its temperature."""
        return False

    def measures_likelihood(self, target: Episode) -> bool:
        """Whether evaluation also finds how likely the target's own text is."""
        return False


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return (
        all(map(_is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | float | None)
    )
