"""The output layer, applied only where there is a label and never to all such positions at once."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from swim.core.prompter import TokenBias

CHUNK_LOGITS = {"cpu": 1 << 24, "cuda": 1 << 27}
CACHED_ROWS = 16
"""A CPU multiplies many rows at once, but takes their softmax a few at a time so that it stays in the cache."""


def bias_row(bias: TokenBias | None, vocabulary: int) -> Tensor:
    """A value for every token. Any beyond the vocabulary is left out, so that no request can crash a server."""
    row = torch.zeros(vocabulary)
    if bias:
        known = bias.tokens < vocabulary
        row.numpy()[bias.tokens[known]] = bias.values[known]
    return row


def add_biases(logits: Tensor, biases: Tensor, texts: Tensor) -> Tensor:
    """Token guidance, for the trainer, the built-in sampler and vLLM alike."""
    return logits + biases[texts]


@dataclass(frozen=True)
class Decoding:
    """How some texts are drawn. `biases` has a row for each text, and `min_tokens` a number."""

    temperature: float
    stop_ids: Tensor
    min_tokens: Tensor
    biases: Tensor | None

    def log_distribution(self, logits: Tensor, texts: Tensor, steps: Tensor) -> Tensor:
        """The float32 log-probabilities that samplers draw from and the trainer differentiates. Overwrites `logits`.

        Each row of `logits` is for the token at one of `steps` in one of `texts`.
        """
        logits = logits.float() if self.biases is None else add_biases(logits, self.biases, texts)
        no_stop = self.min_tokens[texts] > steps
        logits[:, self.stop_ids] = logits[:, self.stop_ids].masked_fill(no_stop[:, None], -torch.inf)
        return (logits if self.temperature == 1 else logits / self.temperature).log_softmax(-1)


class TokenLogprobs(torch.autograd.Function):
    """Log-probabilities of `targets` under a frozen output layer.

    Each is a scalar, so its gradient is one vector of the hidden size. That is worked out while the chunk's logits
    are at hand, and they are neither kept nor recomputed.
    """

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, decoding: Decoding, texts: Tensor, steps: Tensor
    ) -> Tensor:
        logprobs = hidden.new_empty(len(hidden), dtype=torch.float32)
        slopes = torch.empty_like(hidden)
        rows = max(1, CHUNK_LOGITS.get(hidden.device.type, CHUNK_LOGITS["cpu"]) // len(weight))
        for chunk in (slice(start, start + rows) for start in range(0, len(hidden), rows)):
            logits = hidden[chunk] @ weight.T
            columns = (logits, targets[chunk, None], texts[chunk], steps[chunk], logprobs[chunk, None])
            parts = (column.split(CACHED_ROWS if logits.is_cpu else rows) for column in columns)
            for part, target, text, step, chosen in zip(*parts, strict=True):
                distribution = decoding.log_distribution(part, text, step)
                torch.gather(distribution, 1, target, out=chosen)
                if ctx.needs_input_grad[0]:  # the logits give way to minus their gradient
                    part.copy_(distribution.exp_().scatter_(1, target, chosen.expm1()))
            if ctx.needs_input_grad[0]:
                slopes[chunk] = logits @ weight
        ctx.save_for_backward(slopes)
        ctx.temperature = decoding.temperature
        return logprobs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (slopes,) = ctx.saved_tensors
        return (slopes * (grad[:, None] / -ctx.temperature)).to(slopes.dtype), None, None, None, None, None
