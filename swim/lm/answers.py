"""A model's outputs for held-out targets: picked among a prompter's choices where it has them, and else written."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from swim.core.episode import Episode
from swim.core.records import Output
from swim.lm.blend import Blend
from swim.lm.choices import choice_logprobs
from swim.lm.logprobs import token_logprobs
from swim.lm.writer import Writer


def answer(
    writer: Writer,
    targets: Sequence[Episode],
    seeds: Sequence[int],
    samples: int,
    temperature: float,
    token_budget: int,
    obey_greedy: bool = True,
    blend: Blend | None = None,
) -> list[Output]:
    """`samples` outputs in a row for each target and its seed. The prompter may ask for some to be greedy.

    With a `blend`, a target's `prior` has its say among the choices.
    """
    groups: dict[tuple[bool, float], list[int]] = {}
    for row, target in enumerate(targets):
        heat = 0 if obey_greedy and writer.prompter.greedy(target) else temperature
        groups.setdefault((bool(writer.prompter.choices(target)), heat), []).append(row)
    outputs: dict[int, list[Output]] = {}
    for (chosen, heat), rows in groups.items():
        some, their_seeds = [targets[row] for row in rows], [seeds[row] for row in rows]
        if chosen:
            found = _pick(writer, some, blend, their_seeds, samples, heat, token_budget)
        else:
            found = _write(writer, some, their_seeds, samples, heat, token_budget)
        outputs |= {row: found[i * samples : (i + 1) * samples] for i, row in enumerate(rows)}
    return [output for row in range(len(targets)) for output in outputs[row]]


def _pick(
    writer: Writer,
    targets: list[Episode],
    blend: Blend | None,
    seeds: list[int],
    samples: int,
    temperature: float,
    token_budget: int,
) -> list[Output]:
    choices = [writer.prompter.choices(target) for target in targets]
    distributions = choice_logprobs(writer.lm, [writer.prompt(target) for target in targets], choices, token_budget)
    outputs = []
    for target, options, logprobs, seed in zip(targets, choices, distributions, seeds, strict=True):
        if blend and target.prior:
            logprobs = blend.of(target.prior, logprobs)
        if temperature:
            generator = torch.Generator().manual_seed(seed)
            picks = (logprobs / temperature).softmax(0).multinomial(samples, True, generator=generator).tolist()
        else:
            picks = [int(logprobs.argmax())] * samples
        real = writer.prompter.reply(target)
        logprob = float(logprobs[options.index(real)]) if real in options else None
        outputs += [Output(target, options[pick], logprob=logprob, odds=tuple(logprobs.tolist())) for pick in picks]
    return outputs


def _write(
    writer: Writer, targets: list[Episode], seeds: list[int], samples: int, temperature: float, token_budget: int
) -> list[Output]:
    outputs = [rollout.output for rollout in writer.write(targets, seeds, samples, temperature)]
    rows = [row for row, target in enumerate(targets) if writer.prompter.measures_likelihood(target)]
    sequences = [writer.sequence(targets[row]) for row in rows]
    if not sequences:
        return outputs
    parts = token_logprobs(writer.lm, sequences, token_budget).split([len(s.completion) for s in sequences])
    means = {row: float(part.mean()) for row, part in zip(rows, parts, strict=True)}
    return [replace(output, logprob=means.get(i // samples)) for i, output in enumerate(outputs)]
