"""Supervised fine-tuning on what students really wrote."""

from typing import Any, Literal

import torch
from torch import Tensor

from swim.core.episode import Episode
from swim.lm.backbone import Backbone
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.sequences import TokenSequence
from swim.modules.base import require
from swim.modules.generator import Generator

OPENING_TOKENS = 4


class SFT(Generator):
    """Minimises the cross-entropy of each text and its end token.

    Args:
        backbone: The model to adapt.
        opening_weight: How much more each of a text's first tokens counts. Later ones can be told from the style of
            the text so far, so it is mostly these that teach a small model to read the profile.
        mean_over: With `texts`, a reply of one word counts as much as an essay in the same update.
    """

    def __init__(
        self,
        backbone: Backbone | None = None,
        opening_weight: float = 1.0,
        mean_over: Literal["tokens", "texts"] = "tokens",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(opening_weight > 0, "opening_weight", "above 0")
        self.backbone = backbone or Backbone()
        self.opening_weight = opening_weight
        self.mean_over = mean_over
        self.held_out_loss = 0.0
        self.held_out_tokens = 0.0

    def check(self) -> None:
        super().check()
        self.backbone.pinned()

    def load_lm(self) -> LanguageModel:
        if self.trained:
            return self.load_adapter(self.trained)
        return LanguageModel(self.backbone, self.root_device, self.compute_dtype)

    def training_step(self, batch: list[Episode], batch_idx: int) -> None:
        with self.timed("update"):
            sequences = [self.writer.sequence(example) for example in self.shard(batch)]
            weights = self.token_weights(sequences)
            weights /= self.total(weights.sum())
            logprobs = backpropagate(self.lm, sequences, lambda some, places: -some @ weights[places], self.budget)
            self.update()
        tokens = self.total(len(logprobs))
        self.record({"train/loss": -self.total(logprobs.sum()) / tokens, "train/tokens": tokens})

    def token_weights(self, sequences: list[TokenSequence]) -> Tensor:
        weights: list[float] = []
        for sequence in sequences:
            own = [self.opening_weight if i < OPENING_TOKENS else 1 for i in range(len(sequence.completion))]
            divisor = sum(own) if self.mean_over == "texts" else 1
            weights += [weight / divisor for weight in own]
        return self.lm.tensor(weights, torch.float32)

    def validation_step(self, batch: list[Episode], batch_idx: int) -> None:
        """The loss; and outputs too, except during training, where sampling would take longer than learning."""
        sequences = [self.writer.sequence(example) for example in self.shard(batch) if not example.control]
        logprobs = token_logprobs(self.lm, sequences, self.budget)
        self.held_out_loss -= self.total(logprobs.sum())
        self.held_out_tokens += self.total(len(logprobs))
        if self.trainer.state.fn != "fit":
            super().validation_step(batch, batch_idx)

    def results(self, split: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        metrics, rows = super().results(split)
        if self.held_out_tokens:
            metrics[f"{split}/loss"] = self.held_out_loss / self.held_out_tokens
        self.held_out_loss = self.held_out_tokens = 0.0
        return metrics, rows
