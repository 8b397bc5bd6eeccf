"""The Trainer of a run: the recipe's options, and swim's choices for those it leaves open."""

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import ProgressBar

from swim.core.errors import UserError
from swim.core.hardware import default_device, fastest_dtype
from swim.core.runs import Run
from swim.runs.checkpoints import CheckpointIdentity, TimedCheckpoint
from swim.runs.plan import Plan
from swim.runs.preflight import Preflight
from swim.runs.progress import RunProgress
from swim.runs.tracking import Wandb


def fastest_precision(device: torch.device) -> str:
    return "bf16-mixed" if fastest_dtype(device) == torch.bfloat16 else "32-true"


def build_trainer(plan: Plan, run: Run) -> Trainer:
    config = plan.recipe.config
    options = dict(vars(plan.recipe.instantiate("trainer")))
    if options["accumulate_grad_batches"] != 1 or options["gradient_clip_val"]:
        raise UserError("Use --data.batch_size and --model.max_grad_norm, not the trainer's accumulation and clipping.")
    given = options["callbacks"] or []
    callbacks = [*(given if isinstance(given, list) else [given]), CheckpointIdentity(plan.identity), Preflight()]
    if options["max_epochs"] is None:
        options["max_epochs"] = 1 if options["max_steps"] == -1 else -1
    if options["enable_checkpointing"] is not False:
        callbacks.append(TimedCheckpoint(run.checkpoint, config.checkpoint_minutes, config.checkpoint_steps))
    if options["enable_progress_bar"] is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
        callbacks.append(RunProgress())
    if options["logger"] in (None, True):
        options["logger"] = Wandb(**config.wandb).loggers(run, plan.identity.settings)
    if options["accelerator"] == "auto":
        options["accelerator"] = default_device().type  # Lightning would also pick MPS, which swim is not tested on
    if options["precision"] is None:
        on_cpu = options["accelerator"] == "cpu"
        options["precision"] = fastest_precision(torch.device("cpu") if on_cpu else default_device())
    options.update(callbacks=callbacks, default_root_dir=run.path)
    try:
        return Trainer(**options)
    except ValueError as error:
        raise UserError(f"In the --trainer options: {error}") from error
