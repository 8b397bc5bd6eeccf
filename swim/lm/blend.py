"""A knowledge model's odds among choices, corrected by a language model's."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from swim.core.episode import Episode
from swim.core.runs import Manifest
from swim.lm.choices import choice_logprobs, choice_tokens
from swim.lm.sequences import TokenSequence
from swim.lm.writer import Writer

Case = tuple[list[float], list[float], int]
"""Both models' log-probabilities of some choices, and the place of the one that the student took."""

STIFFNESS = 10.0
"""A refit takes each former weight to be right within about 0.3, so that a few cases cannot move it far."""
NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Blend:
    """The weight of each model's log-probabilities. It starts as the knowledge model alone."""

    knowledge: float = 1.0
    language: float = 0.0

    @classmethod
    def stored(cls, manifest: Manifest, name: str = "blend") -> Self | None:
        return cls(**weights) if (weights := manifest.settings.get(name)) else None

    def of(self, prior: Sequence[float], logprobs: Sequence[float] | Tensor) -> Tensor:
        return (self.knowledge * torch.tensor(prior) + self.language * torch.as_tensor(logprobs)).log_softmax(0)

    def loss(self, cases: Sequence[Case]) -> float:
        return -sum(float(self.of(prior, logprobs)[taken]) for prior, logprobs, taken in cases)

    def refitted(self, cases: Sequence[Case]) -> Self:
        """To cases that neither model has learnt from."""
        if not cases:
            return self
        features = np.concatenate([np.column_stack(case[:2]) for case in cases])
        sizes = np.array([len(prior) for prior, _, _ in cases])
        starts, former = np.cumsum(sizes) - sizes, np.array(astuple(self))
        taken = features[starts + [place for _, _, place in cases]].sum(0)

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits, moved = features @ weights, weights - former
            totals = np.logaddexp.reduceat(logits, starts)
            slope = np.exp(logits - totals.repeat(sizes)) @ features - taken + STIFFNESS * moved
            return totals.sum() - taken @ weights + STIFFNESS / 2 * moved @ moved, slope

        return type(self)(*minimize(objective, former, jac=True, bounds=[(0, None)] * 2).x.tolist())

    def pulls(self, writer: Writer, examples: Sequence[Episode], cases: Sequence[Case]) -> dict[TokenSequence, float]:
        """For each choice, the slope of the blend's log-likelihood in the language model's log-probability of it."""
        pulls: dict[TokenSequence, float] = {}
        for example, (prior, logprobs, taken) in zip(examples if self.language else (), cases, strict=False):
            prompt, replies = writer.prompt(example), choice_tokens(writer.lm, writer.prompter.choices(example))
            for place, chance in enumerate(self.of(prior, logprobs).exp().tolist()):
                if abs(surprise := (place == taken) - chance) > NEGLIGIBLE:
                    sequence = TokenSequence(prompt, replies[place])
                    pulls[sequence] = pulls.get(sequence, 0) + self.language * surprise
        return pulls


def has_case(writer: Writer, example: Episode) -> bool:
    return bool(example.prior) and writer.prompter.reply(example) in writer.prompter.choices(example)


def cases_of(writer: Writer, examples: Sequence[Episode], token_budget: int) -> list[Case]:
    choices = [writer.prompter.choices(example) for example in examples]
    found = choice_logprobs(writer.lm, list(map(writer.prompt, examples)), choices, token_budget) if examples else []
    return [
        (list(example.prior), logprobs.tolist(), options.index(writer.prompter.reply(example)))
        for example, options, logprobs in zip(examples, choices, found, strict=True)
    ]
