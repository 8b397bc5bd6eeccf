"""What every sampler offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from swim.lm.model import LanguageModel
from swim.lm.sequences import Completion, Request


class Sampler(ABC):
    """Draws from a model's whole distribution: no top-k, top-p or penalty, which the trainer could not follow."""

    def check(self) -> None:  # noqa: B027
        """Raise a `UserError` if it is already plain that it cannot sample."""

    @abstractmethod
    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        """Sample from the active adapter as it is now. Temperature 0 is greedy, with log-probs at temperature 1."""


def complete(lm: LanguageModel, request: Request, tokens: Sequence[int], logprobs: Sequence[float]) -> Completion:
    """Cut drawn tokens at a stop token or, under a planned length, at the first sentence end that is late enough."""
    tokens = tokens[: request.max_tokens]
    sentence_ends = lm.chat.sentence_end_ids if request.min_tokens else frozenset()
    for i in range(request.min_tokens, len(tokens)):
        if tokens[i] in lm.chat.stop_ids or tokens[i] in sentence_ends:
            return Completion(tuple(tokens[: i + 1]), tuple(logprobs[: i + 1]), finished=True)
    return Completion(tuple(tokens), tuple(logprobs[: len(tokens)]), finished=False)
