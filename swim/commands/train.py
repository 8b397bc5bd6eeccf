"""`swim fit`, `validate`, `test` and `predict`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities import rank_zero_only

from swim.commands.callbacks import RunProgress, TimedCheckpoint
from swim.commands.console import metrics_table, next_step, quiet_libraries
from swim.commands.identity import EVALUATION
from swim.commands.plan import RUNS, Plan, make_plan, stored_identity
from swim.commands.tracking import Wandb
from swim.core.errors import UserError, name_some
from swim.core.hardware import default_device, fastest_dtype, keep_freed_memory
from swim.core.runs import Run, write_json, write_jsonl, write_text
from swim.modules.base import SwimModule

say = rank_zero_only(print)


def main(argv: list[str]) -> None:
    verb, *args = argv
    quiet_libraries()
    keep_freed_memory()
    plan = make_plan(verb, args)
    try:
        if verb == "fit":
            fit(plan)
        else:
            evaluate(plan, verb)
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU ran out of memory. Run the command again with a lower --model.token_budget, or with "
            "--model.activation_checkpointing true, and it will resume."
        ) from error


def fit(plan: Plan) -> None:
    run, config = plan.run, plan.recipe.config
    _refuse_overwriting(plan, run)
    if run.finished:
        say(f"This configuration has already been trained.\n{metrics_table(run)}\nRun: {run.path}")
        say(next_step(run, plan.recipe.generates))
        return
    model = _model(plan)  # a mistake in its options should not wait for the stages
    _train_stages(plan)
    _claim(plan, run)
    trainer = _trainer(plan, run)
    checkpoint = run.checkpoint if run.checkpoint.exists() and not config.ckpt_path else config.ckpt_path
    if checkpoint:
        say(f"Resuming from {checkpoint}")
    trainer.fit(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True)
    if trainer.is_global_zero:
        model.save(run.model)
    trainer.test(model, datamodule=plan.data, verbose=False)
    _finish(plan, run, trainer, model)
    if not os.environ.get("SWIM_STAGE"):
        say(next_step(run, model.generates))
        if showcase := model.showcase():
            say(f"\n{showcase}")


def evaluate(plan: Plan, verb: str) -> None:
    """Results go to `--run_dir` if that is a new folder, and else to a folder of their own inside the run."""
    checkpoint = plan.recipe.config.ckpt_path
    trained = None if checkpoint else _trained_run(plan)
    if plan.recipe.config.run_dir and not (plan.run.model.exists() or plan.run.checkpoint.exists()):
        results = plan.run
    else:
        results = Run((trained or plan.run).path / "evaluations" / f"{verb}-{plan.identity.hash}")
    if checkpoint:
        results = Run(results.path / f"{Path(checkpoint).stem}-{int(Path(checkpoint).stat().st_mtime)}")
    _refuse_overwriting(plan, results)
    model = _model(plan)
    model.trained = trained.model if trained else None
    _claim(plan, results)
    trainer = _trainer(plan, results)
    trainer.limit_val_batches = trainer.limit_val_batches or 1.0  # a recipe's 0 means "not while training"
    options = {"return_predictions": False} if verb == "predict" else {"verbose": False}
    getattr(trainer, verb)(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True, **options)
    _finish(plan, results, trainer, model)


def _trained_run(plan: Plan) -> Run:
    wanted = plan.identity.without(EVALUATION)
    for run in [plan.run, *map(Run, sorted(RUNS.resolve().glob("*")))]:
        identity = stored_identity(run)
        if identity and run.finished and run.model.exists() and identity.without(EVALUATION) == wanted:
            return run
        if identity and run == plan.run and run.model.exists():
            _refuse_overwriting(plan, run)
    raise UserError(
        "No finished run has this configuration. Run `swim fit` with it first, or give the run's config.yaml."
    )


def _refuse_overwriting(plan: Plan, run: Run) -> None:
    if identity := stored_identity(run):
        if differences := identity.differences(plan.identity):
            raise UserError(
                f"{run.path} holds a run that differs in {name_some(differences)}. Choose another --run_dir."
            )
    elif any(path.exists() for path in (run.config, run.model, run.metrics, run.predictions, run.checkpoint)):
        raise UserError(f"{run.path} holds files that a run would overwrite. Choose another --run_dir.")


@rank_zero_only
def _claim(plan: Plan, run: Run) -> None:
    if not run.identity.exists():
        write_json(run.identity, plan.identity.settings)
    write_text(run.config, yaml.safe_dump(_resolved(plan), sort_keys=False, allow_unicode=True))


def _resolved(plan: Plan) -> dict[str, Any]:
    """The configuration with every stage a run, which the same command could be given in place of the recipe."""
    return plan.recipe.settings() | {"run_dir": str(plan.run.path), "stage_args": [], "ckpt_path": None}


def _train_stages(plan: Plan) -> None:
    """Each in a process of its own, since Lightning's DDP launcher runs the command line again."""
    if plan.stages and rank_zero_only.rank > 0:  # type: ignore[attr-defined]
        if not all(stage.run.finished for stage in plan.stages.values()):
            raise UserError("Under torchrun or SLURM, train the stages first and name their runs with --stages.")
        return
    for name, stage in plan.stages.items():
        _refuse_overwriting(stage, stage.run)
        if stage.run.finished:
            say(f"Stage {name}: using {stage.run.path}")
        else:
            _train_stages(stage)
            say(f"Stage {name}: training {stage.run.path}", flush=True)
            _claim(stage, stage.run)
            command = [sys.executable, "-m", "swim.cli", "fit", "--config", json.dumps(_resolved(stage))]
            if status := subprocess.run(command, env=os.environ | {"SWIM_STAGE": name}, check=False).returncode:
                raise UserError(f"Stage {name} stopped with status {status}. The same command resumes it.")


def _model(plan: Plan) -> SwimModule:
    seed_everything(plan.recipe.config.seed_everything, verbose=False)
    return plan.recipe.instantiate("model")


def _trainer(plan: Plan, run: Run) -> Trainer:
    config = plan.recipe.config
    options = dict(vars(plan.recipe.instantiate("trainer")))
    given = options["callbacks"] or []
    callbacks = given if isinstance(given, list) else [given]
    if options["enable_checkpointing"] is not False:
        callbacks.append(TimedCheckpoint(run.checkpoint, config.checkpoint_minutes))
    if options["enable_progress_bar"] is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
        callbacks.append(RunProgress())
    if options["logger"] in (None, True):
        options["logger"] = Wandb(**config.wandb).loggers(run, plan.identity.settings)
    if options["accelerator"] == "auto":
        options["accelerator"] = default_device().type  # Lightning would also pick MPS, which swim is not tested on
    if options["precision"] is None:
        device = torch.device("cpu") if options["accelerator"] == "cpu" else default_device()
        options["precision"] = "bf16-mixed" if fastest_dtype(device) == torch.bfloat16 else "32-true"
    return Trainer(**options | {"callbacks": callbacks, "default_root_dir": run.path})


def _finish(plan: Plan, run: Run, trainer: Trainer, model: SwimModule) -> None:
    if trainer.is_global_zero:
        write_jsonl(run.predictions, model.predictions)
        write_json(run.metrics, model.metrics)
        Wandb(**plan.recipe.config.wandb).finish(trainer.loggers, model.predictions)
        print(f"{metrics_table(run)}\nRun: {run.path}")
    trainer.strategy.barrier()
