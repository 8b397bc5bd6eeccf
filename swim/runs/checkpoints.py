"""When training state is saved, how a run stops, and which checkpoints it accepts."""

import signal
import sys
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from swim.core.data import RosterTrainer
from swim.core.errors import UserError, name_some
from swim.core.runs import FORMAT_VERSION, drafted, require_known_format
from swim.runs.identity import FINGERPRINT, Identity, under
from swim.runs.migrations import identity_of_format_1

BINDING = (
    FINGERPRINT,
    "data.*prompt",
    "model.class_path",
    "model.backbone",
    "model.scorer",
    "model.simulator",
    "model.start",
)
"""What gives a checkpoint's weights their meaning. On other data, they may have seen the test examples."""


class Stopped(SystemExit):
    """A signal has ended the run."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)


class TimedCheckpoint(Checkpoint):
    """Keeps one checkpoint, renewed every so often, when training ends, and before SIGTERM or Ctrl-C stops it.

    It replaces Lightning's handler of SIGTERM, which talks to the other processes in the middle of their step.
    """

    def __init__(self, path: Path, minutes: float, steps: int | None = None) -> None:
        self.path = path
        self.seconds = minutes * 60
        self.steps = steps
        self.received = 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.saved_at, self.saved_step = monotonic(), trainer.global_step
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop_after_this_step)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        by_step = self.steps is not None and trainer.global_step - self.saved_step >= self.steps
        self._save(trainer, by_step or monotonic() - self.saved_at >= self.seconds)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer, due=True)
        self._stop_at_once(trainer, pl_module)

    def _stop_at_once(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Outside training there is no state to save."""
        if trainer.state.fn != "fit" or not trainer.validating:
            signal.signal(signal.SIGTERM, _stop)
            signal.signal(signal.SIGINT, _stop)

    on_validation_start = on_test_start = on_predict_start = _stop_at_once

    def _stop_after_this_step(self, number: int, _: object) -> None:
        self.received = number
        if number == signal.SIGINT:
            signal.signal(number, _stop)
            print("\nSaving after this step. Press Ctrl-C again to stop without it.", file=sys.stderr)

    def _save(self, trainer: Trainer, due: bool) -> None:
        def anywhere(holds: object) -> bool:
            return trainer.strategy.reduce_boolean_decision(bool(holds), all=False)

        stopping = anywhere(self.received or trainer.received_sigterm)
        # A roster's finished students are its checkpoint.
        if (anywhere(due) or stopping) and not isinstance(trainer.lightning_module, RosterTrainer):
            if trainer.is_global_zero:
                with drafted(self.path) as draft:
                    trainer.save_checkpoint(draft, weights_only=False)
            else:
                trainer.save_checkpoint(self.path, weights_only=False)  # it only waits for the first process
            self.saved_at, self.saved_step = monotonic(), trainer.global_step
        if stopping:
            trainer.strategy.barrier()  # a launcher ends every process as soon as one has ended
            raise Stopped(self.received or signal.SIGTERM)


def _stop(number: int, _: object) -> None:
    raise Stopped(number)


class CheckpointIdentity(Callback):
    """Marks checkpoints with their run's configuration."""

    def __init__(self, identity: Identity) -> None:
        self.identity = identity.weights

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"format_version": FORMAT_VERSION, "identity": self.identity.settings}


def checkpoint_identity(path: Path, wanted: Identity) -> Identity:
    """The configuration that a checkpoint was trained under, if its weights can serve the `wanted` one."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        require_known_format(path, version := checkpoint.get("format_version", 1))
        settings = dict(checkpoint["identity"])
        stored = identity_of_format_1(settings).weights if version == 1 else Identity(settings)
    except (UnpicklingError, RuntimeError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a checkpoint that swim wrote. Name a run's checkpoints/last.ckpt.") from error
    changed = stored.without("*.code").differences(wanted.weights.without("*.code"))
    if differences := [key for key in changed if under(key, *BINDING)]:
        raise UserError(f"{path} is from a run that differs in {name_some(differences)}. Use that run's settings.")
    return stored
