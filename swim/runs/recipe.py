"""Parse a recipe and its flags with LightningCLI, without building or running anything yet."""

from __future__ import annotations

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from jsonargparse import ArgumentError, Namespace
from jsonargparse.typing import PositiveInt
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from swim.core.data import SwimDataModule
from swim.core.errors import UserError
from swim.core.paths import Location, Source
from swim.core.runs import Run
from swim.modules.base import SwimModule
from swim.runs.parsing import (
    PARSER_MODE,
    as_layer,
    explained_parsing,
    for_parser,
    joined_flags,
    plain_settings,
    with_stages,
)
from swim.runs.reopening import stored_config
from swim.runs.tracking import Wandb

TRAINER_DEFAULTS = {
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 1,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
    "inference_mode": False,
}


class Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise ArgumentError(None, message) from ex


class Recipe(LightningCLI):
    """A parsed configuration, whose parts are instantiated on request."""

    def __init__(self, verb: str, args: list[str]) -> None:
        self.verb = verb
        self.args = [for_parser(flag) for flag in joined_flags(args)]
        files = {arg: Path(arg.partition("=")[2]) for arg in self.args if re.fullmatch(r"--config=.*\.ya?ml", arg)}
        self.name = next((file.stem for file in files.values()), "run")
        runs = {arg: Run(file.resolve().parent) for arg, file in files.items() if file.name == "config.yaml"}
        self.runs = {arg: run for arg, run in runs.items() if run.identity.exists()}
        """The runs whose own config.yaml was given."""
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
                parser_kwargs={"prog": f"swim {verb}", "parser_mode": PARSER_MODE},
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
        if self.verb == "inspect":
            add("--dump", type=Location | None, help="Also write every record to this file, one JSON object a line.")

    def parse_arguments(self, parser: LightningArgumentParser, args: object) -> None:
        if not self.args:
            raise UserError("Name a recipe, for example: --config recipes/grpo.yaml")
        stored = {arg: f"--config={as_layer(stored_config(run))}" for arg, run in self.runs.items()}
        config = parser.parse_args([stored.get(arg, arg) for arg in self.args])
        self.config = with_stages(config, config.stages)

    def instantiate_classes(self) -> None:
        """Put off: the stages come first, and a Trainer must not exist while they run."""

    @property
    def module_class(self) -> type[SwimModule]:
        return resolve_name(self.config.model.class_path)

    @property
    def generates(self) -> bool:
        return self.module_class.generates

    @property
    def trains(self) -> bool:
        return self.module_class.trains

    @property
    def data_class(self) -> type[SwimDataModule]:
        return resolve_name(self.config.data.class_path)

    def settings(self) -> dict[str, Any]:
        """The resolved configuration as plain data, which `--config` reads back."""
        return plain_settings(self.parser.dump(self.config, skip_unset=False))

    def instantiate(self, key: str) -> Any:
        with explained_parsing():
            return self.parser.instantiate(Namespace({key: self.config[key]}))[key]
