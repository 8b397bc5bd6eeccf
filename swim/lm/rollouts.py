"""Rollouts for training: written freely, or drawn among a target's choices where it has them."""

from collections.abc import Sequence

import torch

from swim.core.episode import Episode
from swim.core.records import Output
from swim.lm.choices import choice_tokens
from swim.lm.logprobs import token_logprobs
from swim.lm.sequences import TokenSequence
from swim.lm.writer import Rollout, Writer


def roll_out(
    writer: Writer, targets: Sequence[Episode], seeds: Sequence[int], samples: int, temperature: float, budget: int
) -> list[Rollout]:
    """`samples` in a row for each target and its seed.

    A choice is scored by its own tokens alone. Its normaliser, the same for a whole group, would add to the gradient
    in proportion to the sum of the group's advantages, which is zero.
    """
    free = [row for row, target in enumerate(targets) if not writer.prompter.choices(target)]
    written = iter(
        writer.write([targets[i] for i in free], [seeds[i] for i in free], samples, temperature) if free else []
    )
    rollouts = []
    for target, seed in zip(targets, seeds, strict=True):
        if options := _scored_choices(writer, target, temperature, budget):
            odds = torch.tensor([sum(option.logprobs) for option in options]).softmax(0)
            picks = odds.multinomial(samples, replacement=True, generator=torch.Generator().manual_seed(seed))
            rollouts += [options[pick] for pick in picks]
        else:
            rollouts += [next(written) for _ in range(samples)]
    return rollouts


def _scored_choices(writer: Writer, target: Episode, temperature: float, budget: int) -> list[Rollout]:
    if not (choices := writer.prompter.choices(target)):
        return []
    sequences = [TokenSequence(writer.prompt(target), tokens) for tokens in choice_tokens(writer.lm, choices)]
    logprobs = token_logprobs(writer.lm, sequences, budget, temperature).split([len(s.completion) for s in sequences])
    return [
        Rollout(Output(target, choice), sequence, tuple(values.tolist()))
        for choice, sequence, values in zip(choices, sequences, logprobs, strict=True)
    ]
