"""How likely each of a few replies to a prompt is, with the prompt and the replies' common beginnings computed once."""

from collections.abc import Sequence
from itertools import accumulate, islice

import torch
from torch import Tensor

from swim.lm.logprobs import token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.sequences import Tokens, TokenSequence
from swim.lm.tree import common_length


def choice_logprobs(
    lm: LanguageModel, prompts: Sequence[Tokens], choices: Sequence[Sequence[str]], token_budget: int
) -> list[Tensor]:
    """For each prompt, the log-probability of each choice given that the reply begins with one of them."""
    replies = [_tokens(lm, options) for options in choices]
    sequences = []
    for prompt, options in zip(prompts, replies, strict=True):
        previous: Tokens = ()
        for reply in sorted(set(options)):  # each scores only the tokens that the one before does not share
            shared = common_length(previous, reply)
            sequences.append(TokenSequence(prompt + reply[:shared], reply[shared:]))
            previous = reply
    logprobs, parts = iter(token_logprobs(lm, sequences, token_budget).tolist()), iter(sequences)

    results = []
    for prompt, options in zip(prompts, replies, strict=True):
        totals, running = {}, [0.0]
        for part in islice(parts, len(set(options))):
            shared = len(part.prompt) - len(prompt)
            running[shared:] = accumulate(islice(logprobs, len(part.completion)), initial=running[shared])
            totals[part.prompt[len(prompt) :] + part.completion] = running[-1]
        results.append(torch.tensor([totals[reply] for reply in options]).log_softmax(0))
    return results


def _tokens(lm: LanguageModel, options: Sequence[str]) -> list[Tokens]:
    """A choice needs its end token only if another goes on from it, as 0.25 does from 0.2."""
    whole = [lm.chat.completion(option) for option in options]
    beginnings = {reply[:length] for reply in whole for length in range(len(reply) - 1)}
    return [reply if reply[:-1] in beginnings or len(reply) == 1 else reply[:-1] for reply in whole]
