"""What the stock layers compute, with fewer passes over memory and less kept for the backward pass."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class _AdaptedProjections(torch.autograd.Function):
    """Frozen linear layers with LoRA that share their input.

    The small adapters are cast to the activations' type, where PEFT casts the activations, and every sum is left to
    the matrix product that feeds it.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, bases: list[nn.Linear], scales: list[float], *adapters: Tensor) -> Any:
        downs, ups = adapters[: len(bases)], [up.to(x.dtype) for up in adapters[len(bases) :]]
        ctx.bases, ctx.scales, ctx.ranks = bases, scales, [len(down) for down in downs]
        down = torch.cat(downs).to(x.dtype)
        low = x @ down.T
        ctx.save_for_backward(x, low, down, *ups)
        parts = zip(bases, low.split(ctx.ranks, dim=1), ups, scales, strict=True)
        return tuple(F.linear(x, base.weight, base.bias).addmm_(part, up.T, alpha=s) for base, part, up, s in parts)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        x, low, down, *ups = ctx.saved_tensors
        parts = list(zip(grads, low.split(ctx.ranks, dim=1), ups, ctx.scales, strict=True))
        grad_low = torch.cat([(grad @ up).mul_(scale) for grad, _, up, scale in parts], dim=1)
        grad_ups = [(grad.T @ part).mul_(scale) for grad, part, _, scale in parts]
        grad_x = None
        if ctx.needs_input_grad[0]:
            grad_x = grad_low @ down
            for grad, base in zip(grads, ctx.bases, strict=True):
                grad_x.addmm_(grad, base.weight)
        return grad_x, None, None, *(grad_low.T @ x).split(ctx.ranks), *grad_ups


def project(x: Tensor, adapter: str, *layers: Any) -> tuple[Tensor, ...]:
    """Apply each layer to `x`. Those that are quantised, lack the adapter or drop out its input go through PEFT."""
    if not all(_is_plain_lora(layer, adapter) for layer in layers):
        return tuple(layer(x) for layer in layers)
    downs, ups = [layer.lora_A[adapter].weight for layer in layers], [layer.lora_B[adapter].weight for layer in layers]
    scales = [layer.scaling[adapter] for layer in layers]
    return _AdaptedProjections.apply(x, [layer.base_layer for layer in layers], scales, *downs, *ups)


def _is_plain_lora(layer: Any, adapter: str) -> bool:
    if type(getattr(layer, "base_layer", None)) is not nn.Linear or layer.disable_adapters:
        return False
    return not (layer.training and getattr(layer.lora_dropout[adapter], "p", 0))


def inverse_rms(x: Tensor, eps: float) -> Tensor:
    return torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_().div_(x.shape[-1]).add_(eps).rsqrt_()


class _FrozenRMSNorm(torch.autograd.Function):
    """Keeps its input alone for the backward pass, where autograd would keep float32 copies of it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        wide = x.to(torch.float32, copy=True)
        scale = inverse_rms(wide, eps)
        ctx.save_for_backward(x, weight, scale)
        return wide.mul_(scale).to(x.dtype).mul_(weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        x, weight, scale = ctx.saved_tensors
        grad = grad * weight
        along_x = (grad * x).sum(-1, keepdim=True) * scale.square() / x.shape[-1]
        return grad.addcmul_(x, along_x.to(x.dtype), value=-1).mul_(scale.to(x.dtype)), None, None


def rms_norm(x: Tensor, norm: Any) -> Tensor:
    return _FrozenRMSNorm.apply(x, norm.weight, norm.variance_epsilon)


def rotations(model: Any, like: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Cosines and sines for `rotate`, each (tokens, 1, width). The sines carry the sign of their half."""
    cos, sin = model.rotary_emb(like, positions[..., None])
    sin[..., : sin.shape[-1] // 2].neg_()
    return cos, sin


def rotate(x: Tensor, cos: Tensor, signed_sin: Tensor) -> Tensor:
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), signed_sin)
