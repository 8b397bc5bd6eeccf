"""Carry out a plan: train and test it, or evaluate the run that it stands for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from safetensors import SafetensorError

from swim.core.errors import UserError
from swim.core.runs import Run, write_json
from swim.modules.base import SwimModule
from swim.runs.checkpoints import Stopped, checkpoint_identity
from swim.runs.console import metrics_table, next_step
from swim.runs.identity import ROLLOUTS
from swim.runs.launch import is_first_process, say
from swim.runs.plan import Plan, finished_run
from swim.runs.preflight import check_data, check_settings
from swim.runs.reopening import RUNS, runs_in, stored_identity
from swim.runs.run_folder import claimed, refuse_overwriting
from swim.runs.stages import is_stage, train_stages
from swim.runs.tracking import Wandb
from swim.runs.trainer import build_trainer

RESUMES = "The same command resumes the run."


@contextmanager
def explained_stops(plan: Plan) -> Iterator[None]:
    try:
        yield
    except (Stopped, SIGTERMException) as stop:
        say(f"Stopped. {RESUMES}", file=sys.stderr)
        sys.exit(stop.code or 143)
    except MisconfigurationException as error:
        raise UserError(f"In the --trainer options: {error}") from error
    except (OSError, SafetensorError) as error:
        raise UserError(f"{error}\nPut that right; if the disk is full, make room. {RESUMES}") from error
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        remedy = "Lower --model.token_budget, or add --model.activation_checkpointing true; the run then resumes."
        raise UserError(f"Memory ran out. {remedy if plan.recipe.generates else 'Lower --data.batch_size.'}") from error


def testing_makes_the_run(plan: Plan) -> bool:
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
        say(next_step(plan.run))
        return
    _prepare(plan)
    model = plan.model()
    with claimed(plan, run):
        trainer = build_trainer(plan, run)
        save = model.save if is_first_process() else lambda _: None
        if model.trains:
            if checkpoint := run.checkpoint if run.checkpoint.exists() else plan.recipe.config.ckpt_path:
                checkpoint_identity(Path(checkpoint), plan.identity)
                say(f"Resuming from {checkpoint}")
            trainer.fit(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True)
            save(run.model)
        trainer.test(model, datamodule=plan.data, verbose=False)
        if not model.trains:
            save(run.model)  # only now, so that a wrong endpoint or model leaves the folder free for the right one
        _finish(plan, run, trainer, model)
    if not is_stage():
        say(next_step(plan.run))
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
    model, results = plan.model(), Run(folder)
    model.trained = trained.model if trained else None
    with claimed(plan, results):
        trainer = build_trainer(plan, results)
        trainer.limit_val_batches = trainer.limit_val_batches or 1.0  # a recipe's 0 means "not while training"
        options = {"return_predictions": False} if verb == "predict" else {"verbose": False}
        getattr(trainer, verb)(model, datamodule=plan.data, ckpt_path=checkpoint, weights_only=True, **options)
        _finish(plan, results, trainer, model)


def _trained_run(plan: Plan) -> Run:
    """A run that is named may be evaluated with other decoding, or edited code, than it was trained with."""
    named, wanted = [plan.run, *plan.recipe.runs.values()], plan.identity.weights.without(ROLLOUTS, "*.code")
    alike = [
        run
        for run, stored in [*((run, stored_identity(run)) for run in named), *runs_in(RUNS)]
        if stored and run.finished and run.model.exists() and stored.weights.without(ROLLOUTS, "*.code") == wanted
    ]
    if run := next((run for run in alike if run in named), None) or finished_run(plan.identity):
        return run
    if alike:
        raise UserError(
            f"No run was trained with this decoding and code. To evaluate {alike[0].path} with them, "
            f"give --config {alike[0].config} in place of the recipe."
        )
    refuse_overwriting(plan, plan.run)
    raise UserError("No finished run has this configuration. Run `swim fit` with it, or give a run's config.yaml.")


def _prepare(plan: Plan) -> None:
    check_settings(plan)
    check_data(plan)
    train_stages(plan, lambda: check_settings(plan))


def _finish(plan: Plan, run: Run, trainer: Trainer, model: SwimModule) -> None:
    if trainer.is_global_zero:
        run.write_predictions(model.predictions, plan.data.public_row)
        write_json(run.metrics, model.metrics)
        Wandb(**plan.recipe.config.wandb).finish(trainer.loggers, model.predictions)
        print(f"{metrics_table(run)}\nRun: {run.path}".lstrip("\n"))
    trainer.strategy.barrier()
