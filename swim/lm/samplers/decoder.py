"""One decoding step of a Llama-shaped model, on a copy of its weights with the adapter merged in.

A step multiplies small matrices, so its cost is the number of operations and the bytes read. Hence the projections
that share an input are joined, and the step is written out without transformers' layers around it.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from peft.utils.integrations import dequantize_module_weight
from torch import Tensor, nn

from swim.lm.layers import rotate, rotations
from swim.lm.model import LanguageModel
from swim.lm.samplers.cache import DecodeCache

Projection = Callable[[Tensor], Tensor]
TYPICAL_ROWS = 64
PACKING = ("_is_mkldnn_bf16_supported", "_reorder_linear_weight", "_linear_pointwise")
"""PyTorch has no public way to keep weights in oneDNN's layout. A release without these only decodes more slowly."""


def merged_weight(layer: Any, adapter: str, dtype: torch.dtype) -> Tensor:
    """Out of place: merging into the frozen weights and back would round them a little more each time."""
    if adapter not in getattr(layer, "lora_A", ()):
        return dequantize_module_weight(layer).to(dtype)
    base = dequantize_module_weight(layer.base_layer).to(dtype)
    down, up = layer.lora_A[adapter].weight.to(dtype), layer.lora_B[adapter].weight.to(dtype)
    return torch.addmm(base, up, down, alpha=layer.scaling[adapter])


def projection(lm: LanguageModel, *layers: Any) -> Projection:
    weights = [merged_weight(layer, lm.active_adapter, lm.dtype) for layer in layers]
    weight = torch.cat(weights) if len(weights) > 1 else weights[0]
    bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers]).to(lm.dtype)
    packs = weight.is_cpu and lm.dtype == torch.bfloat16 and all(hasattr(torch.ops.mkldnn, op) for op in PACKING)
    if packs and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        # oneDNN would otherwise rearrange the weights in every call, which takes as long as the product.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
        return lambda x: torch.ops.mkldnn._linear_pointwise.default(x, packed, bias, "none", [], "")
    return lambda x: F.linear(x, weight, bias)


def normalise(x: Tensor, norm: Any) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], norm.weight, norm.variance_epsilon)


class MergedLayer:
    def __init__(self, lm: LanguageModel, layer: Any) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self.number, self.width, self.scale = attention.layer_idx, attention.head_dim, attention.scaling
        self.heads, self.kv_heads = lm.config.num_attention_heads, lm.config.num_key_value_heads
        self.attention_norm, self.mlp_norm = layer.input_layernorm, layer.post_attention_layernorm
        self.head_norms = (attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else None
        self.activation: nn.Module = mlp.act_fn
        self.qkv = projection(lm, attention.q_proj, attention.k_proj, attention.v_proj)
        self.out = projection(lm, attention.o_proj)
        self.gate_up = projection(lm, mlp.gate_proj, mlp.up_proj)
        self.down = projection(lm, mlp.down_proj)

    def __call__(self, x: Tensor, cos: Tensor, signed_sin: Tensor, cache: DecodeCache) -> Tensor:
        qkv = self.qkv(normalise(x, self.attention_norm)).view(len(x), -1, self.width)
        query, query_key = qkv[:, : self.heads], qkv[:, : -self.kv_heads]
        if self.head_norms:
            for part, norm in zip((query, query_key[:, self.heads :]), self.head_norms, strict=True):
                part.copy_(normalise(part, norm))
        query_key.copy_(rotate(query_key, cos, signed_sin))
        key_value = qkv[:, self.heads :].unflatten(1, (2, -1)).transpose(0, 1)
        attended = cache.attend(self.number, query.unflatten(1, (self.kv_heads, -1)) * self.scale, key_value)
        x = self.out(attended.flatten(1)).add_(x)
        gate, up = self.gate_up(normalise(x, self.mlp_norm)).chunk(2, dim=1)
        return self.down(self.activation(gate).mul_(up)).add_(x)


class MergedDecoder:
    def __init__(self, lm: LanguageModel) -> None:
        self.model = lm.decoder
        self.layers = [MergedLayer(lm, layer) for layer in self.model.layers]
        self.head = projection(lm, lm.causal_lm.lm_head)

    def __call__(self, tokens: Tensor, positions: Tensor, cache: DecodeCache) -> Tensor:
        """The logits that follow one new token in each row."""
        x = self.model.embed_tokens(tokens)
        cos, sin = rotations(self.model, x, positions)
        cache.begin_step()
        for layer in self.layers:
            x = layer(x, cos, sin, cache)
        cache.end_step()
        return self.head(normalise(x, self.model.norm))
