"""rubric.yaml: which columns of a table hold what, and the tasks and traits they are scored on."""

from dataclasses import dataclass, replace
from pathlib import Path

from swim.core.errors import UserError, name_some
from swim.core.rubric import Scale, Task
from swim.core.spelling import fold, loose_name, snake_case
from swim.domains.essays.spreadsheet.typed_yaml import Entry, read_typed_yaml
from swim.tables.cells import describe_scale, parse_score

RUBRIC_FILE = "rubric.yaml"
RUBRIC_VERSION = 1
ROLES = ("text", "id", "task", "student", "rater", "split")
SCALE_SETTINGS = ("min", "max", "step", "levels", "descriptors")
MAX_LEVELS = 201
ONLY_TASK = "1"


@dataclass(frozen=True)
class TraitColumns:
    """Where a trait's scores are: in one column, in two raters' columns, or in both."""

    column: str | None = None
    raters: tuple[str, ...] = ()


@dataclass(frozen=True)
class RubricFile:
    """`columns` maps roles to header names. Without `tasks`, every task in the table has all of `scales`."""

    path: Path
    sheet: str | None
    columns: dict[str, str]
    traits: dict[str, TraitColumns]
    scales: dict[str, Scale]
    tasks: dict[str, Task]

    @property
    def header_names(self) -> list[str]:
        scores = [name for trait in self.traits.values() for name in (trait.column, *trait.raters) if name]
        return [*(self.columns.values() or ROLES), *scores]


def read_rubric_file(path: Path) -> RubricFile:
    if not path.is_file():
        raise UserError(f"There is no {path}. Draft one with `swim init TABLE --out DIR`, or set --data.rubric.")
    root = read_typed_yaml(path)
    for name, entry in root.named().items():  # first, since a later version may have settings unknown here
        if fold(name) == "version" and entry.number() != RUBRIC_VERSION:
            raise entry.error(f"this swim reads version {RUBRIC_VERSION}, not {entry.text()}. Upgrade swim.")
    top = root.settings(("version", "sheet", "columns", "traits", "tasks"))
    entries = _by_trait_name(top["traits"]) if "traits" in top else {}
    if not entries:
        raise root.error("there are no `traits`. Add them, each like `ideas: {min: 1, max: 4}`.")
    settings = {name: entry.settings(("column", "raters", *SCALE_SETTINGS)) for name, entry in entries.items()}
    tasks = top["tasks"].named() if "tasks" in top else {}
    columns = top["columns"].settings(ROLES) if "columns" in top else {}
    return RubricFile(
        path,
        top["sheet"].text() if "sheet" in top else None,
        {role: entry.text() for role, entry in columns.items()},
        {name: _trait_columns(entry, settings[name]) for name, entry in entries.items()},
        {} if tasks else {name: _scale(entry, settings[name]) for name, entry in entries.items()},
        {name: _task(task, entries, settings) for name, task in tasks.items()},
    )


def _by_trait_name(traits: Entry) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name, entry in traits.named().items():
        if not snake_case(name) or snake_case(name) in entries:
            raise entry.error(f"the trait `{name}` needs a name of its own, with letters in it.")
        entries[snake_case(name)] = entry
    return entries


def _trait_columns(trait: Entry, settings: dict[str, Entry]) -> TraitColumns:
    column = settings["column"].text() if "column" in settings else None
    if "raters" not in settings:
        return TraitColumns(column or trait.name)
    raters = tuple(entry.text() for entry in settings["raters"].items())
    if len(raters) != 2 or fold(raters[0]) == fold(raters[1]):
        raise settings["raters"].error("`raters` must name two different columns, such as [ideas_1, ideas_2].")
    return TraitColumns(column, raters)


def _task(task: Entry, traits: dict[str, Entry], shared: dict[str, dict[str, Entry]]) -> Task:
    settings = task.settings(("text", "passage", "traits"))
    chosen = settings.get("traits")
    if chosen is None:
        listed = [(name, entry, shared[name]) for name, entry in traits.items()]
    elif chosen.is_mapping:
        listed = [(name, entry, entry.settings(SCALE_SETTINGS)) for name, entry in chosen.named().items()]
    else:
        listed = [(entry.text(), entry, {}) for entry in chosen.items()]
    known = {loose_name(name): name for name in traits}
    scales = {}
    for typed, entry, own in listed:
        if (name := known.get(loose_name(typed))) is None:
            raise entry.error(f"`{typed}` is not under `traits` ({name_some(traits)}). Add it there first.")
        scales[name] = _scale(entry if own else traits[name], shared[name] | own)
    if not scales:
        raise task.error(f"the task `{task.name}` has no traits. List some, or remove `traits` to give it all.")
    text, passage = (settings[key].text() if key in settings else "" for key in ("text", "passage"))
    return Task(text, scales, passage)


def _scale(trait: Entry, settings: dict[str, Entry]) -> Scale:
    numbers = {key: settings[key].number() for key in ("min", "max", "step") if key in settings}
    labels = tuple(entry.text() for entry in settings["levels"].items()) if "levels" in settings else ()
    step = numbers.get("step", 1)
    if labels:
        if len(set(map(fold, labels)) - {""}) < len(labels):
            raise settings["levels"].error("each of the `levels` needs a name of its own.")
        numbers.setdefault("min", 1)
        numbers.setdefault("max", numbers["min"] + (len(labels) - 1) * step)
    if not {"min", "max"} <= numbers.keys():
        raise trait.error(f"`{trait.name}` needs `min` and `max`, or `levels` from lowest to highest.")
    scale = Scale(numbers["min"], numbers["max"], step)
    if step <= 0 or scale.span <= 0 or scale.max not in scale:
        raise trait.error(
            f"`{trait.name}` cannot go from {scale.min} up to {scale.max} in steps of {step}. "
            "Correct `min`, `max` or `step`."
        )
    count = scale.level(scale.max) + 1
    if count > MAX_LEVELS:
        raise trait.error(f"`{trait.name}` has {count:,} levels; the limit is {MAX_LEVELS}. Use a larger `step`.")
    if labels and len(labels) != count:
        raise trait.error(f"`{trait.name}` has {len(labels)} `levels`, but {describe_scale(scale)} makes {count}.")
    scale = replace(scale, labels=labels)
    if "descriptors" not in settings:
        return scale
    return replace(scale, descriptors=_descriptors(settings["descriptors"], scale))


def _descriptors(descriptors: Entry, scale: Scale) -> tuple[str, ...]:
    texts = [""] * len(scale.values)
    for level, entry in descriptors.named().items():
        try:
            score = parse_score(level, scale)
        except ValueError as error:
            raise entry.error(f"the descriptor's level {error}. Correct it, or the range.") from error
        if score is None:
            raise entry.error(f"a descriptor needs a level ({describe_scale(scale)}), not {level!r}.")
        texts[scale.level(score)] = entry.text()
    return tuple(texts)
