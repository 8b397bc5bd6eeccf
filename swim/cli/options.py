"""A verb's options come from its function: names and types from the signature, and help from the docstring."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import docstring_parser
from jsonargparse import ArgumentParser

from swim.core.errors import UserError


def call(function: Callable[..., None], verb: str, args: list[str]) -> None:
    """Parameters before the `*` are positional. A list is an option that may be repeated, and a bool is a flag."""
    doc = docstring_parser.parse(function.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)
    meanings = {parameter.arg_name: parameter.description or "" for parameter in doc.params}
    types = {name: _unwrapped(hint) for name, hint in get_type_hints(function).items()}
    parser = ArgumentParser(prog=f"swim {verb}", description=doc.short_description, epilog=doc.long_description)
    for name, parameter in inspect.signature(function).parameters.items():
        _add(parser, parameter, types[name], meanings[name].replace("%", "%%"))
    given = vars(parser.parse_args(args))
    function(**{name: _converted(value, types[name]) for name, value in given.items() if value is not None})


def _add(parser: ArgumentParser, parameter: inspect.Parameter, kind: Any, meaning: str) -> None:
    options: dict[str, Any] = {"help": meaning, "metavar": parameter.name.upper()}
    if kind in (int, float):  # anything else is taken as typed, where the parser would read it as YAML
        options["type"] = kind
    if get_origin(kind) is Literal:
        options |= {"choices": get_args(kind), "metavar": None}
    if parameter.kind is not parameter.KEYWORD_ONLY:
        parser.add_argument(parameter.name, nargs="+" if get_origin(kind) is list else None, **options)
        return
    if kind is bool:
        options = {"help": meaning, "action": "store_true"}
    elif parameter.default is parameter.empty:
        options["required"] = True
    elif get_origin(kind) is list:
        options["action"] = "append"
    else:
        options["default"] = parameter.default
    dashes = "-" if len(parameter.name) == 1 else "--"
    spellings = dict.fromkeys([parameter.name.replace("_", "-"), parameter.name])  # `fit` has the second kind
    parser.add_argument(*(dashes + spelling for spelling in spellings), **options)


def _unwrapped(hint: Any) -> Any:
    if get_origin(hint) not in (Union, UnionType):
        return hint
    return next(kind for kind in get_args(hint) if kind is not NoneType)


def _converted(value: Any, kind: Any) -> Any:
    if get_origin(kind) is list:
        return [_converted(item, get_args(kind)[0]) for item in value]
    if kind is type:
        try:
            return resolve_name(value)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"Cannot import the class {value} ({error}). Name it as MODULE.CLASS.") from error
    return value if get_origin(kind) is Literal else kind(value)
