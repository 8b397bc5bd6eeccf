"""The sampler that needs nothing but PyTorch."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

import torch
from torch import Tensor

from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.cache import DecodeCache, slot_bytes
from swim.lm.samplers.decoder import MergedDecoder
from swim.lm.samplers.draws import Draws
from swim.lm.samplers.plain import sample_plainly
from swim.lm.sequences import Completion, Request

STEPS_BETWEEN_CHECKS = {"cpu": 8, "cuda": 64}
PLAIN_ROWS = 16
CACHE_SHARE = 0.6
"""Of a GPU's free memory. The rest is for shared prefixes and for prefilling them."""
PROFILE_TOKENS = 64


class BuiltinSampler(Sampler):
    """Prefills each shared prefix once, decodes on merged weights and drops rows as they end.

    Args:
        max_rows: The most texts decoded at once. On a GPU it is fewer if their keys and values would not fit.
        cuda_graphs: On a GPU, replay each step as one captured graph.
    """

    def __init__(self, max_rows: int = 128, cuda_graphs: bool = True) -> None:
        self.max_rows = max_rows
        self.cuda_graphs = cuda_graphs

    @torch.inference_mode()
    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        alike = [request.prompt if lm.shares_prefixes else (len(request.prompt),) for request in requests]
        order = sorted(range(len(requests)), key=alike.__getitem__)
        completions: dict[int, Completion] = {}
        with lm.own_precision():
            decode = partial(self._decode, MergedDecoder(lm)) if lm.shares_prefixes else sample_plainly
            waves = ceil(len(order) / self._rows_at_once(lm, requests))
            for wave in range(waves):
                rows = order[len(order) * wave // waves : len(order) * (wave + 1) // waves]
                completions.update(zip(rows, decode(lm, [requests[row] for row in rows], temperature), strict=True))
        return [completions[row] for row in range(len(requests))]

    def _rows_at_once(self, lm: LanguageModel, requests: Sequence[Request]) -> int:
        if not lm.shares_prefixes:
            return min(self.max_rows, PLAIN_ROWS)
        if lm.device.type != "cuda" or not requests:
            return self.max_rows
        torch.cuda.empty_cache()
        free, _ = torch.cuda.mem_get_info(lm.device)
        row_bytes = slot_bytes(lm) * (max(request.max_tokens for request in requests) + PROFILE_TOKENS)
        return max(1, min(self.max_rows, int(CACHE_SHARE * free / row_bytes)))

    def _decode(
        self, decoder: MergedDecoder, lm: LanguageModel, requests: Sequence[Request], temperature: float
    ) -> list[Completion]:
        cache = DecodeCache(lm, [request.prompt for request in requests])
        draws = Draws(lm, requests, temperature)
        tokens = lm.tensor([request.prompt[-1] for request in requests])
        starts = lm.tensor([lm.last_position(request.prompt) for request in requests])

        def step(rows: Tensor) -> None:
            tokens[rows] = draws.draw(decoder(tokens[rows], starts[rows] + draws.step, cache), rows)

        stride = STEPS_BETWEEN_CHECKS.get(lm.device.type, STEPS_BETWEEN_CHECKS["cpu"])
        completions: dict[int, Completion] = {}
        active = cache.order
        while any(keep := [row not in completions for row in active]):
            active = [row for row in active if row not in completions]
            steps = min(stride, draws.steps - int(draws.step))
            cache.prepare(keep, steps)
            repeat(partial(step, lm.tensor(active)), steps, graphed=self.cuda_graphs and tokens.is_cuda)
            completions |= draws.ended(active)
        return [completions[row] for row in range(len(requests))]


def repeat(step: Callable[[], None], times: int, graphed: bool) -> None:
    step()  # a graph can only be captured after its kernels have run once
    if graphed and times > 2:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        step = graph.replay
    for _ in range(times - 1):
        step()
