"""DAPO's loss (Yu et al., 2025): a token's probability may rise further than it may fall, and there is no KL term."""

from typing import Any

from torch import Tensor

import swim


class DAPO(swim.GRPO):
    def __init__(self, clip_high: float = 0.28, beta: float = 0.0, **kwargs: Any) -> None:
        super().__init__(beta=beta, **kwargs)
        self.clip_high = clip_high

    def token_losses(self, logprobs: Tensor, tokens: swim.SampledTokens) -> Tensor:
        ratio = (logprobs - tokens.old_or(logprobs)).exp()
        clipped = ratio.clamp(1 - self.clip, 1 + self.clip_high)
        return -(ratio * tokens.advantage).minimum(clipped * tokens.advantage)
