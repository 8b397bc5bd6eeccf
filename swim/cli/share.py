"""`swim share`: copy a run without the names and words of real students."""

import shutil
from collections.abc import Iterator
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from swim.core.errors import UserError
from swim.core.runs import PRIVATE, Manifest, Run, read_json, read_mapping, require_model_dir, write_json, write_text
from swim.students.pseudonyms import are_keyed, stored_students

RESULTS = ("config.yaml", "identity.json", "metrics.json", "predictions.jsonl", "logs/*/metrics.csv")
"""With `model/`, all that is copied: a file that swim does not know may hold anything."""

LEFT_OUT = "left-out"
LOST = {
    "model/students/*": "Students answer without their profiles.",
    "model/guide.safetensors": "Essays are not steered towards words that only a few real ones use.",
    "model/positions.json": "A tutor cannot check in full that its test positions are new to this simulator.",
    "predictions.jsonl": "predictions.jsonl has null where it would quote a student, or might.",
}
"""What a copy lacks, by what the run's `private/` has."""


def share(run: Path, *, out: Path) -> None:
    """Copy a run without the names and words of real students.

    Args:
        run: A finished run.
        out: A new folder for the copy.
    """
    _share(Run(run.resolve()), out.resolve())


def _share(run: Run, out: Path) -> None:
    _require_shareable(run)
    if out.exists() or out.is_relative_to(run.path):
        raise UserError(f"--out must be a new folder outside the run, and {out} is not.")
    models: set[str] = set()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=out.parent) as draft:
        copy = Path(draft) / out.name
        for file in _public_files(run):
            _copy(file, copy / file.relative_to(run.path), models)
        copy.rename(out)
    notes = [note for pattern, note in LOST.items() if any((run.path / PRIVATE).glob(pattern))]
    notes += [f"It needs the local model {name}: put that folder where swim is run." for name in sorted(models)]
    notes.append("It has no checkpoint and does not say where the data and stages are, so it cannot be tested anew.")
    notes.append("Its weights may still repeat what they were trained on: see docs/privacy.md.")
    print(f"Wrote {out}, without {PRIVATE}/ and W&B's files.", *notes, sep="\n  ")


def _require_shareable(run: Run) -> None:
    manifest = Manifest.read(require_model_dir(run.path))
    if not run.finished:
        raise UserError(f"{run.path} is not a finished run. Name the folder that `swim fit` printed.")
    if manifest.format_version == 1:
        raise UserError(
            f"{run.path} is of format 1, in which students' words are mixed with the rest and a class list reverses "
            "the pseudonyms. Train it again from its recipe, and share that run."
        )
    if not are_keyed(stored_students(run.path)) or any(map(_is_unkeyed, run.path.rglob("config.yaml"))):
        raise UserError(
            f"{run.path} was made with --data.keyed_pseudonyms false, so a class list reverses its pseudonyms. "
            "Train it again without that option, and share that run."
        )


def _is_unkeyed(config: Path) -> bool:
    return read_mapping(config)["data"].get("init_args", {}).get("keyed_pseudonyms") is False


def _public_files(run: Run) -> Iterator[Path]:
    """An evaluation of a checkpoint is left out: its folder has the name of the user's file."""
    evaluations = (folder for folder in run.path.glob("evaluations/*") if Run(folder).finished)
    results = (file for folder in (run.path, *evaluations) for pattern in RESULTS for file in folder.glob(pattern))
    for file in (*results, *run.model.rglob("*")):
        if file.is_file() and not any(part == PRIVATE or part[0] == "." for part in file.relative_to(run.path).parts):
            yield file


def _copy(file: Path, to: Path, models: set[str]) -> None:
    if file.suffix == ".yaml":
        write_text(to, yaml.safe_dump(_without_paths(read_mapping(file), models), sort_keys=False, allow_unicode=True))
    elif file.suffix == ".json" and (public := _without_paths(stored := read_json(file), models)) != stored:
        write_json(to, public)
    else:
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, to)


def _without_paths(value: Any, models: set[str]) -> Any:
    """Folders and files are often named after people. Only a pretrained model keeps its name, which joins `models`."""
    if isinstance(value, dict):
        return {
            key: part if key in ("rubric", "vocab") else _without_paths(part, models) for key, part in value.items()
        }
    if isinstance(value, list):
        return [_without_paths(part, models) for part in value]
    if not (isinstance(value, str) and (PurePath(value).is_absolute() or value.startswith("../"))):
        return value
    if not Path(value, "config.json").is_file():
        return LEFT_OUT
    models.add(PurePath(value).name)
    return PurePath(value).name
