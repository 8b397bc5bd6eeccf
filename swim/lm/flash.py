"""Attention over a packed prefix tree on a GPU, in one call of FlashAttention's variable-length kernel.

To the kernel each branch is a sequence: its queries are the branch's tokens, and its keys a copy of its ancestors and
itself. The kernel aligns a causal mask with the last key, so each token sees just what comes before it.
"""

from collections.abc import Iterator
from inspect import signature
from itertools import accumulate
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.utils.checkpoint import checkpoint

from swim.lm.tree import Branch

MOST_COPIES = 1 << 16
"""Slots that one call may copy. Hundreds of branches on one long prompt take several calls."""

CAUSAL = (-1, 0)
"""As a window. Given one, torch never picks cuDNN's kernel, which plans anew for every length."""

GROUPED: dict[str, Any] = {"enable_gqa": True} if "enable_gqa" in signature(varlen_attn).parameters else {}
"""torch 2.11 takes grouped queries without being told."""


def has_kernel(like: Tensor, head_width: int) -> bool:
    return (
        like.is_cuda
        and like.dtype == torch.bfloat16
        and head_width in range(8, 257, 8)
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(like.device) >= (8, 0)
    )


class FlashAttention:
    """Its indices are built once for a pass, and serve every layer."""

    def __init__(self, branches: list[Branch], device: torch.device) -> None:
        self.calls = [_Call(group, device) for group in _groups(branches)]

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        queries = query.transpose(0, 1).split([call.tokens for call in self.calls])
        # Kept for the backward pass, every layer's copies could outweigh all other activations.
        outputs = [
            checkpoint(call.attend, own, key, value, scale, use_reentrant=False, preserve_rng_state=False)
            for call, own in zip(self.calls, queries, strict=True)
        ]
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


class _Call:
    def __init__(self, branches: list[Branch], device: torch.device) -> None:
        queries, keys = [b.stop - b.start for b in branches], [b.seen for b in branches]
        self.tokens, self.longest = sum(queries), (max(queries), max(keys))
        self.starts = [torch.tensor([0, *accumulate(n)], dtype=torch.int32, device=device) for n in (queries, keys)]
        self.slots = torch.cat([torch.arange(*span) for b in branches for span in b.spans(b.stop)]).to(device)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        copies = self._copy(key), self._copy(value)
        arguments: list[Any] = [query.contiguous(), *copies, *self.starts, *self.longest]
        return cast(Tensor, varlen_attn(*arguments, scale=scale, window_size=CAUSAL, **GROUPED))

    def _copy(self, slots: Tensor) -> Tensor:
        """Unlike indexing, `embedding` sums the gradients of a slot's copies in float32 on a GPU."""
        return F.embedding(self.slots, slots.transpose(0, 1).flatten(1)).unflatten(1, (len(slots), -1))


def _groups(branches: list[Branch]) -> Iterator[list[Branch]]:
    group: list[Branch] = []
    copies = 0
    for branch in branches:
        if group and copies + branch.seen > MOST_COPIES:
            yield group
            group, copies = [], 0
        group.append(branch)
        copies += branch.seen
    yield group
