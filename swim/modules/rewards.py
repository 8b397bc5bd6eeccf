"""Combine a recipe's rewards into one number for each output."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from swim.core.errors import UserError
from swim.core.records import Output
from swim.core.rewards import Reward


def weighted_rewards(rewards: Sequence[Reward], outputs: Sequence[Output]) -> tuple[Tensor, dict[str, float]]:
    """The weighted sum, NaN where any reward failed, and figures for the log. An empty output gets the lowest."""
    written = [row for row, output in enumerate(outputs) if output.text]
    total = torch.zeros(len(outputs), dtype=torch.float64)
    figures: dict[str, float] = {}
    seen = Counter[str]()
    for reward in rewards:
        seen[name := type(reward).__name__] += 1
        suffix = f"_{seen[name]}" if seen[name] > 1 else ""
        scores = torch.as_tensor(reward.score([outputs[row] for row in written]) if written else [], dtype=total.dtype)
        if scores.shape != (len(written),):
            raise UserError(f"{name}.score must give one number for each of its {len(written)} outputs.")
        scores = scores.cpu().where(scores.isfinite().cpu(), torch.nan)
        # A score past the declared bounds must not rank below an empty output.
        worst = min(reward.weight * value for value in [*reward.bounds, *scores[scores.isfinite()].tolist()])
        weighted = torch.full_like(total, worst)
        weighted[written] = reward.weight * scores
        total += weighted
        own = {f"reward/{name}": float(scores.nanmean()), **reward.statistics()}
        figures |= {key + suffix: value for key, value in own.items()}
    return total, figures
