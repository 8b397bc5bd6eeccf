"""Where a run's curves go: Weights & Biases, and a CSV file beside it."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from requests.utils import get_netrc_auth

from swim.commands.launch import is_first_process
from swim.core.hashing import digest
from swim.core.runs import Run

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

    def resolved_mode(self) -> str:
        mode = os.environ.get("WANDB_MODE", "auto") if self.mode == "auto" else self.mode
        if mode not in ("auto", "online"):
            return mode
        server = os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
        logged_in = os.environ.get("WANDB_API_KEY") or get_netrc_auth(server)
        return "online" if logged_in else "offline"

    def loggers(self, run: Run, settings: dict[str, Any]) -> list[Logger]:
        loggers: list[Logger] = [CSVLogger(run.path, name="logs", flush_logs_every_n_steps=10)]
        if (mode := self.resolved_mode()) == "disabled" or not is_first_process():
            return loggers
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        logger = WandbLogger(
            name=run.path.name,
            save_dir=run.path,
            project=self.project,
            entity=self.entity,
            # The same for as long as the folder lives, so that a resumed run continues its curves.
            id=digest(run.path, run.identity.stat().st_mtime_ns),
            resume="allow" if mode == "online" else None,
            mode=mode,
            config=settings,
            settings={**PRIVATE, "silent": mode != "online", "quiet": True},
        )
        del logger._wandb_init["anonymous"]  # Lightning passes it, and W&B answers with a warning
        return [*loggers, logger]

    def finish(self, loggers: list[Logger], predictions: list[dict[str, Any]]) -> None:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                if self.upload_text and predictions:
                    rows = [[str(value) for value in row.values()] for row in predictions]
                    logger.log_text("predictions", columns=list(predictions[0]), data=rows)
                logger.experiment.finish()
