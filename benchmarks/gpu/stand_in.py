"""Plain arithmetic in place of FlashAttention's two CUDA kernels, so that all the code above them runs on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from swim.lm import flash


@contextmanager
def flash_on_cpu() -> Iterator[None]:
    library = torch.library.Library("aten", "IMPL")
    library.impl("_flash_attention_forward", _forward, "CPU")
    library.impl("_flash_attention_backward", _backward, "CPU")
    try:
        with patch.object(flash, "has_kernel", return_value=True):
            yield
    finally:
        del library  # which withdraws its kernels


def _forward(query: Tensor, key: Tensor, value: Tensor, *layout: Any, scale: float, **_: Any) -> tuple[Tensor, ...]:
    output = torch.empty_like(query)
    for rows, _columns, (_q, _k, v), weights in _sequences(query, key, value, layout, scale):
        output[rows] = (weights @ v).transpose(0, 1)
    return output, *(torch.empty(0) for _ in range(4))


def _backward(grad: Tensor, query: Tensor, key: Tensor, value: Tensor, *rest: Any, scale: float, **_: Any) -> Any:
    grad_query, grad_key, grad_value = map(torch.empty_like, (query, key, value))
    for rows, columns, (q, k, v), weights in _sequences(query, key, value, rest[2:], scale):
        upstream = grad[rows].transpose(0, 1).float()
        grad_weights = upstream @ v.mT
        grad_scores = scale * weights * (grad_weights - (grad_weights * weights).sum(-1, keepdim=True))
        grad_query[rows] = (grad_scores @ k).transpose(0, 1)
        for whole, by_head in ((grad_key, grad_scores.mT @ q), (grad_value, weights.mT @ upstream)):
            whole[columns] = by_head.unflatten(0, (key.shape[1], -1)).sum(1).transpose(0, 1)
    return grad_query, grad_key, grad_value


def _sequences(query: Tensor, key: Tensor, value: Tensor, layout: tuple[Any, ...], scale: float) -> Iterator[Any]:
    """Each one's rows, columns, operands by head and attention weights. It insists on what the kernels insist on."""
    query_starts, key_starts, most_queries, most_keys, _dropout, causal = layout[:6]
    assert causal and all(part.stride(-1) == 1 for part in (query, key, value))
    for starts, tokens, most in ((query_starts, query, most_queries), (key_starts, key, most_keys)):
        assert starts.dtype == torch.int32 and starts[0] == 0 and starts[-1] == len(tokens)
        assert starts.diff().max() <= most
    group = query.shape[1] // key.shape[1]
    for rows, columns in zip(*(pairwise(starts.tolist()) for starts in (query_starts, key_starts)), strict=True):
        q = query[slice(*rows)].transpose(0, 1).float()
        k, v = (part[slice(*columns)].transpose(0, 1).float().repeat_interleave(group, 0) for part in (key, value))
        seen = torch.ones(q.shape[1], k.shape[1], dtype=torch.bool).tril(k.shape[1] - q.shape[1])
        yield slice(*rows), slice(*columns), (q, k, v), (scale * q @ k.mT).where(seen, -torch.inf).softmax(-1)
