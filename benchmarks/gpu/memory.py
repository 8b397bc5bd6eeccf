"""The peak memory of a paper's recipe, beside swim's estimate of it."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import torch
import yaml
from PIL import Image

import swim
from benchmarks.gpu.bench import Bench, random_tokens
from benchmarks.gpu.plan import NotRun, within
from benchmarks.gpu.supervisor import ROOT
from benchmarks.gpu.tensors import peak_bytes
from swim.core.prompter import Picture
from swim.lm.logprobs import backpropagate
from swim.lm.memory import Footprint
from swim.lm.model import LanguageModel
from swim.lm.sequences import Request, Tokens, TokenSequence
from swim.modules.generator import TOKEN_BUDGET

GIB = 1 << 30
PROMPT_TOKENS = 2500
"""The SWIM paper's limit."""


@dataclass(frozen=True)
class Recipe:
    """What of a recipe decides its memory."""

    backbone: swim.Backbone
    checkpointing: bool
    budget: int
    new_tokens: int
    rollouts: int
    """In a batch, if it is GRPO."""
    simulator: swim.Backbone | None

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        recipe = yaml.safe_load(path.read_bytes())
        model, stages = recipe["model"]["init_args"], recipe.get("stages", {})
        earlier = {name: cls.read(path.parent / stages[name]) for name in {"sft", "pooled", "simulator"} & set(stages)}
        start, simulator, rollouts = earlier.get("sft") or earlier.get("pooled"), earlier.get("simulator"), 0
        backbone = start.backbone if start else swim.Backbone(**_included(path, model["backbone"]))
        if "group_size" in model:
            rollouts = model["group_size"] * _included(path, recipe["data"])["init_args"]["batch_size"]
            backbone = replace(backbone, lora_dropout=0)
        return cls(
            backbone,
            model.get("activation_checkpointing", False),
            model.get("token_budget", TOKEN_BUDGET["cuda"]),
            model.get("max_new_tokens", 1024),
            rollouts,
            simulator.backbone if simulator else None,
        )

    def estimate(self, config: Any, budget: int, longest: int, device: str) -> int:
        options = self.backbone.quantization, self.backbone.lora_rank, self.backbone.lora_dropout
        return Footprint(config, torch.bfloat16, *options).training(budget, longest, self.checkpointing, device)


def _included(path: Path, value: Any) -> Any:
    return yaml.safe_load((path.parent / value).read_bytes()) if isinstance(value, str) else value


class Blank(Picture):
    def draw(self) -> Image.Image:
        return Image.new("RGB", (self.size, self.size))


def peak(bench: Bench, name: str) -> dict[str, Any]:
    """The estimate must be near an update's peak; and that, with all else that GRPO holds, must fit in 80 GiB."""
    recipe = Recipe.read(ROOT / "recipes" / f"{name}.yaml")
    if recipe.backbone.quantization and not find_spec("bitsandbytes"):
        raise NotRun("bitsandbytes is not installed")
    lm = _load(bench, recipe.backbone)
    lm.network.train()
    if recipe.checkpointing:
        lm.checkpoint_activations()
    budget, text = bench.scaled(recipe.budget), max(32, bench.scaled(recipe.new_tokens))
    prompt = _prompt(bench, lm)
    training = peak_bytes(lambda: _update(lm, prompt, text, budget), lm.network)
    estimate = recipe.estimate(lm.backbone.config(), budget, len(prompt) + text, bench.device.type)
    figures = {"update_gib": training / GIB, "estimate_gib": estimate / GIB, "estimate_ratio": estimate / training}
    figures["peak_gib"] = _with_rollouts(bench, recipe, lm, prompt, training) / GIB
    return within(figures, estimate_ratio=(0.9, 1.5), peak_gib=(0, 80))


def _load(bench: Bench, backbone: swim.Backbone) -> LanguageModel:
    return LanguageModel(replace(backbone, name=bench.model(backbone.name)), bench.device, torch.bfloat16)


def _prompt(bench: Bench, lm: LanguageModel) -> Tokens:
    text = random_tokens(Random(0), bench.scaled(PROMPT_TOKENS))
    if vision := lm.chat.vision:
        return vision.expand((vision.placeholder, *text), Blank(448 if bench.on_gpu else 64))
    return text


def _update(lm: LanguageModel, prompt: Tokens, text: int, budget: int) -> None:
    """The worst case: a stem that waits while a full pass of its branches runs, with the optimiser's state in place."""
    parameters, rng = list(lm.adapter_parameters().values()), Random(1)
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    (optimizer := torch.optim.AdamW(parameters, fused=True)).step()
    sequences = [TokenSequence(prompt, random_tokens(rng, text + 1)) for _ in range(budget // text)]
    backpropagate(lm, sequences, lambda logprobs, _: logprobs.mean(), budget)
    optimizer.step()


def _with_rollouts(bench: Bench, recipe: Recipe, lm: LanguageModel, prompt: Tokens, training: int) -> int:
    """GRPO also holds a reference adapter and any simulator, and samples. One wave of the built-in sampler is run."""
    if not recipe.rollouts:
        return training
    lm.copy_adapter("reference")
    held = [lm.network, *([_load(bench, recipe.simulator).network] if recipe.simulator else [])]
    beside = [*lm.adapter_parameters("reference").values(), *(p for module in held[1:] for p in module.parameters())]
    moments = 2 * sum(parameter.nbytes for parameter in lm.adapter_parameters().values())
    sampler, length = swim.BuiltinSampler(), bench.scaled(recipe.new_tokens)
    rows = bench.scaled(min(recipe.rollouts, sampler.max_rows))
    requests = [Request(prompt, seed, length, length) for seed in range(rows)]
    sampling = peak_bytes(lambda: sampler.sample(lm, requests, 1.0), *held)
    return max(training + sum(parameter.nbytes for parameter in beside), sampling + moments)
