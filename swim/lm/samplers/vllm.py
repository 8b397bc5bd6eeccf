"""Sampling with a vLLM engine in the trainer's process."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from lightning.pytorch.utilities.seed import isolate_rng

from swim.core.errors import UserError
from swim.lm.model import POLICY, LanguageModel
from swim.lm.samplers.base import Sampler, complete
from swim.lm.sequences import Completion, Request, Tokens

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
LONGEST_SEQUENCE = 8192


def vllm_is_missing(quantization: str | None) -> bool:
    return not find_spec("vllm") or bool(quantization and not find_spec("vllm_bnb_plugin"))


def objection(lm: LanguageModel, requests: Sequence[Request]) -> str | None:
    """What vLLM cannot do of these requests."""
    if any(request.bias for request in requests):
        return "follow level_guidance or topic_guidance, unless both are 0 under --data.prompt"
    if vision := lm.chat.vision:
        pictures = filter(None, (vision.collapse(request.prompt)[1] for request in requests))
        if not all(vision.vllm_takes(picture.size) for picture in pictures):
            return "show this model a picture, unless image_size is the one that it was made for"
    return None


def require_possible(lm: LanguageModel, requests: Sequence[Request]) -> None:
    if reason := objection(lm, requests):
        raise UserError(f"The vLLM sampler cannot {reason}. Use --model.sampler swim.BuiltinSampler.")


def write_adapter(lm: LanguageModel, folder: Path) -> Path:
    lm.save_adapter(folder)
    return folder if lm.active_adapter == POLICY else folder / lm.active_adapter


def sampling_options(lm: LanguageModel, request: Request, temperature: float) -> dict[str, Any]:
    """A server fills in whatever is left unset from the checkpoint's preferences."""
    return {
        "temperature": temperature,
        "top_p": 1.0,
        "top_k": 0,
        "min_p": 0.0,
        "repetition_penalty": 1.0,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "min_tokens": request.min_tokens,
        "stop_token_ids": lm.chat.stop_ids,
        "logprobs": 0,
    }


def _engine_prompt(lm: LanguageModel, prompt: Tokens) -> dict[str, Any]:
    """The engine knows a picture by its hash, and so encodes it once for a group."""
    tokens, picture = lm.chat.vision.collapse(prompt) if lm.chat.vision else (prompt, None)
    if not (picture and lm.chat.vision):
        return {"prompt_token_ids": list(tokens)}
    return {
        "prompt_token_ids": list(tokens),
        "multi_modal_data": {"image": picture.draw()},
        "mm_processor_kwargs": lm.chat.vision.options(picture.size),
    }


class VLLMSampler(Sampler):
    """Sends the engine only the adapter, and lets it sleep while the trainer needs the GPU's memory.

    Args:
        gpu_memory_utilization: The engine's share of the GPU's total memory while it is awake.
        sleep: Between calls, move the engine's weights to the host and drop its cache.
        engine: Further arguments for `vllm.LLM`.
    """

    def __init__(
        self, gpu_memory_utilization: float = 0.5, sleep: bool = True, engine: dict[str, Any] | None = None
    ) -> None:
        self.gpu_memory_utilization = gpu_memory_utilization
        self.sleep = sleep
        self.engine_options = engine or {}
        self.engine: Any = None
        self.version = 0

    def check(self, quantization: str | None = None) -> None:
        if vllm_is_missing(quantization):
            raise UserError("The vLLM sampler is not installed. In swim's folder, run: pip install '.[vllm]'")

    @isolate_rng()  # an engine reseeds every global generator when it starts
    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        require_possible(lm, requests)
        with lm.own_precision():  # under autocast the engine would compute its rotary table in bfloat16
            results = self._generate(lm, requests, temperature)
        completions = []
        for request, result in zip(requests, results, strict=True):
            (drawn,) = result.outputs
            logprobs = [options[token].logprob for token, options in zip(drawn.token_ids, drawn.logprobs, strict=True)]
            completions.append(complete(lm, request, drawn.token_ids, logprobs))
        return completions

    def _generate(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Any]:
        torch.cuda.empty_cache()
        if self.engine is None:
            self.engine = self._start(lm)
        elif self.sleep:
            self.engine.wake_up()
        with TemporaryDirectory(prefix="swim-adapter-") as folder:
            results = self.engine.generate(
                [_engine_prompt(lm, request.prompt) for request in requests],
                [self._parameters(lm, request, temperature) for request in requests],
                lora_request=self._send_adapter(lm, Path(folder)),
                use_tqdm=False,
            )
        self.engine.reset_prefix_cache()
        if self.sleep:
            self.engine.sleep(level=1)  # level 2 discards the base weights, which an adapter does not bring back
        return results

    def _start(self, lm: LanguageModel) -> Any:
        self.check(lm.backbone.quantization)
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
        from vllm import LLM

        options: dict[str, Any] = {
            "model": str(lm.backbone.name),
            "revision": lm.backbone.revision,
            "dtype": str(lm.dtype).removeprefix("torch."),
            "quantization": "bitsandbytes" if lm.backbone.quantization else None,
            "max_model_len": min(lm.chat.context_length, LONGEST_SEQUENCE),
            "gpu_memory_utilization": self.gpu_memory_utilization,
            "enable_sleep_mode": self.sleep and lm.device.type == "cuda",
            "enable_lora": True,
            "max_lora_rank": min(rank for rank in LORA_RANKS if rank >= lm.network.peft_config[POLICY].r),
            "generation_config": "vllm",
            "logprobs_mode": "processed_logprobs",
        }
        if lm.sight:
            options["limit_mm_per_prompt"] = {"image": 1, "video": 0}
        if torch.distributed.is_initialized():
            os.environ["RANK"] = str(torch.distributed.get_rank())  # Lightning's own launcher leaves it unset
            options["distributed_executor_backend"] = "external_launcher"
        return LLM(**options | self.engine_options)

    def _send_adapter(self, lm: LanguageModel, folder: Path) -> Any:
        """vLLM caches weights by id and prefixes by name, so every version gets a new one of each."""
        from vllm.lora.request import LoRARequest

        self.version += 1
        return LoRARequest(f"adapter-{self.version}", self.version, str(write_adapter(lm, folder)))

    def _parameters(self, lm: LanguageModel, request: Request, temperature: float) -> Any:
        from vllm import SamplingParams

        return SamplingParams(**sampling_options(lm, request, temperature), detokenize=False)
