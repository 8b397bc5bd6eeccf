"""Read the runs that `swim report` is given, and name alike those that differ only in fold or seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.runs import MANIFEST, QUOTES, Manifest, Run, find_model_dir, read_mapping
from swim.eval.report.request import NamedScorer
from swim.eval.report.runs import StoredRun, numbered, shared_name, short_name
from swim.runs.identity import FINGERPRINT, ROLLOUTS, Identity, flatten
from swim.runs.reopening import stored_config, stored_family, stored_identity
from swim.tables.reading import read_table
from swim.tutoring.outcomes import FAMILY as TRIAL

REPETITION = ("seed_everything", FINGERPRINT, "data.fold", "data.split_seed")
"""Runs that differ only in these are repeats of one method."""


def read_runs(arguments: Sequence[str]) -> list[StoredRun]:
    methods: dict[tuple[str | None, str], list[StoredRun]] = defaultdict(list)
    seen = set()
    for name, source in map(_split_name, arguments):
        if (path := Path(source).expanduser().resolve()) not in seen:
            seen.add(path)
            run = _read_outputs(path) if path.is_file() else _read_run(path)
            methods[name, "" if name else _method(run)].append(run)
    labelled = [
        (name, shared_name(run.name for run in runs) or runs[0].kind, runs) for (name, _), runs in methods.items()
    ]
    named: dict[str, list[StoredRun]] = {}
    for name, stem, runs in labelled:
        _refuse_twins(runs)
        namesakes = [others[0] for given, other_stem, others in labelled if other_stem == stem and not given]
        taken = [*named, *(given for given, _ in methods if given)]
        named[name or numbered(stem + _distinction(runs[0], namesakes), taken)] = runs
    return [replace(run, name=name) for name, runs in named.items() for run in runs]


def _distinction(run: StoredRun, namesakes: Sequence[StoredRun]) -> str:
    """Its own settings among those in which runs of one recipe file differ, if they are few."""
    own = Identity(run.identity).without(*REPETITION, ROLLOUTS)
    differing = {key for other in namesakes for key in own.differences(Identity(other.identity))}
    shown = [f"{key.rpartition('.')[2]} {value}" for key, value in own.settings.items() if key in differing]
    return f" ({', '.join(shown)})" if 0 < len(shown) <= 3 else ""


def name_scorer(argument: str) -> NamedScorer:
    name, source = _split_name(argument)
    if (path := Path(source).expanduser()).exists():
        source = str(path.resolve())
    if (model_dir := find_model_dir(source)) is None:  # a Hub name, or a checkpoint that swim did not write
        return NamedScorer(name or short_name(source), source, source)
    if not Run(model_dir.parent).finished:
        return NamedScorer(name or short_name(source), source, digest(read_mapping(model_dir / MANIFEST)))
    run = _read_run(model_dir.parent)
    carried = run.identity.get("model.evaluator.verifier")
    stem = short_name(run.settings["model.evaluator.verifier"]) if carried else run.name
    return NamedScorer(name or stem, source, carried or _identity(run.path).name, run)


def _identity(run: Path) -> Identity:
    return stored_identity(Run(run)) or Identity({})


def _split_name(argument: str) -> tuple[str | None, str]:
    """`NAME=PATH` as its two parts. A path that exists is never split."""
    name, equals, path = argument.partition("=")
    return (name.strip() or None, path) if equals and not Path(argument).exists() else (None, argument)


def _read_run(path: Path) -> StoredRun:
    run = Run(path)
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a folder that `swim fit` printed, or a file of `id` and `text`.")
    if not (run.finished and run.predictions.exists() and run.config.exists() and run.identity.exists()):
        raise UserError(f"{path} is not a finished run. Finish it with `swim fit`, or leave it out.")
    if stored_family(run) == TRIAL:
        rows, metrics, config = run.read_predictions(), read_mapping(run.metrics), read_mapping(run.config)
        return StoredRun(short_name(path), path, rows, metrics, config, family=TRIAL)
    trained = path.parent.parent if path.parent.name == "evaluations" else path
    model_dir = find_model_dir(trained)
    config = stored_config(run)
    written = run.read_predictions()
    rows = [row for row in written if not row.get(QUOTES)]
    if missing := len(written) - len(rows):
        print(f"{path} has no private/ folder. Left out, for quoting a student: {missing} of {len(written)} essays.")
    if not rows:
        raise UserError(f"{run.predictions} does not hold the run's outputs. Write them again with `swim test`.")
    return StoredRun(
        name=short_name(path) if trained == path else f"{short_name(trained)} {short_name(path)}",
        path=path,
        rows=rows,
        metrics=read_mapping(run.metrics),
        config=config,
        settings=flatten(config),
        identity=_identity(path).settings,
        model_dir=model_dir,
        manifest=Manifest.read(model_dir) if model_dir else None,
        family=_reporting_family(run),
    )


def _reporting_family(run: Run) -> str:
    """The sections for students and tutors show what swim's own evaluator of each has measured."""
    evaluator = _identity(run.path).settings.get("model.evaluator.class_path")
    family = stored_family(run)
    return family if family == "essays" or (evaluator and read_mapping(run.metrics)) else ""


def _method(run: StoredRun) -> str:
    """Earlier stages count by their own method, since each fold has its own SFT start and verifier."""
    if not run.identity:
        return str(run.path)
    model = run.manifest.settings if run.manifest else {}
    return digest(_recipe(run.identity, run.settings), model.get("backbone"), run.split)


def _recipe(identity: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    recipe = Identity(identity).without(*REPETITION).settings
    for key, value in recipe.items():
        if (source := settings.get(key)) != value and isinstance(source, str):
            recipe[key] = _stage_recipe(Run(Path(source)), value)
    return recipe


def _stage_recipe(stage: Run, identity_hash: str) -> dict[str, Any] | str:
    """A stage that is gone, or has been replaced, is known only by its folder's name."""
    if (identity := _identity(stage.path)).name != identity_hash:
        return short_name(stage.path).rstrip("0123456789")
    return _recipe(identity.weights.settings, flatten(stored_config(stage)))


def _refuse_twins(runs: Sequence[StoredRun]) -> None:
    """Two evaluations of one model would pass for independent repeats, with a deviation far too small."""
    first: dict[str, StoredRun] = {}
    for run in (run for run in runs if run.identity):
        weights = digest(_identity(run.path).weights.settings, run.split)
        if (twin := first.setdefault(weights, run)) is not run:
            raise UserError(
                f"{twin.path} and {run.path} have the same settings, data and seed, so they are not averaged. "
                "Leave one out, or give each a name of its own, as in NAME=RUN."
            )


def _read_outputs(path: Path) -> StoredRun:
    table = read_table(path, expect=["id", "text"])
    remedy = "A file of outputs needs `id`, the held-out essay whose profile was used, and `text`."
    id_column, text_column = table.require("id", remedy), table.require("text", remedy)
    samples: dict[str, int] = defaultdict(int)
    rows = []
    for row in table.rows:
        name = row.cells[id_column].strip()
        rows.append({"id": name, "sample": samples[name], "text": row.cells[text_column]})
        samples[name] += 1
    return StoredRun(short_name(path), path, rows)
