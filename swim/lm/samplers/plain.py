"""Sampling through transformers' `generate`, for architectures whose prefixes cannot be shared."""

from collections.abc import Sequence

import torch
from torch import Tensor

from swim.lm.model import LanguageModel
from swim.lm.samplers.draws import Draws
from swim.lm.sequences import Completion, Request


def sample_plainly(lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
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
    was_training = lm.network.training
    lm.network.eval()  # in training mode, activation checkpointing turns the cache off
    try:
        lm.causal_lm.generate(
            input_ids=lm.tensor(
                [[lm.chat.end_id] * n + list(r.prompt) for n, r in zip(padding, requests, strict=True)]
            ),
            attention_mask=lm.tensor([[0] * n + [1] * (width - n) for n in padding]),
            max_new_tokens=draws.steps,
            do_sample=False,
            logits_processor=[force_drawn],
            stopping_criteria=[has_ended],
        )
    finally:
        lm.network.train(was_training)
    return [completions[row] for row in rows]
