"""`swim fit`, `validate`, `test` and `predict`."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException

from swim.commands.callbacks import CheckpointIdentity
from swim.commands.console import metrics_table, next_step, quiet_libraries
from swim.commands.plan import Plan, finished_run, make_plan, stored_identity
from swim.commands.run_folder import claimed, refuse_overwriting
from swim.commands.tracking import Wandb
from swim.commands.trainer import build_trainer
from swim.core.errors import UserError
from swim.core.hardware import keep_freed_memory
from swim.core.runs import Run, write_json, write_jsonl
from swim.modules.base import SwimModule

STAGE_VARIABLE = "SWIM_STAGE"
say = rank_zero_only(print)


def main(argv: list[str]) -> None:
    verb, *args = argv
    quiet_libraries()
    keep_freed_memory()
    plan = make_plan(verb, args)
    if plan.recipe.config.ckpt_path:
        CheckpointIdentity(plan.identity).check(Path(plan.recipe.config.ckpt_path))
    try:
        if verb == "fit" or (verb == "test" and _testing_makes_the_run(plan)):
            fit(plan)
        else:
            evaluate(plan, verb)
    except SIGTERMException:
        say("Terminated. The same command resumes the run.", file=sys.stderr)
        sys.exit(128 + signal.SIGTERM)
    except MisconfigurationException as error:
        raise UserError(f"In the --trainer options: {error}") from error
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU ran out of memory. Run the command again with a lower --model.token_budget, or with "
            "--model.activation_checkpointing true, and it will resume."
        ) from error


def _testing_makes_the_run(plan: Plan) -> bool:
    """So it is for a model that is not trained, unless a finished run of it is being evaluated in another way."""
    if plan.recipe.trains:
        return False
    stored = stored_identity(plan.run) if plan.run.finished else None
    return not (stored and stored != plan.identity and stored.weights == plan.identity.weights)


def fit(plan: Plan) -> None:
    run = plan.run
    refuse_overwriting(plan, run)
    if run.finished and not run.model.exists():
        raise UserError(f"{run.path} holds results but no model. Choose another --run_dir.")
    if run.finished:
        done = "trained" if plan.recipe.trains else "tested"
        say(f"This configuration has already been {done}.\n{metrics_table(run)}\nRun: {run.path}")
        say(_next_step(plan))
        return
    _prepare(plan)
    model = _model(plan)
    with claimed(plan, run):
        trainer = build_trainer(plan, run)
        save = rank_zero_only(model.save)
        if model.trains:
            if checkpoint := run.checkpoint if run.checkpoint.exists() else plan.recipe.config.ckpt_path:
                say(f"Resuming from {checkpoint}")
            trainer.fit(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True)
            save(run.model)
        trainer.test(model, datamodule=plan.data, verbose=False)
        if not model.trains:
            save(run.model)  # only now, so that a wrong endpoint or model leaves the folder free for the right one
        _finish(plan, run, trainer, model)
    if STAGE_VARIABLE not in os.environ:
        say(_next_step(plan))
        if showcase := model.showcase():
            say(f"\n{showcase}")


def evaluate(plan: Plan, verb: str) -> None:
    """Results go to `--run_dir` if that is new, and else to a folder of their own inside the run."""
    checkpoint = plan.recipe.config.ckpt_path
    trained = _trained_run(plan) if plan.recipe.trains and not checkpoint else None
    if not plan.recipe.trains and verb != "predict":
        _prepare(plan)
    if plan.recipe.config.run_dir and not plan.run.identity.exists():
        folder = plan.run.path
    else:
        folder = (trained or plan.run).path / "evaluations" / f"{verb}-{plan.identity.hash}"
    if checkpoint:
        folder /= f"{Path(checkpoint).stem}-{int(Path(checkpoint).stat().st_mtime)}"
    model, results = _model(plan), Run(folder)
    model.trained = trained.model if trained else None
    with claimed(plan, results):
        trainer = build_trainer(plan, results)
        trainer.limit_val_batches = trainer.limit_val_batches or 1.0  # a recipe's 0 means "not while training"
        options = {"return_predictions": False} if verb == "predict" else {"verbose": False}
        getattr(trainer, verb)(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True, **options)
        _finish(plan, results, trainer, model)


def _trained_run(plan: Plan) -> Run:
    if run := finished_run(plan.identity, plan.run):
        return run
    refuse_overwriting(plan, plan.run)
    raise UserError("No finished run has this configuration. Run `swim fit` with it, or give a run's config.yaml.")


def _next_step(plan: Plan) -> str:
    if plan.recipe.trains:
        return next_step(plan.run, plan.recipe.generates)
    return f"Try next: swim report {plan.run.path} --out report.html"


def _prepare(plan: Plan) -> None:
    if plan.recipe.generates:
        plan.data.prompter.setup(plan.data)  # so that a prompt that the data cannot fill stops the chain now
    _check_ahead(plan)
    _train_stages(plan, lambda: _check_ahead(plan))


def _check_ahead(plan: Plan) -> None:
    """Find now, and again as each stage finishes, what would otherwise stop the chain hours later."""
    for stage in plan.stages.values():
        if not stage.run.finished:
            _check_ahead(stage)
    _model(plan).check()


def _train_stages(plan: Plan, check: Callable[[], None]) -> None:
    """Each in a process of its own, since Lightning's DDP launcher runs the command line again."""
    for name, stage in plan.stages.items():
        if stage.run.finished:
            say(f"Stage {name}: using {stage.run.path}")
        elif int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_NTASKS") or 1) > 1:
            raise UserError(f"Under torchrun or SLURM, train {name} first and give it as --stages.{name} RUN.")
        else:
            _train_stages(stage, check)
            say(f"Stage {name}: training {stage.run.path}", flush=True)
            if status := _run_stage(name, stage):
                raise UserError(f"Stage {name} stopped with status {status}. The same command resumes it.")
        check()


def _run_stage(name: str, stage: Plan) -> int:
    """A SIGTERM is passed on, so that the stage saves its state and does not outlive this process."""
    settings = json.dumps(stage.resolved(), ensure_ascii=False)
    command = [sys.executable, "-m", "swim.cli", "fit", "--config", settings]
    with subprocess.Popen(command, env=os.environ | {STAGE_VARIABLE: name}) as process:
        previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        try:
            return process.wait()
        finally:
            signal.signal(signal.SIGTERM, previous)


def _model(plan: Plan) -> SwimModule:
    seed_everything(plan.recipe.config.seed_everything, verbose=False)
    return plan.recipe.instantiate("model")


def _finish(plan: Plan, run: Run, trainer: Trainer, model: SwimModule) -> None:
    if trainer.is_global_zero:
        write_jsonl(run.predictions, model.predictions)
        write_json(run.metrics, model.metrics)
        Wandb(**plan.recipe.config.wandb).finish(trainer.loggers, model.predictions)
        print(f"{metrics_table(run)}\nRun: {run.path}".lstrip("\n"))
    trainer.strategy.barrier()
