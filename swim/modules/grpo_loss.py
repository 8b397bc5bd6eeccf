"""The mathematics of GRPO. Rewards are (prompts, group); everything else has one entry for each sampled token."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

TIE_TOLERANCE = 1e-6
STD_EPSILON = 1e-4


def group_advantages(rewards: Tensor) -> Tensor:
    """Standardise within each group. NaN rewards are left out, and they and tied groups get no advantage."""
    rewards = rewards.double()
    centred = (rewards - rewards.nanmean(1, keepdim=True)).nan_to_num(0)
    others = (rewards.isfinite().sum(1, keepdim=True) - 1).clamp(min=1)
    deviation = (centred.square().sum(1, keepdim=True) / others).sqrt()
    return torch.where(deviation > TIE_TOLERANCE, centred / (deviation + STD_EPSILON), 0).float()


@dataclass(frozen=True)
class SampledTokens:
    """What is known of sampled tokens before an update: their advantage and three log-probabilities."""

    advantage: Tensor
    sampler: Tensor
    reference: Tensor | None
    old: Tensor | None
    """Under the trainer's copy of the policy that sampled them; None while that is still the current policy."""

    def __getitem__(self, places: Tensor | slice) -> SampledTokens:
        fields = (self.reference, self.old)
        return SampledTokens(
            self.advantage[places], self.sampler[places], *(None if f is None else f[places] for f in fields)
        )

    def old_or(self, logprobs: Tensor) -> Tensor:
        return logprobs.detach() if self.old is None else self.old


def kl_estimate(logprobs: Tensor, reference: Tensor | None) -> Tensor:
    """An unbiased estimate of KL(policy, reference) that is never negative."""
    if reference is None:
        return torch.zeros_like(logprobs)
    return torch.expm1(reference - logprobs) - (reference - logprobs)


def token_losses(logprobs: Tensor, tokens: SampledTokens, clip: float, beta: float, max_correction: float) -> Tensor:
    """The clipped surrogate, corrected for the sampler's rounding token by token, plus the KL term."""
    old = tokens.old_or(logprobs)
    ratio = (logprobs - old).exp()
    surrogate = torch.minimum(ratio * tokens.advantage, ratio.clamp(1 - clip, 1 + clip) * tokens.advantage)
    correction = (old - tokens.sampler).exp().clamp(max=max_correction)
    # The KL is an expectation under the policy, so its gradient needs the ratio even where that equals 1.
    return beta * ratio * kl_estimate(logprobs, tokens.reference) - correction * surrogate


def token_diagnostics(logprobs: Tensor, tokens: SampledTokens, clip: float) -> dict[str, Tensor]:
    old = tokens.old_or(logprobs)
    return {
        "kl": kl_estimate(logprobs, tokens.reference),
        "clip_share": ((logprobs - old).expm1() * tokens.advantage.sign() > clip).float(),
        "sampler_gap": (old - tokens.sampler).abs(),
    }
