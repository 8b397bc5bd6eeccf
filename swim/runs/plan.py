"""Work out every run that a command needs, and where each goes, before anything is trained."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import seed_everything

from swim.core.data import SwimDataModule
from swim.core.errors import UserError, name_some
from swim.core.hashing import digest
from swim.core.runs import Run
from swim.modules.base import SwimModule
from swim.runs.checkpoints import checkpoint_identity
from swim.runs.identifying import identify
from swim.runs.identity import Identity, flatten
from swim.runs.parsing import as_layer
from swim.runs.recipe import Recipe
from swim.runs.reopening import RUNS, runs_in, stored_identity

CONTINUES = "continues"
INHERITED_FROM_TRAINER = (
    "accelerator",
    "devices",
    "strategy",
    "precision",
    "logger",
    "enable_progress_bar",
)
BATCHING = ("batch_size", "tasks_per_batch")
INHERITED_FROM_MODEL = ("token_budget", "activation_checkpointing", "sampler")


@dataclass(frozen=True)
class Plan:
    """A run, and the earlier ones that it needs from recipes."""

    recipe: Recipe
    data: SwimDataModule
    reader: SwimDataModule
    """Holds the same corpus, already read. For a stage, it may be another plan's `data`."""
    identity: Identity
    run: Run
    stages: dict[str, Plan]

    def model(self) -> SwimModule:
        seed_everything(self.recipe.config.seed_everything, verbose=False)
        return self.recipe.instantiate("model")

    def resolved(self) -> dict[str, Any]:
        """The configuration with every stage a run. Given as `--config`, it stands for the same run."""
        return self.recipe.settings() | {"run_dir": str(self.run.path), "stage_args": [], "ckpt_path": None}


@dataclass
class Known:
    """What the plans of one command share: its unfinished stages by their folders, and who reads each corpus."""

    planned: dict[str, Identity] = field(default_factory=dict)
    readers: dict[str, SwimDataModule] = field(default_factory=dict)


def make_plan(verb: str, args: list[str], callers: tuple[str, ...] = (), known: Known | None = None) -> Plan:
    recipe = Recipe(verb, args)
    if verb != "inspect":
        _require_hardware(recipe)
    known = known or Known()
    data = recipe.instantiate("data")
    # Before the stages: the caller's own DataModule is the one that has to hold the corpus afterwards.
    reader = known.readers.setdefault(digest(Identity(flatten(recipe.settings()["data"])).without(*BATCHING)), data)
    sources: dict[str, str] = dict(recipe.config.stages)
    adjustments = _stage_arguments(recipe)
    stages = {}
    alone = {name: Recipe("fit", ["--config", source]) for name, source in sources.items() if _is_recipe(source)}
    needs = {name: list(stage.config.stages) for name, stage in alone.items()}
    for name in sorted(alone, key=lambda name: len(needs[name])):  # each after those it shares with this recipe
        if (source := sources[name]) in callers:
            raise UserError(f"The stages of {source} lead back to itself.")
        inherited = ["--config", as_layer(_inheritance(recipe, alone[name]))]
        shared = [f"--stages.{need}={sources[need]}" for need in needs[name] if need in sources]
        stage_args = ["--config", source, *inherited, *shared, *adjustments.pop(name, [])]
        stage = make_plan("inspect" if verb == "inspect" else "fit", stage_args, (*callers, source), known)
        stages[name] = replace(stage, run=finished_run(stage.identity, stage.run) or stage.run)
        sources[name] = str(stages[name].run.path)
        if not stages[name].run.finished:
            known.planned[sources[name]] = stage.identity
    if adjustments:
        raise UserError(f"--stage_args names {name_some(adjustments)}, which is not a stage given by a recipe.")
    if stages:
        before, recipe = recipe, Recipe(verb, [*args, *(f"--stages.{name}={sources[name]}" for name in stages)])
        if recipe.config.data != before.config.data:  # it names a stage
            data = reader = recipe.instantiate("data")
    _refuse_unused_stages(recipe, {need for names in needs.values() for need in names})

    identity = _with_origin(identify(recipe, reader, known.planned), recipe)
    return Plan(recipe, data, reader, identity, _folder(recipe, identity), stages)


