"""What `swim chat` and `swim serve` both begin with."""

from pathlib import Path

from swim.core.errors import UserError
from swim.core.runs import GENERATOR, Manifest, require_model_dir
from swim.core.stored import describe
from swim.runs.loading import load
from swim.tutoring.classroom import CLASSROOMS, Classroom


def open_classroom(run: Path, device: str | None, prompter_class: type | None, scorer_class: type | None) -> Classroom:
    manifest = Manifest.read(require_model_dir(run))
    if manifest.kind != GENERATOR or manifest.family not in CLASSROOMS:
        raise UserError(f"{run} holds {describe(manifest)}. Name a run of simulated students or essay writers.")
    verifier = {"scorer_class": scorer_class} if manifest.family == "essays" else {}
    return CLASSROOMS[manifest.family](load(run, device, prompter_class=prompter_class, **verifier))
