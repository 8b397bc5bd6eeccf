"""Attention over a packed prefix tree.

Axes: H query heads, K key-value heads, T tokens of this pass, S slots (earlier passes' tokens, then these), D width.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import ceil
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right

from swim.lm.tree import Branch, Span

BLOCK = 128
"""Queries whose scores are held at once on the CPU."""

KEPT_WEIGHTS = 6_000_000
"""Attention weights that a layer may keep for its backward pass. Any more are recomputed."""


def tree_attention(query: Tensor, key: Tensor, value: Tensor, branches: list[Branch], scale: float) -> Tensor:
    """(H, T, D) queries and (K, S, D) keys and values, to (T, H, D). Each token sees its ancestors and itself."""
    attend = BlockAttention.apply if query.is_cpu else branch_attention
    return attend(query, key, value, branches, scale)


def _gather(slots: Tensor, spans: list[Span]) -> Tensor:
    return torch.cat([slots[:, start:stop] for start, stop in spans], dim=1)


def branch_attention(query: Tensor, key: Tensor, value: Tensor, branches: list[Branch], scale: float) -> Tensor:
    """One fused call a branch, (H, T, D) to (T, H, D). On a GPU it is FlashAttention, which takes any length."""
    group = len(query) // len(key)
    outputs = []
    for branch, queries in zip(branches, query.split([b.stop - b.start for b in branches], dim=1), strict=True):
        keys, values = (_gather(slots, branch.spans(branch.stop))[None] for slots in (key, value))
        if query.dtype == torch.float32:  # the only fused float32 kernel lacks grouped queries
            keys, values = keys.repeat_interleave(group, dim=1), values.repeat_interleave(group, dim=1)
        mask = causal_lower_right(queries.shape[1], keys.shape[2])
        grouped = keys.shape[1] != len(queries)
        output = F.scaled_dot_product_attention(queries[None], keys, values, mask, scale=scale, enable_gqa=grouped)
        outputs.append(output[0].transpose(0, 1))
    return torch.cat(outputs)


@dataclass(frozen=True)
class Block:
    """Consecutive tokens of one branch, and the slots that the last of them sees."""

    tokens: slice
    spans: list[Span]

    def operands(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Heads that share keys are stacked as more queries, which makes the products larger and faster.
        queries = query[:, self.tokens].reshape(len(key), -1, query.shape[-1])
        return queries, _gather(key, self.spans), _gather(value, self.spans)

    def weights(self, queries: Tensor, keys: Tensor) -> Tensor:
        size = self.tokens.stop - self.tokens.start
        scores = torch.bmm(queries, keys.mT)
        scores.view(-1, size, keys.shape[1])[..., -size:].add_(_future(size, scores.dtype))
        return torch.softmax(scores, -1, out=scores)


@cache
def _future(size: int, dtype: torch.dtype) -> Tensor:
    return torch.full((size, size), -torch.inf, dtype=dtype).triu_(1)


def _blocks(branches: list[Branch]) -> Iterator[Block]:
    depth = branches[0].start
    for branch in branches:
        length = branch.stop - branch.start
        count = ceil(length / BLOCK)
        for start, stop in pairwise(branch.start + length * i // count for i in range(count + 1)):
            yield Block(slice(start - depth, stop - depth), branch.spans(stop))


class BlockAttention(torch.autograd.Function):
    """`branch_attention` from plain matrix products, which on a CPU are faster than its fused kernel."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, branches: list[Branch], scale: float) -> Tensor:
        heads, length, width = query.shape
        query, output = query * scale, query.new_empty(length, heads, width)
        ctx.blocks, ctx.scale = list(_blocks(branches)), scale
        kept, room = [], KEPT_WEIGHTS
        for block in ctx.blocks:
            queries, keys, values = block.operands(query, key, value)
            weights = block.weights(queries, keys)
            output[block.tokens] = torch.bmm(weights, values).view(heads, -1, width).transpose(0, 1)
            room -= weights.numel()
            kept.append(weights if room >= 0 else None)
        ctx.save_for_backward(query, key, value, *kept)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        query, key, value, *kept = ctx.saved_tensors
        grad_query = torch.empty_like(query)
        grad_slots = torch.zeros(2, *key.shape, dtype=torch.float32)
        for block, known in zip(ctx.blocks, kept, strict=True):
            queries, keys, values = block.operands(query, key, value)
            weights = block.weights(queries, keys) if known is None else known
            grad_output = grad[block.tokens].transpose(0, 1).reshape(queries.shape)
            grad_scores = torch._softmax_backward_data(torch.bmm(grad_output, values.mT), weights, -1, weights.dtype)
            grad_query[:, block.tokens] = torch.bmm(grad_scores, keys).view(len(query), -1, query.shape[-1])
            grad_seen = keys.new_empty(2, *keys.shape)
            torch.bmm(grad_scores.mT, queries, out=grad_seen[0])
            torch.bmm(weights.mT, grad_output, out=grad_seen[1])
            parts = grad_seen.split([stop - start for start, stop in block.spans], dim=2)
            for (start, stop), part in zip(block.spans, parts, strict=True):
                grad_slots[:, :, start:stop].add_(part)
        grad_key, grad_value = grad_slots.to(key.dtype)
        return grad_query.mul_(ctx.scale), grad_key, grad_value, None, None
