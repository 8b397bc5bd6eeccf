"""Drawing the next token of many requests, without the host waiting for the device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from swim.lm.model import LanguageModel
from swim.lm.samplers.base import complete
from swim.lm.sequences import Completion, Request


class Draws:
    """The tokens drawn so far for a batch of requests.

    Each request has its own stream of random numbers, so its text does not depend on what it is batched with.
    """

    def __init__(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> None:
        self.lm = lm
        self.requests = requests
        self.temperature = temperature
        self.steps = max(request.max_tokens for request in requests)
        streams = [torch.rand(self.steps, generator=torch.Generator().manual_seed(r.seed)) for r in requests]
        self.uniforms = torch.stack(streams).to(lm.device)
        self.tokens = torch.zeros_like(self.uniforms, dtype=torch.long)
        self.logprobs = torch.zeros_like(self.uniforms)
        self.decoding = lm.decoding(requests, temperature or 1)
        self.step = lm.tensor([0])

    def draw(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Draw and record a token for each of `rows`. Only tensors change, so a CUDA graph can replay it."""
        distribution = self.decoding.log_distribution(logits, rows, self.step)
        if self.temperature:
            # A GPU sums in the tensor's own type, in which rare tokens late in the vocabulary would round to nothing.
            cumulative = distribution.exp().cumsum(-1, dtype=torch.float64 if logits.is_cuda else None)
            point = (1 - self.uniforms[rows, self.step, None]) * cumulative[:, -1:]
            tokens = torch.searchsorted(cumulative, point).clamp_(max=logits.shape[1] - 1)
        else:
            tokens = distribution.argmax(-1, keepdim=True)
        self.tokens[rows, self.step] = tokens[:, 0]
        self.logprobs[rows, self.step] = distribution.gather(1, tokens)[:, 0]
        self.step += 1
        return tokens[:, 0]

    def ended(self, rows: list[int]) -> dict[int, Completion]:
        """The completions of those rows that need no more tokens. This waits for the device."""
        drawn = int(self.step)
        tokens, logprobs = self.tokens[rows, :drawn].tolist(), self.logprobs[rows, :drawn].tolist()
        so_far = {row: complete(self.lm, self.requests[row], tokens[i], logprobs[i]) for i, row in enumerate(rows)}
        return {row: c for row, c in so_far.items() if c.finished or drawn >= self.requests[row].max_tokens}
