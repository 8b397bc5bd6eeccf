"""Layers that compute what the stock ones do with fewer passes over memory. Their weights and names are unchanged."""

from typing import Any

import torch
import torch.nn.functional as F
from peft.tuners.lora import Linear as PeftLinear
from torch import Tensor, nn

RMS_NORMS = {"LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm"}


class LoraLinear(PeftLinear):
    """Casts the small adapter to the activations' type, where PEFT casts the activations, and adds in place."""

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        output = self.base_layer(rows)
        for name in [] if self.disable_adapters else self.active_adapters:
            down, up = self.lora_A[name].weight.to(x.dtype), self.lora_B[name].weight.to(x.dtype)
            output.addmm_(F.linear(self.lora_dropout[name](rows), down), up.T, alpha=self.scaling[name])
        return output.view(*x.shape[:-1], -1)


def inverse_rms(x: Tensor, eps: float) -> Tensor:
    norm = torch.linalg.vector_norm(x, dim=-1, keepdim=True, dtype=torch.float32)
    return norm.square_().div_(x.shape[-1]).add_(eps).rsqrt_()


class _FrozenRMSNorm(torch.autograd.Function):
    """Keeps its input alone for the backward pass, where autograd would keep float32 copies of it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        scale = inverse_rms(x, eps)
        ctx.save_for_backward(x, weight, scale)
        return (x * scale).to(x.dtype).mul_(weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        x, weight, scale = ctx.saved_tensors
        grad = grad * weight
        along_x = (grad * x).sum(-1, keepdim=True) * scale.square() / x.shape[-1]
        return grad.addcmul_(x, along_x.to(x.dtype), value=-1).mul_(scale.to(x.dtype)), None, None


class RMSNorm(nn.Module):
    weight: Tensor
    variance_epsilon: float

    def forward(self, x: Tensor) -> Tensor:
        return _FrozenRMSNorm.apply(x, self.weight, self.variance_epsilon)


def use_lean_layers(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is PeftLinear and type(module.base_layer) is nn.Linear and not module.lora_variant:
            module.__class__ = LoraLinear
        elif type(module).__name__ in RMS_NORMS:
            module.__class__ = RMSNorm
