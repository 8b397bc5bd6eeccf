"""Find out whether a sampler draws from the trainer's model, by drawing from it."""

from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing import get_context
from typing import Any, cast

import numpy as np
import torch

from swim.core.errors import UserError
from swim.core.prompter import TokenBias
from swim.lm.logprobs import token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.workload import Workload
from swim.lm.sequences import Request, TokenSequence

TOKENS = 32
TEMPERATURE = 2.0
"""Far from 1, so that log-probabilities taken before the temperature stand out."""
LARGEST_GAP = 0.25
"""In nats a token. Rounding to bfloat16 gives a few hundredths."""


def start_checked(sampler: Sampler, lm: LanguageModel, workload: Workload) -> None:
    sampler.start(lm, workload)
    if not sampler.needs_trial:
        return
    vocabulary = len(lm.chat.tokenizer)
    bias = TokenBias(np.arange(vocabulary), np.random.default_rng(0).normal(0, 4, vocabulary))
    prompt = lm.chat.prompt([{"role": "user", "content": "Describe your school."}])
    request = Request(prompt, 0, TOKENS, TOKENS, bias if workload.guided else None)
    (drawn,) = sampler.sample(lm, [request], TEMPERATURE)
    scored = token_logprobs(lm, [TokenSequence(prompt, drawn.tokens, TOKENS, request.bias)], 1024, TEMPERATURE)
    if not (gap := (scored.cpu() - torch.tensor(drawn.logprobs)).abs().mean()) < LARGEST_GAP:
        raise UserError(
            f"The sampler, {sampler}, does not draw from {lm.backbone.name} as the trainer scores it: their "
            f"log-probabilities differ by {gap:.2f} a token. {sampler.remedy}"
        )


def try_apart(sampler: Sampler, workload: Workload) -> None:
    """In a process of its own, since an engine gives back neither all of its memory nor torch.distributed."""
    # A tokenizer's caches and a prompt's picture do not pickle.
    size = replace(workload.request, prompt=(0,) * len(workload.request.prompt))
    portable = replace(workload, chat=cast(Any, None), request=size)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            pool.submit(_try, sampler, portable).result()
        except BrokenProcessPool as error:
            raise UserError(f"The sampler, {sampler}, crashed as it started. {sampler.remedy}") from error


def _try(sampler: Sampler, workload: Workload) -> None:
    lm = LanguageModel(workload.backbone, workload.device, workload.dtype).frozen()
    start_checked(sampler, lm, replace(workload, chat=lm.chat))
