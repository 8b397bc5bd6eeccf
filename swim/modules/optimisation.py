"""AdamW with its schedule, and one update of it."""

from collections.abc import Sequence
from math import cos, pi
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from swim.core.errors import UserError

Schedule = Literal["cosine", "linear", "constant"]


def rate_factor(schedule: Schedule, warmup: float, updates: int, step: int) -> float:
    """Never zero, as the usual first step is: that would waste a batch of rollouts, or a student's only update."""
    rising = int(warmup * updates)
    if step < rising:
        return (step + 1) / (rising + 1)
    progress = (step - rising) / max(1, updates - rising)
    return {"cosine": (1 + cos(pi * progress)) / 2, "linear": 1 - progress, "constant": 1.0}[schedule]


def scheduled_adamw(
    parameters: Sequence[Tensor], lr: float, weight_decay: float, schedule: Schedule, warmup: float, updates: int
) -> tuple[torch.optim.AdamW, LambdaLR]:
    if not parameters:
        raise UserError("The model has no weights to train.")
    optimizer = torch.optim.AdamW(parameters, lr, weight_decay=weight_decay, fused=True)
    return optimizer, LambdaLR(optimizer, lambda step: rate_factor(schedule, warmup, updates, step))


def clipped_step(optimizer: Any, scheduler: Any, max_norm: float) -> dict[str, float | Tensor]:
    """Returns figures for the log."""
    norm = nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm, foreach=True)
    if not norm.isfinite():
        raise UserError(f"The gradient of update {scheduler.last_epoch + 1} is not finite. Try a lower --model.lr.")
    figures = {"train/grad_norm": norm, "train/lr": optimizer.param_groups[0]["lr"]}
    optimizer.step()
    scheduler.step()
    optimizer.zero_grad()
    return figures
