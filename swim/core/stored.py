"""What a run holds, as far as that can be told without loading a model."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim.core.errors import UserError, name_some
from swim.core.families import FAMILIES, PROMPTERS
from swim.core.prompter import Prompter
from swim.core.runs import GENERATOR, MANIFEST, PROMPTED, Manifest, reading, require_model_dir


def describe(manifest: Manifest) -> str:
    if manifest.kind == GENERATOR and manifest.family in FAMILIES:
        return FAMILIES[manifest.family].holds
    others = {GENERATOR: "a model of data of your own", PROMPTED: "the answers of a model that was only prompted"}
    return "a verifier" if manifest.is_scorer else others.get(manifest.kind, "a tutor's probes")


def generator_dir(run: str | Path, family: str) -> Path:
    """The `model/` of a run, which has to hold a trained model of that family."""
    manifest = Manifest.read(model_dir := require_model_dir(run))
    if (manifest.kind, manifest.family) != (GENERATOR, family):
        other = FAMILIES.get(manifest.family) if manifest.kind == GENERATOR else None
        instead = f", or try: {other.next_step.format(run=run)}" if other else "."
        raise UserError(f"{run} holds {describe(manifest)}. Name a run that holds {FAMILIES[family].holds}{instead}")
    return model_dir


def stored_prompter(model_dir: Path, own_class: type[Prompter] | None = None) -> Any:
    manifest = Manifest.read(model_dir)
    with reading(model_dir / MANIFEST):
        options = manifest.settings["prompt"] | manifest.settings.get("prompt_arguments", {})
        kind = options.pop("kind")
    if not own_class and kind not in PROMPTERS:
        raise own_prompter_needed(model_dir)
    found = own_class or resolve_name(PROMPTERS[kind])
    try:
        prompter = found.restored(options, model_dir)
    except TypeError as error:
        raise UserError(
            f"{found.__name__} cannot be made from the options in {model_dir / MANIFEST}: {error}"
        ) from error
    if not manifest.has_layout(layout := prompter.layout()):
        stored = manifest.settings["prompt"]
        differing = sorted(name for name in stored | layout if stored.get(name) != layout.get(name))
        reason = (
            f", but with {kind}" if "kind" in differing else f" as it is now: they differ in {name_some(differing)}"
        )
        raise UserError(f"{model_dir} was not trained with the prompter {found.__name__}{reason}.")
    return prompter


def own_prompter_needed(model_dir: Path) -> UserError:
    return UserError(
        f"{model_dir} was trained with a prompter or subject of your own. "
        "Name its class with --prompter-class (prompter_class)."
    )
