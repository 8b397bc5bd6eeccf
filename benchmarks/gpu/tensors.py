"""The most bytes that tensors held at once."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode


def peak_bytes(work: Callable[[], object], *held: nn.Module) -> int:
    """While `work` runs, with the weights of `held`. A GPU's allocator counts them; on a CPU each is followed."""
    weights = [weight for module in held for weight in module.parameters()]
    if weights[0].is_cuda:
        torch.cuda.reset_peak_memory_stats()
        work()
        return torch.cuda.max_memory_allocated()
    with _Follower() as follower:
        for weight in weights:
            follower.follow(weight)
        work()
    return follower.peak


class _Follower(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.live: set[int] = set()
        self.bytes = self.peak = 0

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **kwargs or {})
        for part in result if isinstance(result, tuple | list) else [result]:
            if isinstance(part, Tensor) and not part.is_mkldnn:  # those hide their storage
                self.follow(part)
        return result

    def follow(self, tensor: Tensor) -> None:
        if id(storage := tensor.untyped_storage()) not in self.live:
            self.live.add(id(storage))
            self.bytes += storage.nbytes()
            self.peak = max(self.peak, self.bytes)
            weakref.finalize(storage, self._release, id(storage), storage.nbytes())

    def _release(self, identity: int, size: int) -> None:
        self.live.remove(identity)
        self.bytes -= size
