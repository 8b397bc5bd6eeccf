"""The callbacks that every run has: checkpoints and progress."""

import sys
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from tqdm import tqdm

from swim.commands.identity import Identity
from swim.core.data import RosterTrainer
from swim.core.errors import UserError, name_some

SHOWN = ("train/loss", "train/reward", "val/loss", "val/qwk")


class TimedCheckpoint(Checkpoint):
    """Keeps one checkpoint, renewed every so often, on SIGTERM and when training ends."""

    def __init__(self, path: Path, minutes: float) -> None:
        self.path = path
        self.seconds = minutes * 60
        self.last_saved = monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.strategy.broadcast(trainer.received_sigterm or monotonic() - self.last_saved >= self.seconds):
            self.save(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.save(trainer)

    def save(self, trainer: Trainer) -> None:
        if isinstance(trainer.lightning_module, RosterTrainer):  # its finished students are its checkpoint
            return
        draft = self.path.with_suffix(".part")
        trainer.save_checkpoint(draft, weights_only=False)
        if trainer.is_global_zero:
            draft.replace(self.path)
        self.last_saved = monotonic()


class CheckpointIdentity(Callback):
    """Marks checkpoints with their run's configuration, and refuses those of another.

    Their weights may have seen this run's test data, and their optimiser state would override its settings.
    """

    def __init__(self, identity: Identity) -> None:
        self.identity = identity.weights

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["identity"] = self.identity.settings

    def check(self, path: Path) -> None:
        try:
            stored = Identity(torch.load(path, map_location="cpu", weights_only=True, mmap=True)["identity"])
        except (UnpicklingError, RuntimeError, KeyError, TypeError) as error:
            raise UserError(
                f"{path} is not a checkpoint that swim wrote. Name a run's checkpoints/last.ckpt."
            ) from error
        if differences := stored.differences(self.identity):
            raise UserError(f"{path} is from a run that differs in {name_some(differences)}. Use that run's settings.")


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
