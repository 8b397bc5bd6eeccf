"""Train a scorer on human scores, and measure its agreement with them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor

from swim.core.data import SwimDataModule
from swim.core.episode import Episode, Split
from swim.core.rubric import Scores
from swim.core.runs import Manifest, write_json
from swim.eval.agreement import agreement, rater_agreement
from swim.eval.scoring.base import NeuralScorer, Scorer
from swim.eval.scoring.calibration import Calibrated
from swim.eval.scoring.length import length_baseline
from swim.eval.scoring.stored import VALIDATION_FILE, FittedTo, record_fitted_to, stored_validation
from swim.eval.scoring.task_match import refuse_other_tasks
from swim.modules.base import SwimModule

Scored = list[tuple[Episode, Scores]]


class Verifier(SwimModule):
    """Trains `scorer`, and keeps the weights that had the best validation QWK.

    Beside its QWK it reports that of word count alone and, where essays have two raters, theirs with each other.

    Args:
        scorer: The model to train.
        calibration: `spread` rounds the scorer's expected scores, rescaled so that on the validation essays they have
            the mean and spread of the training scores.
    """

    fitted_to: ClassVar[FittedTo] = "train"

    def __init__(self, scorer: Scorer, calibration: Literal["spread"] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scorer = scorer
        self.calibrated = Calibrated(scorer) if calibration else None
        self.configured = False
        self.scored: Scored = []
        self.best_qwk = -torch.inf
        self.best_weights: dict[str, Tensor] = {}
        self.validated_step: int | None = None
        self.validation: dict[str, float] = {}
        if not isinstance(scorer, NeuralScorer):
            self.placeholder = torch.nn.Parameter(torch.zeros(1))  # DDP refuses a module without parameters

    @property
    def finished_scorer(self) -> Scorer:
        return self.calibrated or self.scorer

    def check_data(self, data: SwimDataModule) -> None:
        self.scorer.check_ahead(data.rubric, data.corpus.examples)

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
            self.finished_scorer.load(self.trained, Manifest.read(self.trained).rubric, self.root_device)
            refuse_other_tasks(self.scorer, self.data.rubric, self.data.corpus.examples, self.trained)
            self.validation = stored_validation(self.trained)
        else:
            self.scorer.setup(self.data.rubric, self.root_device)
        self.scorer.check(self.data.corpus.examples)
        if not self.trained:
            self.scorer.fit(self.data.examples("train"), self.data.examples("val"))
        if isinstance(self.scorer, NeuralScorer):
            self.network = self.scorer.network
        self.configured = True

    def rehearse(self) -> None:
        if isinstance(self.scorer, NeuralScorer) and self.root_device.type == "cuda":
            longest = sorted(self.data.examples("train"), key=lambda example: -len(example.text))
            self.scorer.losses(self.shard(longest[: self.data.batch_size]) or longest[:1]).sum().backward()

    def training_step(self, batch: list[Episode], batch_idx: int) -> None:
        assert isinstance(self.scorer, NeuralScorer)
        loss = torch.zeros(())
        if examples := self.shard(batch):
            loss = self.scorer.losses(examples).sum() / len(batch)
            loss.backward()
        self.record({"train/loss": self.total(loss.detach())})
        self.update()

    def validation_step(self, batch: list[Episode], batch_idx: int) -> None:
        self.scored += self._read(batch)

    test_step = validation_step
    predict_step = validation_step

    def _read(self, examples: list[Episode]) -> Scored:
        """Scores; or estimates, which `_settle` makes into scores once all of a split's are in."""
        read = self.scorer.expected if self.calibrated else self.scorer.score
        return list(zip(examples, self.gather(read(self.shard(examples))), strict=True))

    def _settle(self, read: Scored, split: Split) -> Scored:
        if self.calibrated is None:
            return read
        examples, estimates = [example for example, _ in read], [scores for _, scores in read]
        if split == "val" and not self.trained:
            self.calibrated.match(self.data.examples("train"), examples, estimates)
        scores = self.calibrated.rounded(examples, self.calibrated.moved(examples, estimates))
        return list(zip(examples, scores, strict=True))

    def _validate(self) -> float | None:
        """The QWK of the weights as they are, on all validation essays, to which this also calibrates."""
        with self.trainer.precision_plugin.forward_context():
            scored = self._settle(self._read(self.data.examples("val")), "val")
        return agreement(self.data.rubric, [scores for _, scores in scored], self.data.examples("val")).get("qwk")

    def on_test_start(self) -> None:
        if self.calibrated and self.trainer.ckpt_path and not self.validation:  # a checkpoint holds only weights
            self._validate()

    on_predict_start = on_test_start

    def on_validation_epoch_end(self) -> None:
        self._report("val")
        self.validated_step = self.global_step
        if self.trainer.state.fn == "fit" and self.metrics.get("val/qwk", -torch.inf) > self.best_qwk:
            self.best_qwk = self.metrics["val/qwk"]
            self.best_weights = {name: weight.to("cpu", copy=True) for name, weight in self.state_dict().items()}

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def on_predict_epoch_end(self) -> None:
        self.scored = self._settle(self.scored, "test")
        self.predictions, self.scored = self._rows(), []

    def _rows(self) -> list[dict[str, Any]]:
        return [{"id": e.id, "task": e.task, "target": e.scores, "predicted": scores} for e, scores in self.scored]

    def _report(self, split: Split) -> None:
        self.scored = self._settle(self.scored, split)
        examples = [example for example, _ in self.scored]
        metrics = {
            **agreement(self.data.rubric, [scores for _, scores in self.scored], examples),
            "length_qwk": self._length_qwk(examples),
            "rater_qwk": rater_agreement(self.data.corpus, examples).get("qwk"),
        }
        self.report(self.validation | _defined(split, metrics), self._rows())
        self.scored = []

    def _length_qwk(self, examples: list[Episode]) -> float | None:
        baseline = length_baseline(self.data.rubric, self.data.examples("train"), self.data.examples("val"))
        return agreement(self.data.rubric, baseline.score(examples), examples).get("qwk")

    def on_fit_end(self) -> None:
        """Weights trained since the last validation get their chance before the best are restored."""
        if self.network is not None:
            self.network.eval().to(self.root_device)
        examples = self.data.examples("val")
        if self.validated_step == self.global_step and len(self.predictions) == len(examples):
            qwk = self.metrics.get("val/qwk")
        else:
            qwk = self._validate()
        if self.best_weights and (qwk is None or qwk < self.best_qwk):
            self.load_state_dict(self.best_weights, strict=False)
            qwk = self._validate() if self.calibrated else self.best_qwk
        self.validation = _defined("val", {"qwk": qwk, "length_qwk": self._length_qwk(examples)})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = {"qwk": self.best_qwk, "weights": self.best_weights}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.best_qwk, self.best_weights = checkpoint["best"]["qwk"], checkpoint["best"]["weights"]

    def save(self, model_dir: Path) -> None:
        self.finished_scorer.save(model_dir)
        self.data.save(model_dir)
        write_json(model_dir / VALIDATION_FILE, self.validation)
        record_fitted_to(model_dir, self.fitted_to)
        self.manifest(self.scorer.kind, self.scorer.settings()).write(model_dir)


class EvaluationOnlyVerifier(Verifier):
    """A verifier fitted to the test essays, which no simulator has seen. It may evaluate, and is refused as a reward.

    The training and test splits change places, so its own `test/` figures are on the training essays.
    """

    fitted_to = "test"

    def setup(self, stage: str) -> None:
        if not self.configured:
            opposite: dict[Split, Split] = {"train": "test", "val": "val", "test": "train"}
            corpus = self.data.corpus
            self.data.corpus = replace(corpus, examples=[replace(e, split=opposite[e.split]) for e in corpus.examples])
        super().setup(stage)


def _defined(split: str, metrics: dict[str, float | None]) -> dict[str, float]:
    return {f"{split}/{name}": value for name, value in metrics.items() if value is not None}
