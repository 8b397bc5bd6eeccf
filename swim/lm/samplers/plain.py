"""Sampling through transformers' `generate`, for architectures whose prefixes cannot be shared."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from swim.lm.architectures import PADDED_ARCHITECTURES, rotary_switch
from swim.lm.model import LanguageModel
from swim.lm.samplers.draws import Draws
from swim.lm.sequences import Completion, Request


def sample_plainly(lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
    """Prompts of different lengths share a batch only where neither padding nor a longer row can change a text."""
    steady = rotary_switch(lm.config) or lm.chat.context_length
    longest_padded = steady - max(r.max_tokens for r in requests) if lm.config.model_type in PADDED_ARCHITECTURES else 0
    batches = defaultdict(list)
    for row, request in enumerate(requests):
        batches[max(len(request.prompt), longest_padded)].append(row)
    completions: dict[int, Completion] = {}
    was_training = lm.network.training
    lm.network.eval()  # in training mode, activation checkpointing turns the cache off
    try:
        for rows in batches.values():
            completions.update(zip(rows, _generate(lm, [requests[row] for row in rows], temperature), strict=True))
    finally:
        lm.network.train(was_training)
    return [completions[row] for row in range(len(requests))]


def _generate(lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
    draws = Draws(lm, requests, temperature)
    rows = list(range(len(requests)))
    completions: dict[int, Completion] = {}

    def force_drawn(_: Tensor, logits: Tensor) -> Tensor:
        tokens = draws.draw(logits, lm.tensor(rows))
        return torch.zeros_like(logits).scatter_(1, tokens[:, None], 1)

    def has_ended(*_: object, **__: object) -> Tensor:
        completions.update(draws.ended([row for row in rows if row not in completions]))
        return lm.tensor([row in completions for row in rows], torch.bool)

    width = max(len(request.prompt) for request in requests)
    padding = [width - len(request.prompt) for request in requests]
    tokens = lm.tensor([[lm.chat.end_id] * n + list(r.prompt) for n, r in zip(padding, requests, strict=True)])
    switch, longest = rotary_switch(lm.config) or 0, width + draws.steps
    while len(completions) < len(rows):  # past the switch the cache is stale, so a second call begins a new one
        length = tokens.shape[1]
        tokens = lm.causal_lm.generate(
            input_ids=tokens,
            attention_mask=lm.tensor([[0] * n + [1] * (length - n) for n in padding]),
            max_new_tokens=(min(longest, switch + 1) if length <= switch else longest) - length,
            do_sample=False,
            logits_processor=[force_drawn],
            stopping_criteria=[has_ended],
        )
    return [completions[row] for row in rows]
