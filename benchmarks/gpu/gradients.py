"""Attention, log-probabilities and gradients, against a plain forward pass."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.gpu.bench import Bench, branching_sequences
from benchmarks.gpu.plan import NotRun, within
from benchmarks.models import QWEN3_4B
from swim.lm.attention import tree_attention
from swim.lm.flash import FlashAttention
from swim.lm.logprobs import backpropagate
from swim.lm.model import LanguageModel
from swim.lm.tree import pack

SEQUENCES = branching_sequences()
BUDGETS = (400, 8192)
"""One that needs stems, and one under which the tree is a single pass."""


def relative_error(found: Tensor, expected: Tensor) -> float:
    return float((found.cpu().float() - expected.cpu()).norm() / expected.cpu().norm())


def attention(bench: Bench) -> dict[str, Any]:
    """The GPU's attention in bfloat16 against the CPU's in float32, after 64 slots from an earlier pass."""
    packing = pack(sorted((7,) * 64 + s.prompt + s.completion for s in SEQUENCES), depth=64)
    heads = QWEN3_4B.text["num_attention_heads"], QWEN3_4B.text["num_key_value_heads"]
    tokens, width = len(packing.tokens), bench.scaled(QWEN3_4B.text["head_dim"])
    torch.manual_seed(0)
    shapes = (heads[0], tokens), (heads[1], tokens + 64), (heads[1], tokens + 64), (tokens, heads[0])
    *inputs, upstream = (torch.randn(*shape, width).bfloat16() for shape in shapes)

    def outcome(attend: Any, like: Tensor) -> list[Tensor]:
        own = [tensor.to(like, copy=True).requires_grad_() for tensor in inputs]
        output = attend(*own, 2 * width**-0.5)  # not the default scale, which would hide one that is ignored
        return [output.detach(), *torch.autograd.grad(output, own, upstream.to(like))]

    expected = outcome(tree_attention(packing.branches, like := torch.empty(0), width), like)
    with bench.gpu_attention():
        attend = tree_attention(packing.branches, like := upstream.to(bench.device), width)
        if not isinstance(attend, FlashAttention):
            raise NotRun("this GPU has no FlashAttention kernel, so swim uses plain matrix products on it")
        found = outcome(attend, like)
    names = "output_error", "query_gradient_error", "key_gradient_error", "value_gradient_error"
    errors = dict(zip(names, map(relative_error, found, expected), strict=True))
    return within(errors | {"branches": len(packing.branches)}, **dict.fromkeys(names, (0, 0.02)))


def against_plain_pass(bench: Bench, dtype_name: str, quantization: str | None = None) -> dict[str, Any]:
    """swim may be twice as far from transformers and PEFT in float32 as they are themselves in this type."""
    dtype = getattr(torch, dtype_name)
    expected = _plain(bench.adapted(torch.float32, quantization=quantization))
    lm = bench.adapted(dtype, quantization=quantization)
    stock = _errors(_plain(lm), expected)
    found = []
    for budget, lm.checkpointing in zip(BUDGETS, (True, False), strict=True):
        with bench.gpu_attention():
            logprobs = backpropagate(lm, SEQUENCES, _loss, budget)
        found.append(_errors((logprobs, _take_gradient(lm)), expected))
    worst = {name: float(torch.tensor([errors[name] for errors in found]).max()) for name in stock}
    bounds = {name: (0, 2 * error + 1e-3) for name, error in stock.items()}
    return within(worst | {f"stock_{name}": error for name, error in stock.items()}, **bounds)


def _loss(logprobs: Tensor, places: Tensor) -> Tensor:
    """Each token has a weight of its own, so that one in the wrong place shows."""
    return (logprobs * places.cos()).sum()


def _plain(lm: LanguageModel) -> tuple[Tensor, Tensor]:
    lm.network.train()
    parts = []
    for sequence in SEQUENCES:
        tokens, targets = lm.tensor([sequence.prompt + sequence.completion[:-1]]), lm.tensor(sequence.completion)
        logits = lm.network(tokens, use_cache=False, logits_to_keep=len(targets)).logits[0]
        parts.append(-F.cross_entropy(logits.float(), targets, reduction="none"))
    logprobs = torch.cat(parts)
    _loss(logprobs, torch.arange(len(logprobs), device=lm.device)).backward()
    return logprobs.detach(), _take_gradient(lm)


def _take_gradient(lm: LanguageModel) -> Tensor:
    gradient = torch.cat([p.grad.flatten() for p in lm.adapter_parameters().values() if p.grad is not None])
    lm.network.zero_grad()
    return gradient


def _errors(found: tuple[Tensor, Tensor], expected: tuple[Tensor, Tensor]) -> dict[str, float]:
    logprob_error = float((found[0] - expected[0]).abs().mean())
    return {"logprob_error": logprob_error, "gradient_error": relative_error(found[1], expected[1])}
