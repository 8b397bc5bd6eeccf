"""Attention over a packed prefix tree.

Axes: H query heads, K key-value heads, T tokens of this pass, S slots (earlier passes' tokens, then these), D width.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from math import ceil
from typing import Any

import torch
from torch import Tensor

from swim.lm import flash
from swim.lm.tree import Branch, Span

BLOCK = 128
"""Queries whose scores are held at once."""

KEPT_WEIGHTS = 6_000_000
"""Attention weights that a layer may keep for its backward pass. Any more are recomputed."""

Attention = Callable[[Tensor, Tensor, Tensor, float], Tensor]
"""(H, T, D) queries, (K, S, D) keys and values and a scale, to (T, H, D). A token sees its ancestors and itself."""


def tree_attention(branches: list[Branch], like: Tensor, head_width: int) -> Attention:
    """The fastest attention over these branches for the device and type of `like`."""
    if flash.has_kernel(like, head_width):
        return flash.FlashAttention(branches, like.device)
    return partial(BlockAttention.apply, list(_blocks(branches)))


def _gather(slots: Tensor, spans: list[Span]) -> Tensor:
    return torch.cat([slots[:, start:stop] for start, stop in spans], dim=1)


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
        scores.view(-1, size, keys.shape[1])[..., -size:].add_(_future(size, scores.dtype, scores.device))
        return torch.softmax(scores, -1, out=scores)


@cache
def _future(size: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.full((size, size), -torch.inf, dtype=dtype, device=device).triu_(1)


def _blocks(branches: list[Branch]) -> Iterator[Block]:
    depth = branches[0].start
    for branch in branches:
        length = branch.stop - branch.start
        count = ceil(length / BLOCK)
        for start, stop in pairwise(branch.start + length * i // count for i in range(count + 1)):
            yield Block(slice(start - depth, stop - depth), branch.spans(stop))


class BlockAttention(torch.autograd.Function):
    """Plain matrix products, which on a CPU are faster than the fused kernel. Also for a GPU in float32."""

    @staticmethod
    def forward(ctx: Any, blocks: list[Block], query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        heads, length, width = query.shape
        query, output = query * scale, query.new_empty(length, heads, width)
        ctx.blocks, ctx.scale = blocks, scale
        kept, room = [], KEPT_WEIGHTS
        for block in ctx.blocks:
            queries, keys, values = block.operands(query, key, value)
            weights = block.weights(queries, keys)
            output[block.tokens] = torch.bmm(weights, values).view(heads, -1, width).transpose(0, 1)
            room -= weights.numel()
            kept.append(weights if room >= 0 else None)
        ctx.save_for_backward(query, key, value, output, *kept)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor, Tensor, None]:
        query, key, value, output, *kept = ctx.saved_tensors
        mean_grad = (grad * output).sum(-1).T  # of the weights, under the weights: what a softmax's gradient subtracts
        grad_query = torch.empty_like(query)
        grad_slots = key.new_zeros(2, *key.shape, dtype=torch.float32)
        for block, known in zip(ctx.blocks, kept, strict=True):
            queries, keys, values = block.operands(query, key, value)
            weights = block.weights(queries, keys) if known is None else known
            grad_output = grad[block.tokens].transpose(0, 1).reshape(queries.shape)
            mean = mean_grad[:, block.tokens].reshape(len(key), -1, 1)
            grad_scores = torch.baddbmm(mean, grad_output, values.mT, beta=-1).mul_(weights)
            grad_query[:, block.tokens] = torch.bmm(grad_scores, keys).view(len(query), -1, query.shape[-1])
            grad_seen = keys.new_empty(2, *keys.shape)
            torch.bmm(grad_scores.mT, queries, out=grad_seen[0])
            torch.bmm(weights.mT, grad_output, out=grad_seen[1])
            parts = grad_seen.split([stop - start for start, stop in block.spans], dim=2)
            for (start, stop), part in zip(block.spans, parts, strict=True):
                grad_slots[:, :, start:stop].add_(part)
        grad_key, grad_value = grad_slots.to(key.dtype)
        return None, grad_query.mul_(ctx.scale), grad_key, grad_value, None
