"""T5's encoder for scoring on a CPU, over essays laid end to end.

Without padding there is no mask, and the position bias is worked out once and not for every batch.
"""

from typing import Any

import torch
from torch import Tensor

from swim.lm.layers import inverse_rms

TOKENS_AT_ONCE = 1024


def encode_unpadded(encoder: Any, inputs: list[list[int]], dtype: torch.dtype) -> list[Tensor]:
    """The encoder's output for each input. `dtype` is the type that its linear layers give."""
    longest = max(map(len, inputs))
    bias = encoder.block[0].layer[0].SelfAttention.compute_bias(longest, longest)[0].to(dtype).contiguous()
    groups: list[list[list[int]]] = [[]]
    for ids in inputs:
        if sum(map(len, groups[-1])) >= TOKENS_AT_ONCE:
            groups.append([])
        groups[-1].append(ids)
    return [state for group in groups for state in _encode(encoder, group, bias)]


def _encode(encoder: Any, inputs: list[list[int]], bias: Tensor) -> tuple[Tensor, ...]:
    lengths = [len(ids) for ids in inputs]
    x = encoder.embed_tokens(torch.tensor([token for ids in inputs for token in ids]))
    for block in encoder.block:
        own, feed_forward = block.layer
        attention, normed = own.SelfAttention, _normalise(x, own.layer_norm, bias.dtype)
        heads = (layer(normed).unflatten(1, (len(bias), -1)) for layer in (attention.q, attention.k, attention.v))
        essays = zip(*(part.split(lengths) for part in heads), strict=True)
        attended = [_attend(query, key, value, bias) for query, key, value in essays]
        x += attention.o(torch.cat(attended).flatten(1))
        x += feed_forward.DenseReluDense(_normalise(x, feed_forward.layer_norm, bias.dtype))
    return _normalise(x, encoder.final_layer_norm, bias.dtype).split(lengths)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    query, key, value = (part.transpose(0, 1).contiguous() for part in (query, key, value))
    scores = torch.bmm(query, key.mT).add_(bias[:, : query.shape[1], : query.shape[1]])
    return torch.bmm(torch.softmax(scores, -1, out=scores), value).transpose(0, 1)


def _normalise(x: Tensor, norm: Any, dtype: torch.dtype) -> Tensor:
    return (x * inverse_rms(x, norm.variance_epsilon)).mul_(norm.weight).to(dtype)
