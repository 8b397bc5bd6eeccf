"""The identity of a recipe: what its training and its evaluation read, as the classes that it names declare."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim.core.data import SwimDataModule
from swim.core.hashing import digest
from swim.core.runs import MANIFEST, Run, find_model_dir, read_json
from swim.runs.identity import FINGERPRINT, ROLLOUTS, Identity, flatten, under
from swim.runs.own_code import code_digest
from swim.runs.recipe import Recipe
from swim.runs.reopening import is_place, stored_identity
from swim.students.pseudonyms import without_names

INCIDENTAL = (
    *("run_dir", "dump", "stages", "stage_args", "ckpt_path", "checkpoint_*", "wandb", "*.api.concurrency"),
    *("*.api.retries", "*.api.timeout", "*.api.cache"),
    *(f"trainer.{name}" for name in ("accelerator", "devices", "num_nodes", "strategy", "logger", "profiler")),
    *(f"trainer.{name}" for name in ("log_every_n_steps", "enable_*", "default_root_dir")),
)
"""How and where a run is carried out. Change these, or a class's own `incidental` options, and it still resumes."""


def identify(recipe: Recipe, data: SwimDataModule, planned: dict[str, Identity]) -> Identity:
    """`planned` holds, by folder, the stages that are yet to be trained. An option that nothing declares counts."""
    settings = flatten(without_names(recipe.settings()))
    classes = {key.removesuffix("class_path"): resolve_name(name) for key, name in settings.items() if _is_class(key)}
    settings |= {f"{owner}code": code for owner, cls in classes.items() if (code := code_digest(cls))}
    settings |= flatten(recipe.module_class.rollout_options(data), f"{ROLLOUTS}.")

    def declared(attribute: str) -> list[str]:
        return [owner + name for owner, cls in classes.items() for name in _inherited(cls, attribute)]

    places = [key for key, value in settings.items() if key.startswith("data.") and is_place(value)]
    unread = [] if recipe.generates else declared("for_generators")
    kept = Identity(settings).without(*INCIDENTAL, *declared("incidental"), *places, *unread).settings
    evaluation = ["trainer.limit_test_*", *declared("evaluation_only")]
    return Identity(
        {key: _by_content(value, planned) for key, value in kept.items()} | {FINGERPRINT: data.fingerprint},
        frozenset(key for key in kept if under(key, *evaluation)),
    )


def _is_class(key: str) -> bool:
    return key.endswith(".class_path") and not under(key, *INCIDENTAL)


def _inherited(cls: type, attribute: str) -> list[str]:
    return [name for base in cls.__mro__ for name in vars(base).get(attribute, ())]


def _by_content(value: Any, planned: dict[str, Identity]) -> Any:
    if not is_place(value):
        return value
    if identity := planned.get(value) or stored_identity(Run(Path(value))):
        return identity.name
    model_dir = find_model_dir(value)
    return digest(read_json(model_dir / MANIFEST)) if model_dir else value
