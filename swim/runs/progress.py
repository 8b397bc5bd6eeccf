"""A run's progress bars."""

import sys
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm

from swim.core.data import RosterTrainer

SHOWN = ("train/loss", "train/reward", "val/loss", "val/qwk")


class RunProgress(ProgressBar):
    """One bar for all of training, where Lightning's would show the time left in the epoch, and one for evaluation."""

    def __init__(self) -> None:
        super().__init__()
        self.enabled = True
        self.training = self.evaluation = tqdm(disable=True)

    def disable(self) -> None:
        self.enabled = False

    def enable(self) -> None:
        self.enabled = True

    def _bar(self, title: str, total: float, **options: Any) -> tqdm:
        interval = 0.5 if sys.stderr.isatty() else 30  # a log file keeps every redraw
        return tqdm(desc=title, total=total, mininterval=interval, smoothing=0, disable=not self.enabled, **options)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        title = f"Training {type(pl_module).__name__}"
        if isinstance(pl_module, RosterTrainer):
            self.training = self._bar(title, sum(map(len, pl_module.rounds())), unit="student")
        else:
            self.training = self._bar(title, pl_module.total_updates, initial=trainer.global_step, unit="update")

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        shown = {name: f"{trainer.callback_metrics[name]:.3f}" for name in SHOWN if name in trainer.callback_metrics}
        self.training.set_postfix(shown, refresh=False)
        by_student = isinstance(pl_module, RosterTrainer)
        self.training.update(len(batch) if by_student else trainer.global_step - self.training.n)

    def on_train_end(self, *_: Any) -> None:
        self.training.close()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.evaluation = self._bar("Validating", self.total_val_batches, unit="batch", leave=False)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.evaluation = self._bar("Testing", sum(trainer.num_test_batches), unit="batch")

    def on_predict_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.evaluation = self._bar("Predicting", sum(trainer.num_predict_batches), unit="batch")

    def on_validation_batch_end(self, *_: Any, **__: Any) -> None:
        self.evaluation.update()

    def on_validation_end(self, *_: Any, **__: Any) -> None:
        self.evaluation.close()

    on_test_batch_end = on_predict_batch_end = on_validation_batch_end
    on_test_end = on_predict_end = on_validation_end
