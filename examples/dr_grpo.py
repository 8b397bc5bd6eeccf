"""Dr. GRPO (Liu et al., 2025): divide neither by a group's deviation nor by its rollouts' lengths."""

from torch import Tensor

import swim


class DrGRPO(swim.GRPO):
    def advantages(self, rewards: Tensor) -> Tensor:
        return (rewards - rewards.nanmean(1, keepdim=True)).nan_to_num(0)

    def loss_divisor(self, rollouts: int, tokens: int) -> float:
        return rollouts * self.max_new_tokens
