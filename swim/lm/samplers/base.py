"""What every sampler offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from swim.lm.architectures import shares_prefixes
from swim.lm.model import LanguageModel
from swim.lm.samplers.workload import Workload
from swim.lm.sequences import Completion, Request


class Sampler(ABC):
    """Draws from a model's whole distribution: no top-k, top-p or penalty, which the trainer could not follow."""

    needs_trial = False
    """Whether it runs the model by other means than the trainer's, so that only a trial shows that they agree."""
    remedy = "Use --model.sampler swim.BuiltinSampler."
    """What to tell a user for whom the trial fails."""

    def check(self) -> None:  # noqa: B027
        """Raise a `UserError` if it is already plain that it cannot sample."""

    def settle(self, workload: Workload) -> Sampler:
        """The sampler that will do this work: itself, unless it only chooses. A `UserError` says why none can."""
        return self

    def memory(self, workload: Workload) -> float:
        """The least bytes that it takes beside the model: by default, a copy of the weights to merge the adapter in."""
        return workload.plain_weights if shares_prefixes(workload.backbone.config()) else 0

    def start(self, lm: LanguageModel, workload: Workload) -> None:  # noqa: B027
        """Get ready, before training begins. All processes of a run call this together."""

    def __str__(self) -> str:
        return type(self).__name__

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
