"""Find in the first minute what would otherwise stop a run hours later."""

import shutil
from collections.abc import Iterator
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from swim.core.data import RosterTrainer
from swim.core.errors import UserError
from swim.core.hardware import default_device, fastest_dtype
from swim.core.runs import Manifest, find_model_dir
from swim.lm.backbone import Backbone
from swim.lm.chat import ChatRenderer
from swim.lm.lengths import check_lengths, text_lengths
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.trial import try_apart
from swim.lm.samplers.workload import Workload, gigabytes
from swim.lm.stored import stored_backbone
from swim.modules.base import DTYPES
from swim.modules.generator import Generator
from swim.runs.launch import is_first_process, say
from swim.runs.plan import Plan
from swim.runs.tracking import Wandb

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
    if is_first_process() and plan.recipe.config.trainer.logger in (None, True):
        Wandb(**plan.recipe.config.wandb).log_in()


def check_usable(plan: Plan) -> None:
    """Whether every run can use the data. Lengths are not checked where a model's tokenizer cannot be had."""
    steps = list(unfinished(plan))
    for step in steps:
        try:
            step.reader.setup("fit")
            _check_examples(step, steps, lengths=True)
        except UserError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            print(f"Not checked for {step.recipe.name}: {str(error).splitlines()[0]}")


def _check_examples(step: Plan, steps: list[Plan], lengths: bool) -> None:
    model, data = step.model(), step.reader
    validates = step.recipe.config.trainer.limit_val_batches != 0
    model.require_splits(data, "fit" if model.trains else "test", validates)
    if model.generates:
        data.prompter.setup(data)
    if lengths:
        model.check_data(data)
    if lengths and model.generates and model.trains and (backbone := _backbone(step, steps)):
        chat = ChatRenderer.load(backbone)
        check_lengths(chat, data, text_lengths(chat, data))


def check_data(plan: Plan) -> None:
    """Data, samplers and memory. The first run to train checks its own lengths, and tries its sampler, as it starts."""
    steps = list(unfinished(plan))
    trials: dict[str, tuple[Sampler, Workload]] = {}
    for place, step in enumerate(steps):
        _check_examples(step, steps, lengths=place > 0 or not step.recipe.generates)
        if isinstance(model := step.model(), Generator) and (backbone := _backbone(step, steps)):
            workload = model.workload(step.reader, backbone, ChatRenderer.load(backbone), *_hardware(step))
            sampler = model.sampler.settle(workload)
            _require_memory(step, sampler, workload)
            if place and sampler.needs_trial:
                trials[repr((vars(sampler), backbone, workload.guided))] = sampler, workload
    for sampler, workload in trials.values() if is_first_process() else ():
        say(f"Trying {sampler} on {workload.backbone.name} before anything trains.")
        try_apart(sampler, workload)


def _backbone(step: Plan, steps: list[Plan]) -> Backbone | None:
    """The local model that a run will write with, even if it comes from a stage that is yet to train."""
    model = step.model()
    if not (source := getattr(model, "start", None) or getattr(model, "pooled", None)):
        return None if getattr(model, "api", None) else getattr(model, "backbone", None)
    if earlier := next((other for other in steps if str(other.run.path) == source), None):
        return _backbone(earlier, steps) if earlier.recipe.generates and earlier is not step else None
    model_dir = find_model_dir(source)
    return stored_backbone(Manifest.read(model_dir), source) if model_dir else Backbone.under_adapter(source)


def _hardware(step: Plan) -> tuple[torch.device, torch.dtype]:
    options = step.recipe.config.trainer
    device = torch.device("cpu") if options.accelerator == "cpu" else default_device()
    return device, DTYPES.get(options.precision) or fastest_dtype(device)


def _require_memory(step: Plan, sampler: Sampler, workload: Workload) -> None:
    lighter_update = "Add --model.activation_checkpointing true, lower --model.token_budget, or use a smaller model."
    needs = {
        "to train": (workload.training, lighter_update),
        "to write": (workload.resident + sampler.memory(workload), "Use a smaller model, or a vLLM server."),
    }
    for purpose, (needed, remedy) in needs.items():
        if needed > workload.capacity:
            raise UserError(
                f"The run {step.recipe.name} needs about {gigabytes(needed)} {purpose} with {workload.backbone.name}, "
                f"and the device ({workload.device}) has {gigabytes(workload.capacity)}. {remedy}"
            )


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
