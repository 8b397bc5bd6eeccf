"""Whether a sampler draws from the distribution that the trainer scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import inf
from typing import Any

import numpy as np
import torch

import swim
from benchmarks.gpu.bench import Bench, branching_sequences, randomise
from benchmarks.gpu.plan import within
from benchmarks.vllm_side import vllm_sampler
from swim.core.prompter import TokenBias
from swim.lm.logprobs import token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.sequences import Completion, Request, TokenSequence

TEMPERATURE = 0.8
LARGEST_GAP = {torch.float32: 1e-3, torch.bfloat16: 0.05}
"""In nats a token."""


def agreement(bench: Bench, kind: str) -> dict[str, Any]:
    """Each text has token guidance of its own, or none. Scored without it, the same texts must be far off."""
    lm, sampler = _started(bench, kind)
    size, rng = lm.config.vocab_size, np.random.default_rng(0)
    guidance = (TokenBias(rng.permutation(size)[: size // 2], rng.normal(0, 2, size // 2)) for _ in range(3))
    biases = [None, *guidance]
    requests = [replace(request, bias=biases[i % 4]) for i, request in enumerate(_requests(bench))]
    completions = sampler.sample(lm, requests, TEMPERATURE)
    figures = {"gap": _gap(lm, requests, completions), "gap_without_guidance": _gap(lm, _requests(bench), completions)}
    return within(figures, gap=(0, LARGEST_GAP[lm.dtype]), gap_without_guidance=(0.2, inf))


def update(bench: Bench, kind: str) -> dict[str, Any]:
    """The same prompts before and after the adapter changes, so that a stale prefix would show too."""
    (lm, sampler), requests = _started(bench, kind), _requests(bench)
    before = sampler.sample(lm, requests, TEMPERATURE)
    after = sampler.sample(randomise(lm, seed=1), requests, TEMPERATURE)
    figures = {"gap": _gap(lm, requests, after), "gap_of_old_adapter": _gap(lm, requests, before)}
    return within(figures, gap=(0, LARGEST_GAP[lm.dtype]), gap_of_old_adapter=(0.2, inf))


@cache
def _started(bench: Bench, kind: str) -> tuple[LanguageModel, Sampler]:
    """The rows share an engine. On a GPU it sleeps between calls, so that waking is checked too."""
    sampler = vllm_sampler(bench.device.type, sleep=bench.on_gpu) if kind == "vllm" else swim.BuiltinSampler()
    return bench.adapted(bench.dtype), sampler


def _requests(bench: Bench) -> list[Request]:
    """They end at different steps, on both sides of the built-in sampler's checks for ended rows."""
    prompts = [sequence.prompt for sequence in branching_sequences()]
    return [Request(prompt, i, bench.scaled(48 + 12 * i), i % 3) for i, prompt in enumerate(prompts)]


def _gap(lm: LanguageModel, requests: Sequence[Request], completions: Sequence[Completion]) -> float:
    pairs = zip(requests, completions, strict=True)
    sequences = [TokenSequence(r.prompt, c.tokens, r.min_tokens, r.bias) for r, c in pairs]
    sampled = torch.tensor([value for completion in completions for value in completion.logprobs])
    return float((token_logprobs(lm, sequences, 8192, TEMPERATURE).cpu() - sampled).abs().mean())
