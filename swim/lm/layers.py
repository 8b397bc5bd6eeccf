"""What the stock layers compute, with fewer passes over memory and less kept for the backward pass."""

from typing import Any

import torch
import torch.nn.functional as F
from peft.utils.integrations import dequantize_module_weight
from torch import Tensor, nn


class _AdaptedProjections(torch.autograd.Function):
    """Frozen linear layers with LoRA that share their input. With dropout, each has a mask of the inputs it keeps.

    The small adapters are cast to the activations' type, where PEFT casts the activations, and every sum is left to
    the matrix product that feeds it. A quantised weight is unpacked for each product, and never kept.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, bases: list[nn.Linear], scales: list[float], drop: float, *lora: Tensor) -> Any:
        downs, ups = lora[: len(bases)], [up.to(x.dtype) for up in lora[len(bases) :]]
        ctx.bases, ctx.scales, ctx.ranks = bases, [scale / (1 - drop) for scale in scales], [len(d) for d in downs]
        down = torch.cat(downs).to(x.dtype)
        masks = [torch.empty_like(x, dtype=torch.bool).bernoulli_(1 - drop) for _ in bases if drop]
        if masks:
            low = torch.cat([(x * mask) @ own.T for mask, own in zip(masks, down.split(ctx.ranks), strict=True)], 1)
        else:
            low = x @ down.T
        ctx.save_for_backward(x, low, down, *ups, *masks)
        parts = zip(bases, low.split(ctx.ranks, dim=1), ups, ctx.scales, strict=True)
        return tuple(F.linear(x, _weight(base), base.bias).addmm_(part, up.T, alpha=s) for base, part, up, s in parts)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        x, low, down, *rest = ctx.saved_tensors
        ups, masks = rest[: len(grads)], rest[len(grads) :]
        parts = list(zip(grads, low.split(ctx.ranks, dim=1), ups, ctx.scales, strict=True))
        grad_lows = [(grad @ up).mul_(scale) for grad, _, up, scale in parts]
        grad_ups = [(grad.T @ part).mul_(scale) for grad, part, _, scale in parts]
        if masks:
            grad_x, grad_downs = torch.zeros_like(x), []
            for grad_low, own, mask in zip(grad_lows, down.split(ctx.ranks), masks, strict=True):
                grad_x.addcmul_(grad_low @ own, kept := mask.to(x.dtype))
                grad_downs.append(grad_low.T @ kept.mul_(x))
        else:
            grad_low = torch.cat(grad_lows, dim=1)
            grad_x, grad_downs = grad_low @ down, (grad_low.T @ x).split(ctx.ranks)
        if ctx.needs_input_grad[0]:
            for grad, base in zip(grads, ctx.bases, strict=True):
                grad_x.addmm_(grad, _weight(base))
        return grad_x, None, None, None, *grad_downs, *grad_ups


def _weight(base: nn.Linear) -> Tensor:
    return base.weight if type(base) is nn.Linear else dequantize_module_weight(base)


def project(x: Tensor, adapter: str, *layers: Any) -> tuple[Tensor, ...]:
    """Apply each layer to `x`. They go through PEFT if the adapter is off, or leaves one of them out."""
    if not all(adapter in getattr(layer, "lora_A", ()) and not layer.disable_adapters for layer in layers):
        return tuple(layer(x) for layer in layers)
    downs, ups = [layer.lora_A[adapter].weight for layer in layers], [layer.lora_B[adapter].weight for layer in layers]
    bases, scales = [layer.base_layer for layer in layers], [layer.scaling[adapter] for layer in layers]
    drop = getattr(layers[0].lora_dropout[adapter], "p", 0) if layers[0].training else 0
    return _AdaptedProjections.apply(x, bases, scales, drop, *downs, *ups)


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
    if x.is_cuda:  # there it is one kernel, which also keeps only its input
        return torch.rms_norm(x, x.shape[-1:], norm.weight, norm.variance_epsilon)
    return _FrozenRMSNorm.apply(x, norm.weight, norm.variance_epsilon)


def rotations(model: Any, like: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Cosines and sines for `rotate`, each (tokens, 1, width). The sines carry the sign of their half."""
    cos, sin = model.rotary_emb(like, positions[..., None])
    sin[..., : sin.shape[-1] // 2].neg_()
    return cos, sin


def rotate(x: Tensor, cos: Tensor, signed_sin: Tensor) -> Tensor:
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), signed_sin)
