"""How much arithmetic an update needs, and how fast the machine can multiply."""

from collections.abc import Sequence

import torch
from torch.utils.benchmark import Timer

from swim.lm.model import LanguageModel
from swim.lm.sequences import TokenSequence
from swim.lm.tree import pack


def sft_flops(lm: LanguageModel, sequences: Sequence[TokenSequence]) -> float:
    """The matrix products of an update with every prefix shared. Nothing recomputed or masked is counted."""
    positions = pack(sorted(s.prompt + s.completion[:-1] for s in sequences)).positions
    adapter = sum(parameter.numel() for parameter in lm.adapter_parameters().values())
    layers = lm.decoder.layers
    frozen = sum(parameter.numel() for parameter in layers.parameters() if parameter.dim() == 2) - adapter
    attention_width = len(layers) * lm.config.num_attention_heads * layers[0].self_attn.head_dim
    labels = sum(len(sequence.completion) for sequence in sequences)
    return (
        len(positions) * (4 * frozen + 6 * adapter)
        + 12 * attention_width * sum(position + 1 for position in positions)
        + 4 * labels * lm.causal_lm.lm_head.weight.numel()
    )


def matmul_rate(device: str, dtype: torch.dtype) -> float:
    """FLOP/s of one large square product."""
    size = 2048 if device == "cpu" else 8192
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    timer = Timer("matrix @ matrix", globals={"matrix": matrix}, num_threads=torch.get_num_threads())
    return 2 * size**3 / timer.blocked_autorange(min_run_time=0.5).median
