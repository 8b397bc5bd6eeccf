"""How recipes and flags are read: relative paths, environment variables, and layers that change a class."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml
from jsonargparse import ArgumentError, Namespace, get_loader, set_loader
from jsonargparse.typing import Path as ParsedPath
from jsonargparse.typing import register_type
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from swim.core.errors import UserError, name_some
from swim.core.paths import Location, Source, find_shipped

PARSER_MODE = "swim"
KEEP = "prior_init_args"
STAGE = re.compile(r"\$\{stages\.([\w-]+)\}")


def locate(name: object) -> Location:
    """A relative path gets its meaning here, from the folder of the file that the parser is reading."""
    if STAGE.match(text := str(name)):
        return Location(text)
    beside, shipped = (Path(ParsedPath(path, mode="").absolute) for path in (text, find_shipped(text)))
    return Location((beside if beside.exists() else shipped).resolve())


def locate_source(name: object) -> Source:
    return Source(place if Path(place := locate(name)).exists() else name)


def load_layer(text: str) -> Any:
    """Only a value that begins with `${oc.` goes to OmegaConf, so a path or a sentence may hold `${`."""

    def prepared(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("${oc."):
            return OmegaConf.create([value])[0]
        if isinstance(value, list):
            return [prepared(item) for item in value]
        if not isinstance(value, dict):
            return value
        # A layer that names another class keeps the options that came before it, where that class has them.
        kept = {KEEP: "keep"} if "class_path" in value else {}
        return kept | {key: prepared(item) for key, item in value.items()}

    return prepared(get_loader("yaml")(text))


register_type(Location, serializer=str.__str__, deserializer=locate)
register_type(Source, serializer=str.__str__, deserializer=locate_source)
set_loader(PARSER_MODE, load_layer, (yaml.YAMLError, OmegaConfBaseException))


def as_layer(settings: dict[str, Any]) -> str:
    """What `--config` takes in place of a file."""
    return json.dumps(settings, ensure_ascii=False)


def plain_settings(dumped: str) -> dict[str, Any]:
    """The parser reads parts of its own dump with `load_layer`, whose marks are no settings."""
    return json.loads(
        json.dumps(yaml.safe_load(dumped)), object_hook=lambda part: {k: part[k] for k in part if k != KEEP}
    )


def joined_flags(args: list[str]) -> list[str]:
    """Each option with its value, as `--option=value`."""
    joined: list[str] = []
    for arg in args:
        if joined and re.fullmatch(r"--[\w.+:-]+", joined[-1]) and not arg.startswith("--"):
            arg = f"{joined.pop()}={arg}"
        joined.append(arg)
    return joined


def for_parser(flag: str) -> str:
    option, equals, value = flag.partition("=")
    parent, _, name = option.replace(".init_args.", ".").rpartition(".")
    if re.match(r"--(data|model)\b[\w.]*$", option) and _names_a_class(option, value):
        return f"{option}:keep={value}"
    if value == "null" and re.match(r"--(data|model)\.", parent):  # it would be handed down as the text "None"
        return f'{parent}={{"{name}": null}}'
    return option + equals + find_shipped(value)


def _names_a_class(option: str, value: str) -> bool:
    if option.endswith((".help", "_class")) or not re.fullmatch(r"(\w+\.)+[A-Z]\w*", value):
        return False
    try:
        return isinstance(resolve_name(value), type)
    except (ImportError, AttributeError, ValueError):
        return False


def with_stages(value: Any, stages: dict[str, str]) -> Any:
    """Parsed settings, with each `${stages.NAME}` replaced."""
    if isinstance(value, Namespace):
        return Namespace(**with_stages(vars(value), stages))
    if isinstance(value, dict):
        return {key: with_stages(item, stages) for key, item in value.items()}
    if isinstance(value, list):
        return [with_stages(item, stages) for item in value]
    if not (isinstance(value, str) and (found := STAGE.match(value))):
        return value
    if found[1] not in stages:
        raise UserError(f"The recipe uses {found[0]}, but its stages are: {name_some(stages) or 'none'}.")
    return type(value)(stages[found[1]] + value[found.end() :])


@contextmanager
def explained_parsing() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, ValueError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, UserError):
            cause = cause.__cause__ or cause.__context__
        raise UserError(str(cause) if cause else f"{error}\nSee `swim fit --help` for the options.") from error