def _folder(recipe: Recipe, identity: Identity) -> Run:
    """An earlier format gave the same run another hash, so a folder of the recipe's name is known by its content."""
    if recipe.config.run_dir:
        return Run(Path(recipe.config.run_dir))
    same = (run for run, stored in runs_in(RUNS) if stored == identity and run.path.name[:-9] == recipe.name)
    return next(same, Run(RUNS.resolve() / f"{recipe.name}-{identity.hash}"))


def finished_run(identity: Identity, *likeliest: Run) -> Run | None:
    """A run with the weights that this configuration trains, however it was evaluated."""
    for run, stored in [*((run, stored_identity(run)) for run in likeliest), *runs_in(RUNS)]:
        if stored and stored.weights == identity.weights and run.finished and run.model.exists():
            return run
    return None


def _require_hardware(recipe: Recipe) -> None:
    if recipe.config.trainer.accelerator in ("gpu", "cuda") and not torch.cuda.is_available():
        raise UserError(
            "This recipe needs a CUDA GPU, and PyTorch finds none. "
            "recipes/grpo.yaml and those in recipes/asap-small/ run on a CPU."
        )


def _is_recipe(source: str) -> bool:
    if source.lower().endswith((".yaml", ".yml")):
        if not Path(source).is_file():
            raise UserError(
                f"The stage recipe {source} does not exist. It is looked for beside the file that names it."
            )
        return True
    return False


def _refuse_unused_stages(recipe: Recipe, needed_by_others: set[str]) -> None:
    """A misspelt `--stages.NAME` would otherwise be ignored, and the stage it was meant to replace trained."""
    used = [value for key, value in flatten(recipe.settings()).items() if not key.startswith("stages.")]
    stages = recipe.config.stages
    if unused := [name for name, source in stages.items() if source not in used and name not in needed_by_others]:
        raise UserError(f"Nothing in the recipe uses the stage {name_some(unused)}. Its stages: {name_some(stages)}.")


def _stage_arguments(recipe: Recipe) -> dict[str, list[str]]:
    arguments: dict[str, list[str]] = {}
    for entry in recipe.config.stage_args:
        name, _, setting = entry.partition(":")
        if "=" not in setting:
            raise UserError(f"--stage_args takes STAGE:OPTION=VALUE, as in sft:trainer.max_steps=200, not {entry!r}.")
        arguments.setdefault(name, []).append(f"--{setting}")
    return arguments


def _inheritance(caller: Recipe, stage: Recipe) -> dict[str, Any]:
    """The configuration that gives a stage its caller's data, split, seed, loggers and devices."""
    settings = caller.settings()
    data = settings["data"]
    options = data["init_args"].keys() - caller.data_class.own_options
    if stage.data_class.serves != caller.data_class.serves:
        data["class_path"] = stage.config.data.class_path
        options &= stage.settings()["data"]["init_args"].keys()
    data["init_args"] = {key: value for key, value in data["init_args"].items() if key in options}
    inherited = {key: settings[key] for key in ("seed_everything", "wandb", "checkpoint_minutes", "checkpoint_steps")}
    if caller.generates and stage.generates:  # what a user sets after running out of memory has to reach the stage
        model = settings["model"]["init_args"]
        given = {
            key: model[key] for key in INHERITED_FROM_MODEL if model.get(key) and key in stage.config.model.init_args
        }
        inherited["model"] = {"init_args": given}
    return inherited | {"data": data, "trainer": {key: settings["trainer"][key] for key in INHERITED_FROM_TRAINER}}


def _with_origin(identity: Identity, recipe: Recipe) -> Identity:
    """A run that goes on from a checkpoint of other settings must not pass for one that had its own throughout."""
    origin = None
    if recipe.config.ckpt_path:
        earlier = checkpoint_identity(Path(recipe.config.ckpt_path), identity)
        if earlier != identity.weights:
            same = earlier.without(CONTINUES) == identity.weights
            origin = earlier.settings[CONTINUES] if same else earlier.hash
    elif recipe.config.run_dir and (stored := stored_identity(Run(Path(recipe.config.run_dir)))):
        origin = stored.settings.get(CONTINUES)
    return replace(identity, settings=identity.settings | {CONTINUES: origin}) if origin else identity
