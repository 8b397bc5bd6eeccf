"""Where a run's curves go: Weights & Biases, and a CSV file beside it."""

import os
from dataclasses import dataclass
from typing import Any, Literal, cast

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.runs import Run
from swim.runs.launch import is_first_process

PRIVATE = {"console": "off", "x_disable_meta": True, "disable_git": True, "save_code": False}
"""The console shows essays, and the command line may name a pupil's file."""


@dataclass
class Wandb:
    """Weights & Biases.

    Args:
        mode: `auto` follows WANDB_MODE if it is set; otherwise it is online if you are logged in, and else offline.
        project: The W&B project.
        entity: The W&B team or user.
        upload_text: Also log the held-out outputs, which may echo students' writing.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "swim"
    entity: str | None = None
    upload_text: bool = False

    def log_in(self) -> str:
        """Returns the mode in which the run will be logged."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        mode = os.environ.get("WANDB_MODE", "auto") if self.mode == "auto" else self.mode
        if mode not in ("auto", "online"):
            return mode
        import wandb

        try:
            wandb.setup(wandb.Settings(mode="online") if mode == "online" else None)  # it outranks `wandb offline`
            logged_in = wandb.login(prompt=False)
        except wandb.Error as error:
            raise UserError(f"W&B: {error}\nRun `wandb login --relogin`, or add --wandb.mode offline.") from error
        if mode == "online" and not logged_in:
            raise UserError("W&B is to be online, and you are not logged in. Run `wandb login`, or set WANDB_API_KEY.")
        return "online" if logged_in else "offline"

    def loggers(self, run: Run, settings: dict[str, Any]) -> list[Logger]:
        loggers: list[Logger] = [CSVLogger(run.path, name="logs", flush_logs_every_n_steps=10)]
        if not is_first_process() or (mode := self.log_in()) == "disabled":
            return loggers
        import wandb

        # Started here, since Lightning would pass an argument that W&B answers with a warning.
        experiment = wandb.init(
            name=run.path.name,
            dir=run.path,
            project=self.project,
            entity=self.entity,
            # The same for as long as the folder lives, so that a resumed run continues its curves.
            id=digest(run.path, run.identity.stat().st_mtime_ns),
            resume="allow" if mode == "online" else None,
            reinit="finish_previous",
            mode=cast(Any, mode),
            config=settings,
            settings={**PRIVATE, "silent": mode != "online", "quiet": True},
        )
        experiment.define_metric("*", step_metric="trainer/global_step")
        return [*loggers, WandbLogger(save_dir=run.path, experiment=experiment)]

    def finish(self, loggers: list[Logger], predictions: list[dict[str, Any]]) -> None:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                if self.upload_text and predictions:
                    rows = [[str(value) for value in row.values()] for row in predictions]
                    logger.log_text("predictions", columns=list(predictions[0]), data=rows)
                logger.experiment.finish()
