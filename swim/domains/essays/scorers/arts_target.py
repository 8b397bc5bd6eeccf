"""The text that ArTS reads and writes, and the choices it has while writing."""

from collections.abc import Generator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from scipy.special import softmax
from transformers import PreTrainedTokenizerBase

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.rubric import Rubric, Scores
from swim.lm.sequences import Tokens

UNSCORED = "nan"


class Reading(NamedTuple):
    """The scores that greedy decoding writes, and the mean of each one's distribution given those before it."""

    written: Scores
    expected: Scores


Decoding = Generator[tuple[list[int], list[int]], list[float], Reading]
"""Yields the tokens to feed and the tokens allowed next, and is sent the logits of those."""


def input_text(example: Episode) -> str:
    return f"score the essay of the prompt {example.task}: {example.text}"


@dataclass(frozen=True)
class Field:
    """One trait of the target. The tokens of a value end with the comma or end token, so none begins another."""

    trait: str
    name: Tokens
    values: dict[float, Tokens]
    unscored: Tokens


class Target:
    """`content 2, overall 3` for one task: every trait of the rubric, last first, and `nan` for those it lacks."""

    def __init__(
        self, rubric: Rubric, task: str, tokenizer: PreTrainedTokenizerBase, as_decimals: tuple[str, ...] = ()
    ) -> None:
        def encode(text: str, last: bool = False) -> Tokens:
            return tuple(tokenizer.encode(text, add_special_tokens=last))

        scales = rubric.tasks[task].traits
        self.fields = []
        for trait in reversed(rubric.traits):
            last = trait == rubric.traits[0]
            comma = "" if last else ","
            legal = scales[trait].values if trait in scales else []
            values = {v: encode(f"{float(v) if trait in as_decimals else v}{comma}", last) for v in legal}
            if len(set(values.values())) < len(values):
                raise UserError(f"{tokenizer.name_or_path} cannot tell the scores of {trait} apart. Use a T5 model.")
            self.fields.append(Field(trait, encode(trait.replace("_", " ")), values, encode(UNSCORED + comma, last)))

    def tokens(self, scores: Scores) -> tuple[list[int], list[bool], list[bool]]:
        """The target's tokens, which of them spell a known score, and which are known at all."""
        tokens: list[int] = []
        is_score: list[bool] = []
        is_known: list[bool] = []
        for field in self.fields:
            scored = field.trait in scores
            value = field.values[scores[field.trait]] if scored else field.unscored
            tokens += field.name + value
            is_score += [False] * len(field.name) + [scored] * len(value)
            is_known += [True] * len(field.name) + [scored or not field.values] * len(value)
        return tokens, is_score, is_known

    def decode(self, start: int) -> Decoding:
        """Force every token about which there is no choice, and stop after the last one about which there is.

        Values that begin with the same token, where that token is not the one chosen, share its probability evenly.
        """
        scores: Scores = {}
        means: Scores = {}
        pending = [start]
        for field in self.fields:
            pending += field.name
            if not field.values:
                pending += field.unscored
                continue
            candidates, depth = field.values, 0
            mean, undecided = 0.0, 1.0
            while len(candidates) > 1:
                token, *others = allowed = sorted({tokens[depth] for tokens in candidates.values()})
                if others:
                    chances = dict(zip(allowed, softmax((yield pending, allowed)).tolist(), strict=True))
                    token, pending = max(allowed, key=chances.__getitem__), []
                    for other in set(allowed) - {token}:
                        mean += (
                            undecided * chances[other] * fmean(v for v, t in candidates.items() if t[depth] == other)
                        )
                    undecided *= chances[token]
                pending.append(token)
                candidates = {value: tokens for value, tokens in candidates.items() if tokens[depth] == token}
                depth += 1
            ((scores[field.trait], tokens),) = candidates.items()
            means[field.trait] = mean + undecided * scores[field.trait]
            pending += tokens[depth:]
        return Reading(dict(reversed(scores.items())), dict(reversed(means.items())))
