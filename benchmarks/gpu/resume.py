"""Whether training that goes on from a checkpoint ends where unbroken training does."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor

import swim
from benchmarks.gpu.bench import Bench
from benchmarks.gpu.essays import MadeUpEssays
from benchmarks.gpu.gradients import relative_error
from benchmarks.gpu.plan import within
from benchmarks.swim_side import quiet_trainer

STEPS = 4


def resume(bench: Bench) -> dict[str, Any]:
    """SFT with dropout. A GPU sums in no fixed order, so there the two runs are close rather than equal."""
    folder = bench.folder / "resume"

    def fit(checkpoint: Path | None, *callbacks: Any) -> Tensor:
        torch.manual_seed(0)
        module = swim.SFT(
            swim.Backbone(bench.model(), lora_dropout=0.3), lr=1e-3, warmup=0, sampler=swim.BuiltinSampler()
        )
        trainer = quiet_trainer(bench.device.type, bench.on_gpu, *callbacks, max_steps=STEPS)
        trainer.fit(module, datamodule=MadeUpEssays(), ckpt_path=checkpoint)
        return _flat(module.state_dict())

    unbroken = fit(None, ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=STEPS // 2))
    checkpoint = folder / f"step={STEPS // 2}.ckpt"
    halfway = _flat(torch.load(checkpoint, map_location="cpu")["state_dict"])
    error = relative_error(fit(checkpoint) - halfway, unbroken - halfway)
    return within({"error_of_later_updates": error}, error_of_later_updates=(0, 0.1 if bench.on_gpu else 1e-6))


def _flat(weights: dict[str, Tensor]) -> Tensor:
    return torch.cat([weight.cpu().flatten() for weight in weights.values()])
