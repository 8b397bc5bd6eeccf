"""Find in the first minute what would otherwise stop a run hours later."""

import shutil
from collections.abc import Iterator
from typing import Any

from lightning.pytorch import Callback, Trainer

from swim.commands.plan import Plan
from swim.core.data import RosterTrainer
from swim.core.errors import UserError

CHECKPOINT_COPIES = 9
"""Of the trained weights: one model, and two checkpoints, each with AdamW's two moments and a reference or best."""


def unfinished(plan: Plan) -> Iterator[Plan]:
    """The runs that a command will train, in order."""
    for stage in plan.stages.values():
        if not stage.run.finished:
            yield from unfinished(stage)
    yield plan


def check_settings(plan: Plan) -> None:
    """Models, extras and servers. It is cheap, and can tell more as each stage finishes."""
    for step in unfinished(plan):
        step.model().check()


def check_data(plan: Plan) -> None:
    """The first run to train checks its own data as it starts."""
    for place, step in enumerate(unfinished(plan)):
        if step.recipe.generates:
            step.reader.prompter.setup(step.reader)
        if place:
            step.model().check_data(step.reader)


class Preflight(Callback):
    """Once the weights are loaded: room on the disk, and memory for the largest pass."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        copies = sum(map(len, pl_module.rounds())) + 1 if isinstance(pl_module, RosterTrainer) else CHECKPOINT_COPIES
        needed = copies * sum(parameter.nbytes for parameter in pl_module.trainable().values())
        if (free := shutil.disk_usage(trainer.default_root_dir).free) < needed:
            raise UserError(
                f"This run needs {needed / 1e6:,.0f} MB in {trainer.default_root_dir}, and {free / 1e6:,.0f} MB are "
                "free. Make room, or choose another --run_dir."
            )
        pl_module.rehearse()
        pl_module.zero_grad()
