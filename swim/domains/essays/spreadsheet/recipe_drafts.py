"""The recipes that `swim init` drafts, sized to the essays and to this machine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import yaml

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The least GiB of GPU memory for each, largest first: the weights, a copy to sample from, and room to train.
GPU_MODELS = (
    (22, {"name": "Qwen/Qwen3-4B"}),
    (14, {"name": "Qwen/Qwen3-4B", "quantization": "nf4"}),
    (11, {"name": "Qwen/Qwen3-1.7B"}),
    (7, {"name": "Qwen/Qwen3-1.7B", "quantization": "nf4"}),
    (0, {"name": "Qwen/Qwen3-0.6B"}),
)
CHARACTERS_PER_TOKEN = 4
# Essay tokens that each stage may spend on a CPU, so that longer essays mean fewer steps and not a longer wait.
CPU_SFT_TOKENS, CPU_GRPO_TOKENS, CPU_EVAL_TOKENS = 160_000, 48_000, 16_000
SFT_BATCH, GRPO_BATCH, GROUP_SIZE = 8, 4, 4
TRAIN_SHARE = 0.7
PROMPT = {"levels": "words", "plan_length": True, "length_spread": 0.5, "level_guidance": 1.5, "topic_guidance": 2.5}
AFTER_GRPO = {"topic_guidance": 0.75, "rollout_topic_guidance": 2.5}


@dataclass(frozen=True)
class Hardware:
    """`gpu_gib` is None without a CUDA device."""

    gpu_gib: float | None = None
    has_nf4: bool = False

    @property
    def backbone(self) -> dict[str, str]:
        if self.gpu_gib is None:
            return {"name": CPU_MODEL}
        fitting = (model for least, model in GPU_MODELS if self.gpu_gib >= least)
        return next(model for model in fitting if self.has_nf4 or "quantization" not in model)

    def __str__(self) -> str:
        model = " in ".join(self.backbone.values())
        return f"a CPU ({model})" if self.gpu_gib is None else f"a GPU with {self.gpu_gib:.0f} GiB ({model})"


def find_hardware() -> Hardware:
    if not torch.cuda.is_available():
        return Hardware()
    return Hardware(torch.cuda.get_device_properties(0).total_memory / 2**30, find_spec("bitsandbytes") is not None)


def draft_recipes(table: Path, out: Path, essays: Sequence[str], hardware: Hardware) -> dict[str, str]:
    """The text of each recipe, by file name."""
    tokens = sorted(len(essay) / CHARACTERS_PER_TOKEN for essay in essays)
    source = {"path": _path_from(out, table), "rubric": "rubric.yaml"}
    verifier = {"verifier": "${stages.verifier}"}
    generator = {
        "evaluator": _instance("ProfileAlignment", **verifier),
        "max_new_tokens": min(64 * ceil(1.25 * tokens[int(0.98 * len(tokens))] / 64), 2048),
    }
    sft: dict[str, Any]
    grpo: dict[str, Any]
    if hardware.gpu_gib is None:
        mean = fmean(tokens)

        def steps(budget: int, essays_a_step: int, most: int) -> int:
            return min(ceil(budget / (mean * essays_a_step)), most)

        three_epochs = 3 * ceil(TRAIN_SHARE * len(essays) / SFT_BATCH)
        sft_lr, grpo_lr, max_eval = 1e-3, 2e-4, steps(CPU_EVAL_TOKENS, 1, 200)
        sft = {"max_epochs": 3, "max_steps": steps(CPU_SFT_TOKENS, SFT_BATCH, three_epochs)}
        grpo = {"max_steps": steps(CPU_GRPO_TOKENS, GRPO_BATCH * GROUP_SIZE, 20)}
        size = "The step limits keep it short; raise them for better essays."
    else:
        generator["activation_checkpointing"] = True
        sft_lr, grpo_lr, max_eval = 1e-4, 1e-5, 400
        sft = {"accelerator": "gpu", "devices": 1, "max_epochs": 5}
        grpo = {"accelerator": "gpu", "devices": 1, "max_epochs": 1}
        size = "If memory runs out, set model.init_args.token_budget below 8192."

    def data(batch_size: int, **prompt: float) -> dict[str, Any]:
        return _instance("TableDataModule", **source, batch_size=batch_size, max_eval=max_eval, prompt=PROMPT | prompt)

    return {
        "verifier.yaml": _recipe(
            "A linear scorer, which can learn from a few hundred essays.",
            model=_instance("Verifier", scorer={"class_path": "swim.LinearScorer"}),
            data=_instance("TableDataModule", **source),
        ),
        "sft.yaml": _recipe(
            f"A simulator for {hardware}.\n# {size}",
            stages={"verifier": "verifier.yaml"},
            model=_instance("SFT", backbone=hardware.backbone, lr=sft_lr, **generator),
            data=data(SFT_BATCH),
            trainer={**sft, "limit_val_batches": 0},
        ),
        "grpo.yaml": _recipe(
            f"The whole method: verifier, SFT, then GRPO.\n# {size}",
            stages={"verifier": "verifier.yaml", "sft": "sft.yaml"},
            model=_instance(
                "GRPO",
                start="${stages.sft}",
                rewards=[_instance("PAR", **verifier, smooth=True), _instance("Realism", weight=0.2)],
                group_size=GROUP_SIZE,
                lr=grpo_lr,
                **generator,
            ),
            data=data(GRPO_BATCH, **AFTER_GRPO),
            trainer={**grpo, "limit_val_batches": 0},
        ),
    }


def _path_from(folder: Path, table: Path) -> str:
    """Relative if the two lie close together, so that they can be moved together."""
    folder, table = folder.resolve(), table.parent.resolve() / table.name
    if table.is_relative_to(folder.parent):
        return Path(os.path.relpath(table, folder)).as_posix()
    return table.as_posix()


def _instance(name: str, /, **init_args: Any) -> dict[str, Any]:
    return {"class_path": f"swim.{name}", "init_args": init_args}


def _recipe(comment: str, **sections: Any) -> str:
    return f"# {comment}\n{yaml.safe_dump(sections, sort_keys=False, allow_unicode=True, width=120)}"
