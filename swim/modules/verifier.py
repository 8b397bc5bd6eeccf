"""Train a scorer on human scores, and measure its agreement with them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from swim.core.agreement import agreement
from swim.core.records import Example
from swim.core.rubric import Scores
from swim.core.runs import Manifest, write_json
from swim.modules.base import SwimModule
from swim.scorers.base import NeuralScorer, Scorer
from swim.scorers.length import LengthScorer
from swim.scorers.stored import VALIDATION_FILE, stored_validation


class Verifier(SwimModule):
    """Trains `scorer`, and keeps the weights that had the best validation QWK.

    Beside its QWK it reports that of word count alone and, where essays have two raters, theirs with each other.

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
        self.validated_step: int | None = None
        self.validation: dict[str, float] = {}
        if not isinstance(scorer, NeuralScorer):
            self.placeholder = torch.nn.Parameter(torch.zeros(1))  # DDP refuses a module without parameters

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if not isinstance(self.scorer, NeuralScorer):
            self.trainer.limit_train_batches = 0  # it learns everything in `fit`

    def configure_optimizers(self) -> Any:
        return super().configure_optimizers() if isinstance(self.scorer, NeuralScorer) else []

    def configure_model(self) -> None:
        if self.configured:
            return
        if self.trained:
            self.scorer.load(self.trained, Manifest.read(self.trained).rubric, self.root_device)
            self.validation = stored_validation(self.trained)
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
        self.validated_step = self.global_step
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
        examples = [example for example, _ in self.scored]
        metrics = {
            **agreement(self.data.rubric, [scores for _, scores in self.scored], examples),
            "length_qwk": self._length_qwk(examples),
            "rater_qwk": self._rater_qwk(examples),
        }
        self.report(self.validation | _defined(split, metrics), self._rows())
        self.scored = []

    def _length_qwk(self, examples: list[Example]) -> float | None:
        baseline = LengthScorer()
        baseline.setup(self.data.rubric, self.root_device)
        baseline.fit(self.data.examples("train"), self.data.examples("val"))
        return agreement(self.data.rubric, baseline.score(examples), examples).get("qwk")

    def _rater_qwk(self, examples: list[Example]) -> float | None:
        ratings = self.data.corpus.rater_scores
        rated = [replace(example, scores=ratings[example.id][0]) for example in examples if example.id in ratings]
        return agreement(self.data.rubric, [ratings[example.id][1] for example in rated], rated).get("qwk")

    def on_fit_end(self) -> None:
        """Weights trained since the last validation get their chance before the best are restored."""
        if self.network is not None:
            self.network.eval().to(self.root_device)
        examples = self.data.examples("val")
        if self.validated_step == self.global_step and len(self.predictions) == len(examples):
            qwk = self.metrics.get("val/qwk")
        else:
            with self.trainer.precision_plugin.forward_context():
                predicted = self.gather(self.scorer.score(self.shard(examples)))
            qwk = agreement(self.data.rubric, predicted, examples).get("qwk")
        if self.best_weights and (qwk is None or qwk < self.best_qwk):
            self.load_state_dict(self.best_weights, strict=False)
            qwk = self.best_qwk
        self.validation = _defined("val", {"qwk": qwk, "length_qwk": self._length_qwk(examples)})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = {"qwk": self.best_qwk, "weights": self.best_weights}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.best_qwk, self.best_weights = checkpoint["best"]["qwk"], checkpoint["best"]["weights"]

    def save(self, model_dir: Path) -> None:
        self.scorer.save(model_dir)
        self.data.save(model_dir)
        write_json(model_dir / VALIDATION_FILE, self.validation)
        self.manifest(self.scorer.kind, self.scorer.settings()).write(model_dir)


def _defined(split: str, metrics: dict[str, float | None]) -> dict[str, float]:
    return {f"{split}/{name}": value for name, value in metrics.items() if value is not None}
