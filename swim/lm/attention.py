"""Attention over a packed prefix tree, registered with transformers so that model code is untouched.

Axes: H query heads, K key-value heads, T tokens of this pass, S slots (earlier passes' tokens, then these), D width.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention.bias import causal_lower_right
from transformers import AttentionInterface

from swim.lm.tree import Branch, Span

TREE_ATTENTION = "swim_tree"
BLOCK = 192
"""Queries whose scores are held at once on the CPU."""

KeyValues = dict[int, tuple[Tensor, Tensor]]
"""Layer number to keys and values, each (K, S, D)."""


@dataclass(frozen=True)
class TreeContext:
    """Passed to the model as a keyword, so that a layer recomputed under checkpointing sees the same one."""

    branches: list[Branch]
    past: KeyValues
    kept: KeyValues | None


def tree_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: None, scaling: float, **kwargs: Any
) -> tuple[Tensor, None]:
    tree: TreeContext = kwargs["tree"]
    layer: Any = module.layer_idx
    query, key, value = query.squeeze(0), key.squeeze(0), value.squeeze(0)
    if tree.past:
        key, value = (torch.cat(pair, dim=1) for pair in zip(tree.past[layer], (key, value), strict=True))
    if tree.kept is not None:
        tree.kept.setdefault(layer, (key, value))
    attend = BlockAttention.apply if query.is_cpu else branch_attention
    return attend(query, key, value, tree.branches, scaling).unsqueeze(0), None


AttentionInterface.register(TREE_ATTENTION, tree_attention)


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


def _blocks(
    query: Tensor, key: Tensor, value: Tensor, branches: list[Branch], scale: float
) -> Iterator[tuple[slice, list[Span], Tensor, Tensor, Tensor, Tensor]]:
    """For each block of queries: its tokens, the slots it sees, its scaled queries, keys, values and probabilities."""
    depth = key.shape[1] - query.shape[1]
    future = query.new_full((BLOCK, BLOCK), -torch.inf).triu_(1)
    for branch in branches:
        length = branch.stop - branch.start
        count = ceil(length / BLOCK)
        for start, stop in pairwise(branch.start + length * i // count for i in range(count + 1)):
            size, spans, tokens = stop - start, branch.spans(stop), slice(start - depth, stop - depth)
            # Heads that share keys are stacked as more queries, which makes the products larger and faster.
            queries = query[:, tokens].reshape(len(key), -1, query.shape[-1]) * scale
            keys, values = _gather(key, spans), _gather(value, spans)
            scores = queries @ keys.mT
            scores.view(len(query), size, -1)[..., -size:].add_(future[:size, :size])
            yield tokens, spans, queries, keys, values, torch.softmax(scores, -1, out=scores)


class BlockAttention(torch.autograd.Function):
    """`branch_attention` from plain matrix products, which on a CPU are faster than its fused kernel.

    Probabilities are recomputed in the backward pass, so memory is linear in the number of tokens.
    """

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, branches: list[Branch], scale: float) -> Tensor:
        heads, length, width = query.shape
        output = query.new_empty(length, heads, width)
        for tokens, _, _, _, values, weights in _blocks(query, key, value, branches, scale):
            output[tokens] = (weights @ values).view(heads, -1, width).transpose(0, 1)
        ctx.save_for_backward(query, key, value)
        ctx.branches, ctx.scale = branches, scale
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        query, key, value = ctx.saved_tensors
        grad_query = torch.empty_like(query)
        grad_key, grad_value = torch.zeros(2, *key.shape, dtype=torch.float32)
        for tokens, spans, queries, keys, values, weights in _blocks(query, key, value, ctx.branches, ctx.scale):
            grad_output = grad[tokens].transpose(0, 1).reshape(queries.shape)
            grad_scores = torch._softmax_backward_data(grad_output @ values.mT, weights, -1, weights.dtype)
            grad_query[:, tokens] = (grad_scores @ keys).view(len(query), -1, query.shape[-1])
            sizes = [stop - start for start, stop in spans]
            for total, block in ((grad_key, grad_scores.mT @ queries), (grad_value, weights.mT @ grad_output)):
                for (start, stop), part in zip(spans, block.split(sizes, dim=1), strict=True):
                    total[:, start:stop].add_(part)
        return grad_query.mul_(ctx.scale), grad_key.to(key.dtype), grad_value.to(key.dtype), None, None
