"""Train a scorer on human scores, and measure its agreement with them."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from swim.core.agreement import agreement
from swim.core.records import Example
from swim.core.rubric import Scores
from swim.core.runs import Manifest
from swim.modules.base import SwimModule
from swim.scorers.base import NeuralScorer, Scorer


class Verifier(SwimModule):
    """Trains `scorer`, and keeps the weights that had the best validation QWK.

    Args:
        scorer: The model to train.
    """

    def __init__(self, scorer: Scorer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scorer = scorer
        self.configured = False
        self.scored: list[tuple[Example, Scores]] = []
        self.best_qwk = -torch.inf
        self.best_weights: dict[str, Tensor] = {}

    def configure_model(self) -> None:
        if self.configured:
            return
        if self.trained:
            self.scorer.load(self.trained, Manifest.read(self.trained).rubric, self.root_device)
        else:
            self.scorer.setup(self.data.rubric, self.root_device)
        self.scorer.check(self.data.corpus.examples)
        if isinstance(self.scorer, NeuralScorer):
            self.network = self.scorer.network
        self.configured = True

    def on_fit_start(self) -> None:
        self.scorer.fit(self.data.examples("train"), self.data.examples("val"))

    def training_step(self, batch: list[Example], batch_idx: int) -> None:
        assert isinstance(self.scorer, NeuralScorer)
        loss = torch.zeros(())
        if examples := self.shard(batch):
            loss = self.scorer.losses(examples).sum() / len(batch)
            loss.backward()
        self.record({"train/loss": self.total(loss.detach())})
        self.update()

    def validation_step(self, batch: list[Example], batch_idx: int) -> None:
        self.scored += zip(batch, self.gather(self.scorer.score(self.shard(batch))), strict=True)

    test_step = validation_step
    predict_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._report("val")
        if self.trainer.state.fn == "fit" and self.metrics.get("val/qwk", -torch.inf) > self.best_qwk:
            self.best_qwk = self.metrics["val/qwk"]
            self.best_weights = {name: weight.to("cpu", copy=True) for name, weight in self.state_dict().items()}

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def on_predict_epoch_end(self) -> None:
        self.predictions, self.scored = self._rows(), []

    def _rows(self) -> list[dict[str, Any]]:
        return [{"id": e.id, "task": e.task, "target": e.scores, "predicted": scores} for e, scores in self.scored]

    def _report(self, split: str) -> None:
        metrics = agreement(self.data.rubric, [scores for _, scores in self.scored], [e for e, _ in self.scored])
        self.report({f"{split}/{name}": value for name, value in metrics.items()}, self._rows())
        self.scored = []

    def on_fit_end(self) -> None:
        """Weights trained since the last validation get their chance before the best are restored."""
        if self.best_weights:
            self.network.eval().to(self.root_device)
            examples = self.data.examples("val")
            qwk = agreement(self.data.rubric, self.gather(self.scorer.score(self.shard(examples))), examples).get("qwk")
            if qwk is None or qwk < self.best_qwk:
                self.load_state_dict(self.best_weights, strict=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = {"qwk": self.best_qwk, "weights": self.best_weights}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.best_qwk, self.best_weights = checkpoint["best"]["qwk"], checkpoint["best"]["weights"]

    def save(self, model_dir: Path) -> None:
        self.scorer.save(model_dir)
        self.data.save(model_dir)
        self.manifest(self.scorer.kind, self.scorer.settings()).write(model_dir)
