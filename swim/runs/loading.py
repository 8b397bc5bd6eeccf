"""Open whatever a run holds."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim.core.errors import UserError
from swim.core.families import FAMILIES
from swim.core.runs import GENERATOR, Manifest, require_model_dir
from swim.core.stored import describe


def load(run: str | Path, device: str | None = None, **options: Any) -> Any:
    """The `Simulator`, `StudentSimulator`, `ChessTutor` or `Scorer` of a finished run.

    Args:
        run: The folder that `swim fit` printed.
        device: `cpu` or `cuda`. By default, a GPU if there is one.
        options: `prompter_class` or `scorer_class`, for a run that was trained with a class of your own.
    """
    manifest = Manifest.read(require_model_dir(run))
    if manifest.is_scorer:
        return resolve_name("swim:load_scorer")(run, device, **options)
    if manifest.kind != GENERATOR or manifest.family not in FAMILIES:
        raise UserError(f"{run} holds {describe(manifest)}, which cannot be used alone.")
    return resolve_name(FAMILIES[manifest.family].agent).load(run, device, **options)
