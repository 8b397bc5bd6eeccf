"""T5's decoder, advanced by several forced tokens at a time.

transformers' own would project every encoder state to keys and values in every layer, and re-read those in each step.
A target has far fewer tokens than an essay, so the projections are applied on the queries' side instead.

Axes: R rows, N new tokens, H heads, D a head's width, M the model's width.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def output_scale(config: Any) -> float:
    """The original T5 shrinks the decoder's output before the output layer; version 1.1 does not."""
    return config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", config.tie_word_embeddings) else 1


class T5Decoder:
    def __init__(self, network: Any, states: list[Tensor], dtype: torch.dtype) -> None:
        self.network = network
        self.stack = network.decoder
        self.heads = network.config.num_heads
        self.states = pad_sequence(states, batch_first=True).to(dtype)
        zeros = [self.states.new_zeros(len(state)) for state in states]
        self.padding = pad_sequence(zeros, batch_first=True, padding_value=-torch.inf)[:, None]
        self.past: dict[int, Tensor] = {}
        self.length = 0

    def advance(self, tokens: Tensor, options: list[int]) -> Tensor:
        """Feed (R, N) tokens; return the logits of `options` as the next one."""
        x = self.stack.embed_tokens(tokens)
        start, self.length = self.length, self.length + tokens.shape[1]
        bias = self.stack.block[0].layer[0].SelfAttention.compute_bias(self.length, self.length)
        bias = (bias + torch.full_like(bias, -torch.inf).triu(1))[:, :, start:]
        for number, block in enumerate(self.stack.block):
            own, cross, feed_forward = block.layer
            x = x + self._attend_to_target(number, own.SelfAttention, own.layer_norm(x), bias)
            x = x + self._attend_to_essay(cross.EncDecAttention, cross.layer_norm(x))
            x = feed_forward(x)
        with torch.autocast(x.device.type, enabled=False):
            hidden = self.stack.final_layer_norm(x[:, -1]).float()
            return hidden @ self.network.lm_head.weight[options].T * output_scale(self.network.config)

    def _attend_to_target(self, number: int, attention: Any, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for layer in (attention.q, attention.k, attention.v)
        )
        new = torch.stack([key, value])
        keys, values = self.past[number] = torch.cat([self.past[number], new], dim=3) if number in self.past else new
        weights = (query @ keys.mT + bias).softmax(-1)
        return attention.o((weights @ values).transpose(1, 2).flatten(2))

    def _attend_to_essay(self, attention: Any, x: Tensor) -> Tensor:
        to_keys, to_values = (layer.weight.unflatten(0, (self.heads, -1)) for layer in (attention.k, attention.v))
        query = torch.einsum("rnhd,hdm->rnhm", attention.q(x).unflatten(2, (self.heads, -1)), to_keys)
        weights = (query.flatten(1, 2) @ self.states.mT).add_(self.padding).softmax(-1)
        attended = (weights @ self.states).view(query.shape)
        return attention.o(torch.einsum("rnhm,hdm->rnhd", attended, to_values).flatten(2))
