"""What all of swim's modules do alike: optimisation, sharing work among processes, checkpoints and results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, TypeVar

import torch
import torch.distributed as dist
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from swim.core.data import SwimDataModule
from swim.core.episode import SPLITS
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed, example_hash
from swim.core.runs import Manifest
from swim.modules.optimisation import Schedule, clipped_step, scheduled_adamw

T = TypeVar("T")
DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16}


class SwimModule(LightningModule):
    """Optimises by hand, because one update may take several backward passes through a shared prefix.

    Args:
        lr: The peak learning rate of AdamW.
        schedule: How the rate falls after warming up.
        warmup: The share of updates over which the rate rises to its peak.
        weight_decay: AdamW's weight decay.
        max_grad_norm: Longer gradients are scaled down to this norm.
    """

    generates: ClassVar[bool] = False
    trains: ClassVar[bool] = True
    """If not, `swim test` makes the run, and `swim fit` does the same."""
    incidental: ClassVar[tuple[str, ...]] = ()
    """Options that change no result. With other values, a run is still the same run. A subclass lists only its own."""
    evaluation_only: ClassVar[tuple[str, ...]] = ()
    """Options that training does not read, and that `swim test` may therefore set anew."""
    updates_per_batch = 1

    def __init__(
        self,
        lr: float = 1e-4,
        schedule: Schedule = "cosine",
        warmup: float = 0.1,
        weight_decay: float = 0.0,
        max_grad_norm: float = 1.0,
    ) -> None:
        super().__init__()
        require(lr > 0, "lr", "above 0")
        require(0 <= warmup <= 1, "warmup", "a share from 0 to 1")
        require(max_grad_norm > 0, "max_grad_norm", "above 0")
        self.network: Any = None
        self.lr = lr
        self.schedule = schedule
        self.warmup = warmup
        self.weight_decay = weight_decay
        self.max_grad_norm = max_grad_norm
        self.automatic_optimization = False
        self.strict_loading = False  # checkpoints leave out frozen weights; on_load_checkpoint checks the rest
        self.seed = torch.initial_seed()
        self.trained: Path | None = None
        """A finished run's `model/`, to be evaluated in place of untrained weights."""
        self.metrics: dict[str, float] = {}
        """The results of the last validation or test."""
        self.predictions: list[dict[str, Any]] = []
        """Its rows, one for each held-out output."""

    @classmethod
    def rollout_options(cls, data: SwimDataModule) -> dict[str, Any]:
        """What training reads of the options that otherwise bear on evaluation alone."""
        return {}

    def save(self, model_dir: Path) -> None:
        """Write the trained model and its manifest."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise a `UserError` if it is already plain that training would fail. Earlier stages may be unfinished."""

    def check_data(self, data: SwimDataModule) -> None:
        """The same for the data, where that can be told without loading weights."""

    def rehearse(self) -> None:
        """Run the largest pass of training once, so that a lack of memory shows at the start."""

    def showcase(self) -> str:
        """What to show of the last evaluation, beyond its metrics."""
        return ""

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def stored_names(self) -> set[str]:
        """The parameters that a checkpoint holds."""
        return set(self.trainable())

    @property
    def data(self) -> SwimDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def root_device(self) -> torch.device:
        return self.trainer.strategy.root_device

    @property
    def compute_dtype(self) -> torch.dtype:
        return DTYPES[self.trainer.precision]

    @property
    def total_updates(self) -> int:
        batches = min(len(self.data.train_dataloader()), self.trainer.num_training_batches)
        epochs, steps = self.trainer.max_epochs, self.trainer.max_steps
        limits = [] if epochs in (None, -1) else [epochs * batches * self.updates_per_batch]
        return int(min(limits + ([] if steps == -1 else [steps])))

    def setup(self, stage: str) -> None:
        if self.trainer.precision not in DTYPES:
            raise UserError(
                f"--trainer.precision {self.trainer.precision} is not supported: 16-bit floats overflow in T5, and "
                "true bf16 rounds small updates away. Use bf16-mixed or 32-true."
            )
        if stage == "fit" and self.trainer.max_epochs == self.trainer.max_steps == -1:
            raise UserError("The learning rate schedule needs an end: set --trainer.max_epochs or --trainer.max_steps.")
        self.require_splits(self.data, stage, validates=bool(self.trainer.limit_val_batches))

    def require_splits(self, data: SwimDataModule, stage: str, validates: bool) -> None:
        for_fitting = ("train", "test") if self.generates and not validates else SPLITS
        for split in {"fit": for_fitting, "validate": ("val",)}.get(stage, ("test",)):
            if not data.examples(split):
                raise UserError(f"The data has no {split} examples. `swim inspect` shows how it was split.")

    def configure_optimizers(self) -> Any:
        self.trainer.fit_loop.setup_data()
        optimizer, scheduler = self.optimizer_for(self.total_updates)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def optimizer_for(self, updates: int) -> tuple[Any, Any]:
        """An optimiser of the trainable weights, and its scheduler."""
        parameters = list(self.trainable().values())
        return scheduled_adamw(parameters, self.lr, self.weight_decay, self.schedule, self.warmup, updates)

    def on_train_start(self) -> None:
        if self.network is not None:
            self.network.train()  # pretrained models load in eval mode, and Lightning leaves them so
        for config in self.trainer.lr_scheduler_configs:
            self._impose_options(config.scheduler)

    def _impose_options(self, scheduler: Any) -> None:
        """A checkpoint brings its own run's rate and decay, but this run's options win."""
        rate = self.lr * scheduler.lr_lambdas[0](scheduler.last_epoch)
        scheduler.base_lrs = [self.lr]
        scheduler.optimizer.param_groups[0].update(initial_lr=self.lr, lr=rate, weight_decay=self.weight_decay)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        torch.manual_seed(derive_seed(self.seed, self.global_step, self.global_rank))  # a resumed run's dropout too

    def update(self) -> None:
        """Step on the gradient gathered so far, summed over processes."""
        optimizer: Any = self.optimizers()
        if self.trainer.world_size > 1:
            parameters = optimizer.param_groups[0]["params"]
            flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
            dist.all_reduce(flat)
            for parameter, grad in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
                parameter.grad = grad.view_as(parameter)
        self.record(clipped_step(optimizer, self.lr_schedulers(), self.max_grad_norm))

    def shard(self, items: Sequence[T]) -> list[T]:
        """This process's part. Parts are runs of neighbours, which share prompts."""
        rank, size = self.global_rank, self.trainer.world_size
        return list(items[len(items) * rank // size : len(items) * (rank + 1) // size])

    def gather(self, items: list[T]) -> list[T]:
        """Every process's items, in the order they had before `shard`."""
        if self.trainer.world_size == 1:
            return items
        parts: list[Any] = [None] * self.trainer.world_size
        dist.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def total(self, value: float | Tensor) -> float:
        return sum(self.gather([float(value)]))

    def record(self, values: Mapping[str, float | Tensor]) -> None:
        self.log_dict({name: float(value) for name, value in values.items()}, batch_size=1, rank_zero_only=True)

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        start = perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        self.log(f"seconds/{phase}", perf_counter() - start, batch_size=1, rank_zero_only=True)

    def report(self, metrics: dict[str, float], predictions: Iterable[dict[str, Any]]) -> None:
        self.metrics, self.predictions = metrics, list(predictions)
        self.record(metrics)

    def manifest(self, kind: str, settings: dict[str, Any], earlier_hashes: Iterable[str] = ()) -> Manifest:
        hashes = {*earlier_hashes, *map(example_hash, self.data.examples("train"))}
        return Manifest(kind, self.data.rubric, settings, sorted(hashes), self.data.family)

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        stored = self.stored_names()
        return {name: parameter.detach() for name, parameter in self.named_parameters() if name in stored}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if different := sorted(self.stored_names() ^ set(checkpoint["state_dict"])):
            raise UserError(f"The checkpoint does not fit this model: they differ in {name_some(different, 3)}.")


def require(holds: bool, option: str, expectation: str) -> None:
    if not holds:
        raise UserError(f"--model.{option} must be {expectation}.")
