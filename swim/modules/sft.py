"""Supervised fine-tuning on what students really wrote."""

from typing import Any

import torch

from swim.core.records import Example
from swim.lm.backbone import Backbone
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.model import LanguageModel
from swim.modules.base import require
from swim.modules.generator import Generator

OPENING_TOKENS = 4


class SFT(Generator):
    """Minimises the cross-entropy of each text and its end token, averaged over the tokens of the update.

    Args:
        backbone: The model to adapt.
        opening_weight: How much more each of a text's first tokens counts. Later ones can be told from the style of
            the text so far, so it is mostly these that teach a small model to read the profile.
    """

    def __init__(self, backbone: Backbone | None = None, opening_weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require(opening_weight > 0, "opening_weight", "above 0")
        self.backbone = backbone or Backbone()
        self.opening_weight = opening_weight
        self.held_out_loss = 0.0
        self.held_out_tokens = 0.0

    def check(self) -> None:
        self.backbone.pinned()

    def load_lm(self) -> LanguageModel:
        if self.trained:
            return self.load_adapter(self.trained)
        return LanguageModel(self.backbone, self.root_device, self.compute_dtype)

    def training_step(self, batch: list[Example], batch_idx: int) -> None:
        with self.timed("update"):
            sequences = [self.writer.sequence(example) for example in self.shard(batch)]
            opening = [i < OPENING_TOKENS for sequence in sequences for i in range(len(sequence.completion))]
            weights = torch.where(self.lm.tensor(opening, torch.bool), self.opening_weight, 1.0)
            weights /= self.total(weights.sum())
            logprobs = backpropagate(self.lm, sequences, lambda some, places: -some @ weights[places], self.budget)
            self.update()
        tokens = self.total(len(logprobs))
        self.record({"train/loss": -self.total(logprobs.sum()) / tokens, "train/tokens": tokens})

    def validation_step(self, batch: list[Example], batch_idx: int) -> None:
        """The loss; and outputs too, except during training, where sampling would take longer than learning."""
        sequences = [self.writer.sequence(example) for example in self.shard(batch) if not example.is_control]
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
