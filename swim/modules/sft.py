"""Supervised fine-tuning on what students really wrote."""

from typing import Any, Literal

import torch
from torch import Tensor

from swim.core.episode import Episode
from swim.lm.backbone import Backbone
from swim.lm.blend import Blend, Case, cases_of, has_case
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.model import LanguageModel
from swim.lm.sequences import TokenSequence
from swim.modules.base import require
from swim.modules.generator import Generator

OPENING_TOKENS = 4
RECENT_CASES = 512


class SFT(Generator):
    """Minimises the cross-entropy of each text and its end token.

    Where the data has a knowledge model, it also minimises that of each choice under the blend of both models. The
    blend starts as the knowledge model alone, follows the examples as they are first met, and ends on validation ones.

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
        self.recent: list[Case] = []
        self.held_out_loss = 0.0
        self.held_out_tokens = 0.0

    def check(self) -> None:
        super().check()
        self.backbone.pinned()

    def load_lm(self) -> LanguageModel:
        if self.trained:
            return self.load_adapter(self.trained)
        return LanguageModel(self.backbone, self.root_device, self.compute_dtype)

    def load_writer(self) -> None:
        super().load_writer()
        if self.forecast and not self.trained:
            self.blend = self.blend or Blend()

    def training_step(self, batch: list[Episode], batch_idx: int) -> None:
        with self.timed("update"):
            examples = self.informed(self.shard(batch))
            sequences = [self.writer.sequence(example) for example in examples]
            own, pulls = self.token_weights(sequences), self.pulls(examples)
            pulled = [pull / len(batch) for sequence, pull in pulls.items() for _ in sequence.completion]
            weights = torch.cat([own / self.total(own.sum()), own.new_tensor(pulled)])
            scored = [*sequences, *pulls]
            logprobs = backpropagate(self.lm, scored, lambda some, at: -some @ weights[at], self.budget)[: len(own)]
            self.update()
        tokens = self.total(len(logprobs))
        self.record({"train/loss": -self.total(logprobs.sum()) / tokens, "train/tokens": tokens})

    def pulls(self, examples: list[Episode]) -> dict[TokenSequence, float]:
        """How much each choice should gain or lose, given what the knowledge model already expects."""
        if not self.blend:
            return {}
        chosen = [example for example in examples if has_case(self.writer, example)]
        cases = cases_of(self.writer, chosen, self.budget)
        pulls = self.blend.pulls(self.writer, chosen, cases)
        self.follow(cases)
        return pulls

    def follow(self, cases: list[Case]) -> None:
        if self.current_epoch == 0:  # later, the model has seen them
            self.recent = [*self.recent, *self.gather(cases)][-RECENT_CASES:]
            self.blend = Blend().refitted(self.recent)

    def on_fit_end(self) -> None:
        if self.blend:
            self.network.to(self.root_device).eval()  # Lightning has moved it to the CPU
            targets = self.informed(self.shard(self.data.evaluated("val")))
            self.settle_blend([target for target in targets if has_case(self.writer, target)])

    def settle_blend(self, targets: list[Episode]) -> None:
        assert self.blend
        self.blend = self.blend.refitted(self.gather(cases_of(self.writer, targets, self.budget)))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["recent"] = self.recent

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.recent = checkpoint.get("recent", [])
        if self.recent:
            self.blend = Blend().refitted(self.recent)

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
