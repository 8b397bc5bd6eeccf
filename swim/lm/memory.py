"""Estimates of the bytes that a model takes on a device, made without its weights."""

from typing import Any

import torch
from torch import nn

from swim.lm.architectures import loader
from swim.lm.attention import KEPT_WEIGHTS
from swim.lm.head import CHUNK_LOGITS

NF4_BYTES = 0.5 + 4 / 64
"""Four bits a weight, and a float32 scale for every 64."""
ADAPTER_BYTES = 4 * 4
"""A float32 weight, its gradient and AdamW's two moments."""


class Footprint:
    """Counts tensors alone: a GPU's driver and allocator take a few gigabytes more.

    Args:
        config: The whole model's, as `Backbone.config` gives it.
    """

    def __init__(
        self,
        config: Any,
        dtype: torch.dtype,
        quantization: str | None = None,
        lora_rank: int = 16,
        lora_dropout: float = 0.0,
    ) -> None:
        with torch.device("meta"):
            model = loader(config).from_config(config)
        self.text, self.itemsize = config.get_text_config(), dtype.itemsize
        head = model.get_output_embeddings()
        packed = (
            sum(layer.weight.numel() for layer in _linear_layers(model) if layer is not head) if quantization else 0
        )
        self.weights = int(packed * NF4_BYTES + (model.num_parameters() - packed) * self.itemsize)
        """Bytes of the frozen weights, those of a vision tower included."""
        adapted = _linear_layers(model.get_decoder())
        self.adapter_size = lora_rank * sum(layer.in_features + layer.out_features for layer in adapted)
        """The number of an adapter's weights."""
        self.masks = sum(layer.in_features for layer in adapted) if lora_dropout else 0
        """Bytes of one token's dropout masks, in all layers."""
        self.lora_rank = lora_rank
        heads = self.text.num_attention_heads
        head_width = getattr(self.text, "head_dim", None) or self.text.hidden_size // heads
        self.query_width = heads * head_width
        self.key_width = getattr(self.text, "num_key_value_heads", heads) * head_width

    @property
    def kv_token(self) -> int:
        """Bytes of one token's keys and values, in all layers."""
        return 2 * self.text.num_hidden_layers * self.key_width * self.itemsize

    def training(self, token_budget: int, longest: int, checkpointing: bool, device: str = "cuda") -> int:
        """Peak bytes of an update whose longest prompt and text have `longest` tokens together.

        A shared prefix keeps its activations while a full pass of its branches runs, so both are counted.
        """
        layers, hidden = self.text.num_hidden_layers, self.text.hidden_size
        inner = getattr(self.text, "intermediate_size", 4 * hidden)
        widths = 4 * hidden + 3 * self.query_width + 3 * self.key_width + 4 * inner + 7 * self.lora_rank
        block = widths * self.itemsize + self.masks // layers
        kept = layers * (hidden * self.itemsize if checkpointing else block)
        one_backward = (block * checkpointing + 2 * inner * self.itemsize) * max(token_budget, longest)
        chunk = min(CHUNK_LOGITS.get(device, CHUNK_LOGITS["cpu"]), token_budget * self.text.vocab_size)
        logits = chunk * (self.itemsize + (3 * 4 if device == "cuda" else 0))  # a GPU's softmax takes it whole
        activations = (token_budget + longest) * kept + 2 * longest * self.kv_token + max(one_backward, logits)
        if device != "cuda" or self.itemsize > 2:
            weights = min(KEPT_WEIGHTS, self.text.num_attention_heads * token_budget * longest)
            activations += weights * self.itemsize * (1 if checkpointing else 2 * layers)
        return self.weights + self.adapter_size * ADAPTER_BYTES + activations


def _linear_layers(module: nn.Module) -> list[nn.Linear]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Linear)]
