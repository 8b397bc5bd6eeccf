"""A run directory, and the manifest of the model in it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from swim.core.episode import Episode
from swim.core.errors import UserError, name_some
from swim.core.hashing import example_hash
from swim.core.rubric import Rubric

FORMAT_VERSION = 2
MANIFEST = "swim.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
GENERATOR, PROMPTED, PROBES = "generator", "prompted", "probes"
"""The kinds of model that are not scorers."""
PRIVATE = "private"
QUOTES = "quotes_a_student"
"""Marks a public row of predictions that has lost the essay it is about."""

Row = dict[str, Any]


class DamagedFile(UserError, ValueError):
    """A file that swim wrote was cut short or changed."""


@dataclass(frozen=True)
class Run:
    """The files of one run. metrics.json is written last, and marks it as finished."""

    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def identity(self) -> Path:
        return self.path / "identity.json"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.jsonl"

    @property
    def finished(self) -> bool:
        return self.metrics.exists()

    def write_predictions(self, rows: Sequence[Row], public: Callable[[Row], Row]) -> None:
        """`public` is the DataModule's `public_row`. If it takes anything out, the whole rows go to `private/`."""
        if (shown := list(map(public, rows))) != list(rows):
            write_jsonl(private_twin(self.predictions), rows)
        else:
            private_twin(self.predictions).unlink(missing_ok=True)
        write_jsonl(self.predictions, shown)

    def read_predictions(self) -> list[Row]:
        """The whole rows, or in a shared copy what is public of them."""
        whole = private_twin(self.predictions)
        with reading(file := whole if whole.exists() else self.predictions):
            return [{**row} for row in read_jsonl(file)]


def private_twin(path: Path) -> Path:
    """Where a run keeps what its `model/` or predictions.jsonl must not show of real students."""
    path = path.absolute()
    return path.parent / PRIVATE / path.name


@dataclass(frozen=True)
class Manifest:
    """`model/swim.json`. `kind` names a built-in kind of model and `family` its data's, never a class to import."""

    kind: str
    rubric: Rubric
    settings: dict[str, Any]
    training_hashes: list[str] = field(repr=False)
    family: str = ""
    format_version: int = FORMAT_VERSION

    def write(self, model_dir: Path) -> None:
        fields = {**vars(self), "rubric": self.rubric.to_dict()}
        write_json(model_dir / MANIFEST, fields)

    @classmethod
    def read(cls, model_dir: Path) -> Manifest:
        path = model_dir / MANIFEST
        with reading(path):
            fields = read_json(path)
            require_known_format(path, fields["format_version"])
            if fields["format_version"] == 1:
                fields["family"] = _family_of_format_1(fields)
            return cls(**fields | {"rubric": Rubric.from_dict(fields["rubric"])})

    @property
    def is_scorer(self) -> bool:
        return self.kind not in (GENERATOR, PROMPTED, PROBES)

    def has_layout(self, layout: dict[str, Any]) -> bool:
        if self.format_version == 1 and "kind" in layout:  # it stored a subclass under its parent's kind
            layout = layout | {"kind": layout["kind"].partition(":")[0]}
        return self.settings.get("prompt") == layout

    def require_layout(self, source: str | Path, layout: dict[str, Any]) -> None:
        if not self.has_layout(layout):
            stored = self.settings.get("prompt")
            raise UserError(f"{source} was trained with another prompt. Set --data.prompt to match {stored}.")

    def refuse_overlap(self, source: str, examples: Sequence[Episode]) -> None:
        """A text that the data itself has in both train and test, as ASAP's folds do, is not the model's leak."""
        foreign = set(self.training_hashes) - {example_hash(e) for e in examples if e.split == "train"}
        if leaked := [e.id for e in examples if e.split == "test" and example_hash(e) in foreign]:
            raise UserError(
                f"{source} was trained on {len(leaked)} of this run's test examples ({name_some(leaked, 3)}). "
                "Use a run with the same data, fold and split seed, or name a recipe so that one is trained."
            )


def _family_of_format_1(manifest: dict[str, Any]) -> str:
    if manifest["kind"] == PROBES:
        return ""
    if manifest["settings"].get("prompt", {}).get("kind") == "chess_tutor":
        return "tutor"
    return "essays" if manifest["rubric"]["tasks"] else "students"


def find_model_dir(source: str | Path) -> Path | None:
    """The folder with swim.json, given a run or that folder itself."""
    return next((folder for folder in (Run(Path(source)).model, Path(source)) if (folder / MANIFEST).is_file()), None)


def require_model_dir(source: str | Path) -> Path:
    if (model_dir := find_model_dir(source)) is None:
        raise UserError(
            f"{source} is not a finished run: it has no model/{MANIFEST}. Name the folder that `swim fit` printed."
        )
    return model_dir


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}; this swim reads {FORMAT_VERSION}. Upgrade swim.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A file to write, which then replaces `path` in one step: no reader, crash or full disk leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.touch()
        by_umask = draft.stat().st_mode  # some libraries write through a temporary file, which only its owner can read
        yield draft
        draft.chmod(by_umask)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with drafted(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Explains whatever goes wrong in parsing a run's file, or in finding in it what should be there."""
    errors += ValueError, LookupError, TypeError, AttributeError, SafetensorError
    try:
        yield
    except DamagedFile:
        raise
    except errors as error:
        cause = f"{type(error).__name__}: {error}"
        raise DamagedFile(f"{path} is damaged ({cause}). Restore it from a copy, or make the run again.") from error


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def read_jsonl(path: Path) -> list[Any]:
    with reading(path):
        return [json.loads(line) for line in path.read_bytes().splitlines()]


def read_mapping(path: Path) -> dict[str, Any]:
    """A JSON or YAML file of named entries."""
    import yaml  # not before it is needed: `swim report --help` imports this module

    with reading(path, yaml.YAMLError):
        return {**(yaml.safe_load(path.read_bytes()) if path.suffix == ".yaml" else read_json(path))}
