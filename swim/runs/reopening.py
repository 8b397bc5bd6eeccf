"""Read a stored run's identity and configuration, whatever its format and wherever it lies now."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from swim.core.errors import UserError
from swim.core.runs import FORMAT_VERSION, Run, read_mapping, reading, require_known_format, write_json
from swim.runs.identity import Identity, flatten
from swim.runs.migrations import config_of_format_1, family_of_format_1, identity_of_format_1

RUNS = Path("runs")
FOLDERS_SEARCHED = 5


def write_identity(run: Run, identity: Identity, family: str) -> None:
    about = {"family": family, "format_version": FORMAT_VERSION, "evaluation_only": sorted(identity.evaluation_only)}
    write_json(run.identity, identity.settings | about)


def stored_identity(run: Run) -> Identity | None:
    if not run.identity.exists():
        return None
    settings = read_mapping(run.identity)
    require_known_format(run.identity, version := settings.pop("format_version", 1))
    if version == 1:
        return identity_of_format_1(settings)
    with reading(run.identity):
        del settings["family"]
        return Identity(settings, frozenset(settings.pop("evaluation_only")))


def stored_family(run: Run) -> str:
    """Of a run or an evaluation, which may have no model of its own."""
    settings = read_mapping(run.identity)
    return settings["family"] if "family" in settings else family_of_format_1(settings)


def runs_in(*folders: Path) -> Iterator[tuple[Run, Identity]]:
    """Those that can be read: one damaged run must not stop the others from being found."""
    for path in (path for folder in folders for path in sorted(folder.resolve().glob("*"))):
        try:
            if identity := stored_identity(Run(path)):
                yield Run(path), identity
        except (UserError, OSError):
            continue


def stored_config(run: Run) -> dict[str, Any]:
    """config.yaml, with the paths to its data and stages mended if they were moved or renamed."""
    config, identity = read_mapping(run.config), stored_identity(run) or Identity({})
    with reading(run.config):
        config["wandb"]["upload_text"]  # the last entry, which a file that was cut short lacks
    moved = {".": str(run.path.resolve())}
    for option, value in flatten(config).items():
        if is_place(value) and (found := _find(Path(value), identity.settings.get(option), run.path.resolve())):
            moved[value] = str(found)
    return _replaced(config_of_format_1(config) if identity.former_name else config, moved)


def is_place(value: object) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()


def _find(former: Path, name: object, run: Path) -> Path | None:
    """A stage is known by its identity, and anything else by the end of its path."""
    around = [run, *run.parents][:FOLDERS_SEARCHED]
    ends = [Path(*former.parts[start:]) for start in range(1, len(former.parts))]
    alike = [path for path in (former, *(folder / end for end in ends for folder in around)) if path.exists()]
    if name is None:
        return next(iter(alike), None)
    if name == str(former):  # a model from elsewhere, which is known by its path
        return None
    stages = runs_in(*dict.fromkeys([*(path.parent for path in alike), *around[:-1], RUNS]))
    named = [stage.path for stage, identity in stages if identity.name == name and stage.model.exists()]
    return former if former in named else next(iter(named + alike), None)


def _replaced(value: Any, moved: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, moved) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, moved) for item in value]
    return moved.get(value, value) if isinstance(value, str) else value
