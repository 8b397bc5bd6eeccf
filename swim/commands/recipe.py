"""Parse a recipe and its flags with LightningCLI, without building or running anything yet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentError, Namespace
from jsonargparse.typing import Path as ParsedPath
from jsonargparse.typing import PositiveInt, register_type
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from omegaconf.errors import OmegaConfBaseException

from swim.commands.tracking import Wandb
from swim.core.data import SwimDataModule
from swim.core.errors import UserError
from swim.core.paths import Location, Source, find_shipped
from swim.modules.base import SwimModule

TRAINER_DEFAULTS = {
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 1,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
    "inference_mode": False,
}


def locate(name: object) -> Location:
    """A relative path gets its meaning here, from the folder of the file that the parser is reading."""
    path = Path(ParsedPath(str(name), mode="").absolute)
    return Location((path if path.exists() else Path(ParsedPath(find_shipped(str(name)), mode="").absolute)).resolve())


def locate_source(name: object) -> Source:
    text = str(name)
    return Source(locate(text) if Path(locate(text)).exists() else text)


register_type(Location, serializer=str.__str__, deserializer=locate)
register_type(Source, serializer=str.__str__, deserializer=locate_source)


@contextmanager
def explained_parsing() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, OmegaConfBaseException, ValueError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, UserError):
            cause = cause.__cause__ or cause.__context__
        raise UserError(str(cause) if cause else f"{error}\nSee `swim fit --help` for the options.") from error


class Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise ArgumentError(None, message) from ex


class Recipe(LightningCLI):
    """A parsed configuration, whose parts are instantiated on request."""

    def __init__(self, verb: str, args: list[str]) -> None:
        self.args = _with_nested_nulls([_with_shipped_paths(arg) for arg in args])
        with explained_parsing():
            super().__init__(
                SwimModule,
                SwimDataModule,
                subclass_mode_model=True,
                subclass_mode_data=True,
                run=False,
                seed_everything_default=0,
                trainer_defaults=TRAINER_DEFAULTS,
                parser_class=Parser,
                parser_kwargs={"prog": f"swim {verb}", "parser_mode": "omegaconf+"},
                save_config_callback=None,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--run_dir", type=Location | None, help="Where the run goes. By default, a folder under runs/.")
        add("--stages", type=dict[str, Source], default={}, help="Earlier stages: each a recipe, a run or a Hub model.")
        add("--stage_args", type=list[str], default=[], help="Adjust one: --stage_args+=sft:trainer.max_steps=200")
        add("--ckpt_path", type=Location | None, help="Weights and training state to go on from.")
        add("--checkpoint_minutes", type=float, default=10.0, help="How often training state is saved.")
        add("--checkpoint_steps", type=PositiveInt | None, help="Also save it after every so many updates.")
        parser.add_class_arguments(Wandb, "wandb")

    def parse_arguments(self, parser: LightningArgumentParser, args: object) -> None:
        if not self.args:
            raise UserError("Name a recipe, for example: --config recipes/grpo.yaml")
        self.config = parser.parse_args(self.args)

    def instantiate_classes(self) -> None:
        """Put off: the stages come first, and a Trainer must not exist while they run."""

    @property
    def files(self) -> list[Path]:
        return [Path(arg.removeprefix("--config=")) for arg in self.args if arg.endswith((".yaml", ".yml"))]

    @property
    def name(self) -> str:
        return self.files[0].stem if self.files else "run"

    @property
    def generates(self) -> bool:
        return resolve_name(self.config.model.class_path).generates

    @property
    def trains(self) -> bool:
        return resolve_name(self.config.model.class_path).trains

    @property
    def data_class(self) -> type[SwimDataModule]:
        return resolve_name(self.config.data.class_path)

    def settings(self) -> dict[str, Any]:
        """The resolved configuration as plain data, which `--config` reads back."""
        return yaml.safe_load(self.parser.dump(self.config, skip_unset=False))

    def instantiate(self, key: str) -> Any:
        with explained_parsing():
            return self.parser.instantiate(Namespace({key: self.config[key]}))[key]


def _with_nested_nulls(args: list[str]) -> list[str]:
    """jsonargparse hands `--data.a.b null` down as the text "None", so it is given as `--data.a {b: null}`."""
    joined: list[str] = []
    for arg in args:
        if arg == "null" and joined and re.fullmatch(r"--[\w.]+", joined[-1]):
            arg = f"{joined.pop()}=null"
        nested = re.fullmatch(r"(--(?:data|model)\.[\w.]+)\.(\w+)=null", arg.replace(".init_args.", "."))
        joined.append(f'{nested[1]}={{"{nested[2]}": null}}' if nested else arg)
    return joined


def _with_shipped_paths(arg: str) -> str:
    option, value = re.fullmatch(r"(--[^=]+=)?(.*)", arg, re.DOTALL).groups("")  # type: ignore[union-attr]
    return option + find_shipped(value)
