"""How likely each of a few replies to a prompt is, with the prompt and the replies' common beginnings computed once."""

from collections.abc import Sequence
from itertools import accumulate, islice

import torch
from torch import Tensor

from swim.core.prompter import Message
from swim.lm.logprobs import Watch, token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.sequences import Tokens, TokenSequence
from swim.lm.tree import common_length


def choice_logprobs(
    lm: LanguageModel,
    prompts: Sequence[Tokens],
    choices: Sequence[Sequence[str]],
    token_budget: int,
    watch: Watch | None = None,
) -> list[Tensor]:
    """For each prompt, the log-probability of each choice given that the reply begins with one of them.

    The rows of `watch` are the prompts.
    """
    replies, watch = [choice_tokens(lm, options) for options in choices], watch or Watch()
    sequences: list[TokenSequence] = []
    first_rows = []
    for prompt, options in zip(prompts, replies, strict=True):
        first_rows.append(len(sequences))
        previous: Tokens = ()
        for reply in sorted(set(options)):  # each scores only the tokens that the one before does not share
            shared = common_length(previous, reply)
            sequences.append(TokenSequence(prompt + reply[:shared], reply[shared:]))
            previous = reply
    seen = Watch({first_rows[row]: start for row, start in watch.starts.items()})
    logprobs, parts = iter(token_logprobs(lm, sequences, token_budget, watch=seen).tolist()), iter(sequences)
    watch.means = {row: seen.means[first_rows[row]] for row in watch.starts}

    results = []
    for prompt, options in zip(prompts, replies, strict=True):
        totals, running = {}, [0.0]
        for part in islice(parts, len(set(options))):
            shared = len(part.prompt) - len(prompt)
            running[shared:] = accumulate(islice(logprobs, len(part.completion)), initial=running[shared])
            totals[part.prompt[len(prompt) :] + part.completion] = running[-1]
        results.append(torch.tensor([totals[reply] for reply in options]).log_softmax(0))
    return results


def pick_and_read(
    lm: LanguageModel, chats: Sequence[Sequence[Message]], choices: Sequence[Sequence[str]], token_budget: int
) -> tuple[list[str], Tensor]:
    """From one pass: the likeliest reply to each chat, and the mean final hidden state from its last turn on."""
    prompts = [lm.chat.prompt(chat) for chat in chats]
    # Two different last turns part where the turn's own text begins.
    blanks = ([lm.chat.prompt([*chat[:-1], {**chat[-1], "content": text}]) for text in "a1"] for chat in chats)
    watch = Watch({row: common_length(*pair) for row, pair in enumerate(blanks)})
    distributions = choice_logprobs(lm, prompts, choices, token_budget, watch)
    picks = [options[int(logprobs.argmax())] for options, logprobs in zip(choices, distributions, strict=True)]
    return picks, torch.stack([watch.means[row] for row in range(len(chats))]).cpu()


def with_choices(chat: list[Message], choices: tuple[str, ...]) -> list[Message]:
    """A local model is held to the choices. One behind an API cannot be, so it is told them unless they are listed."""
    *earlier, last = chat
    if all(f"\n{choice}" in last["content"] for choice in choices):
        return chat
    return [
        *earlier,
        {**last, "content": "\n".join([f"{last['content']}\n\nReply with one of these alone:", *choices])},
    ]


def choice_tokens(lm: LanguageModel, options: Sequence[str]) -> list[Tokens]:
    """A choice needs its end token only if another goes on from it, as 0.25 does from 0.2."""
    whole = [lm.chat.completion(option) for option in options]
    beginnings = {reply[:length] for reply in whole for length in range(len(reply) - 1)}
    return [reply if reply[:-1] in beginnings or len(reply) == 1 else reply[:-1] for reply in whole]
