"""Sampling with a vLLM engine in the trainer's process."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import torch
import torch.distributed as dist
from lightning.pytorch.utilities.seed import isolate_rng

from swim.core.errors import UserError
from swim.lm.model import POLICY, LanguageModel
from swim.lm.samplers.base import Sampler, complete
from swim.lm.samplers.rounded import write_rounded
from swim.lm.samplers.wire import encode_bias, sampling_options
from swim.lm.samplers.workload import Workload, gigabytes
from swim.lm.sequences import Completion, Request, Tokens

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
LEAST_CONTEXT = 8192
MOST_ROWS = 256
"""Texts decoded at once. Token guidance keeps a vocabulary's worth of floats for each."""
WORKSPACE = 2e9
"""Bytes for the engine's activations and CUDA graphs."""
SHARE_FOR_BOTH = 0.8
"""The engine stays awake if it and an update fit in this much of the GPU. The rest is for verifiers and the driver."""


def objection(lm: LanguageModel | Workload, requests: Sequence[Request]) -> str | None:
    """What vLLM cannot do of these requests."""
    if vision := lm.chat.vision:
        pictures = filter(None, (vision.collapse(request.prompt)[1] for request in requests))
        if not all(vision.vllm_takes(picture.size) for picture in pictures):
            return "show this model a picture, unless image_size is the one that it was made for"
    return None


def require_possible(lm: LanguageModel | Workload, requests: Sequence[Request]) -> None:
    if reason := objection(lm, requests):
        raise UserError(f"The vLLM sampler cannot {reason}. Use --model.sampler swim.BuiltinSampler.")


def write_adapter(lm: LanguageModel, folder: Path) -> Path:
    lm.save_adapter(folder)
    return folder if lm.active_adapter == POLICY else folder / lm.active_adapter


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


def _guidance(device: torch.device) -> str:
    first_runner = device.type == "cpu" and find_spec("vllm.v1.sample.logits_processor")
    return f"swim.lm.samplers.{'guidance_v1' if first_runner else 'guidance'}:TokenGuidance"


@contextmanager
def _launched_on(device: torch.device) -> Iterator[None]:
    """Make this process what vLLM's external launcher expects, whoever started it.

    vLLM takes LOCAL_RANK for its GPU's index. Lightning means something else by it, so it is put back.
    """
    if not dist.is_initialized():
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    place = {"RANK": str(dist.get_rank()), "LOCAL_RANK": str(device.index or 0)}
    before = {name: os.environ[name] for name in place if name in os.environ}
    os.environ.update(place)
    try:
        yield
    finally:
        for name in place:
            del os.environ[name]
        os.environ.update(before)


class VLLMSampler(Sampler):
    """Sends the engine only the adapter.

    Args:
        gpu_memory_utilization: The engine's share of the GPU's total memory while it is awake.
        sleep: Between calls, move the engine's weights to the host and drop its cache. By default it does so only if
            an update needs the room.
        engine: Further arguments for `vllm.LLM`.
    """

    needs_trial = True
    sleeper_exists: ClassVar[bool] = False
    """vLLM has one pool of memory for all the sleeping engines of a process, so there can be only one."""

    def __init__(
        self, gpu_memory_utilization: float = 0.5, sleep: bool | None = None, engine: dict[str, Any] | None = None
    ) -> None:
        if not 0 < gpu_memory_utilization < 1:
            raise UserError("--model.sampler.gpu_memory_utilization must be a share between 0 and 1.")
        self.gpu_memory_utilization = gpu_memory_utilization
        self.sleep = sleep
        self.engine_options = engine or {}
        self.engine: Any = None
        self.limit = 0
        self.version = 0

    def check(self) -> None:
        if not find_spec("vllm"):
            raise UserError("The vLLM sampler is not installed. In swim's folder, run: pip install '.[vllm]'")

    def settle(self, workload: Workload) -> Sampler:
        self.check()
        require_possible(workload, [workload.request])
        if workload.backbone.lora_rank > LORA_RANKS[-1]:
            raise UserError(f"The vLLM sampler takes adapters up to rank {LORA_RANKS[-1]}. {self.remedy}")
        self._require_context(workload.longest, self.context(workload))
        if workload.device.type == "cuda":
            self._require_memory(workload)
        return self

    def context(self, workload: Workload) -> int:
        """With room to spare, since the longest prompt was looked for among only some."""
        roomy = min(workload.chat.context_length, max(LEAST_CONTEXT, 2 * workload.longest))
        return self.engine_options.get("max_model_len", roomy)

    def memory(self, workload: Workload) -> float:
        on_gpu = workload.device.type == "cuda"
        return self.gpu_memory_utilization * workload.capacity if on_gpu else workload.plain_weights

    def sleeps(self, workload: Workload) -> bool:
        if workload.device.type != "cuda" or VLLMSampler.sleeper_exists:
            return False
        crowded = workload.training + self.memory(workload) > SHARE_FOR_BOTH * workload.capacity
        needed = not workload.footprint or bool(workload.training and crowded)
        return needed if self.sleep is None else self.sleep

    def _require_context(self, longest: int, limit: int) -> None:
        if longest > limit:
            raise UserError(
                f"A prompt and its text may take {longest} tokens, and the vLLM engine reads {limit}. Raise "
                "max_model_len in --model.sampler.engine, or lower --model.max_new_tokens."
            )

    def _require_memory(self, workload: Workload) -> None:
        cache = self.context(workload) * workload.footprint.kv_token if workload.footprint else 0
        least = workload.plain_weights + cache + WORKSPACE
        beside = workload.resident if self.sleeps(workload) else max(workload.resident, workload.training)
        if not least <= (share := self.memory(workload)) <= workload.capacity - beside:
            raise UserError(
                f"The vLLM engine needs {gigabytes(least)} beside the model's {gigabytes(beside)}, and "
                f"--model.sampler.gpu_memory_utilization gives it {gigabytes(share)} of {gigabytes(workload.capacity)}."
            )

    @isolate_rng()  # an engine reseeds every global generator when it starts
    def start(self, lm: LanguageModel, workload: Workload) -> None:
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
        self.sleep, self.limit = self.sleeps(workload), self.context(workload)
        VLLMSampler.sleeper_exists |= self.sleep
        options = self._options(lm) | self._weights(lm) | self.engine_options
        torch.cuda.empty_cache()
        try:
            from vllm import LLM

            options["logits_processors"] = [_guidance(lm.device), *options.get("logits_processors", ())]
            with lm.own_precision(), _launched_on(lm.device):  # autocast would make its rotary table bfloat16
                self.engine = LLM(**options)
        except Exception as error:
            raise UserError(f"vLLM did not start: {error!r}\n{self.remedy}") from error
        self._rest()

    @isolate_rng()
    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        require_possible(lm, requests)
        if not requests:
            return []
        workload = Workload.of_requests(lm, requests)
        if self.engine is None:
            self.sleep = self.sleep is not False  # outside a run, nothing tells who else needs the GPU
            self.settle(workload).start(lm, workload)
        self._require_context(workload.longest, self.limit)
        with lm.own_precision():
            results = self._generate(lm, requests, temperature)
        completions = []
        for request, result in zip(requests, results, strict=True):
            (drawn,) = result.outputs
            logprobs = [options[token].logprob for token, options in zip(drawn.token_ids, drawn.logprobs, strict=True)]
            completions.append(complete(lm, request, drawn.token_ids, logprobs))
        return completions

    def _generate(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Any]:
        if self.sleep:
            torch.cuda.empty_cache()
            self.engine.wake_up()
        with TemporaryDirectory(prefix="swim-adapter-") as folder:
            results = self.engine.generate(
                [_engine_prompt(lm, request.prompt) for request in requests],
                [self._parameters(lm, request, temperature) for request in requests],
                lora_request=self._send_adapter(lm, Path(folder)),
                use_tqdm=False,
            )
        self._rest()
        return results

    def _rest(self) -> None:
        self.engine.reset_prefix_cache()
        if self.sleep:
            self.engine.sleep(level=1)  # level 2 discards the base weights, which an adapter does not bring back

    def _weights(self, lm: LanguageModel) -> dict[str, Any]:
        if not lm.backbone.quantization:
            return {"model": str(lm.backbone.name), "revision": lm.backbone.revision}
        self.rounded = TemporaryDirectory(prefix="swim-weights-")
        return {"model": str(write_rounded(lm.backbone, lm.device, lm.dtype, Path(self.rounded.name)))}

    def _options(self, lm: LanguageModel) -> dict[str, Any]:
        options: dict[str, Any] = {
            "distributed_executor_backend": "external_launcher",
            "dtype": str(lm.dtype).removeprefix("torch."),
            "max_model_len": self.limit,
            "max_num_seqs": MOST_ROWS,
            "gpu_memory_utilization": self.gpu_memory_utilization,
            "enable_sleep_mode": self.sleep,
            "enable_lora": True,
            "max_lora_rank": min(rank for rank in LORA_RANKS if rank >= lm.network.peft_config[POLICY].r),
            "generation_config": "vllm",
            "logprobs_mode": "processed_logprobs",
        }
        if lm.sight:
            options["limit_mm_per_prompt"] = {"image": 1, "video": 0}
        return options

    def _send_adapter(self, lm: LanguageModel, folder: Path) -> Any:
        """vLLM caches weights by id and prefixes by name, so every version gets a new one of each."""
        from vllm.lora.request import LoRARequest

        self.version += 1
        return LoRARequest(f"adapter-{self.version}", self.version, str(write_adapter(lm, folder)))

    def _parameters(self, lm: LanguageModel, request: Request, temperature: float) -> Any:
        from vllm import SamplingParams

        options = sampling_options(lm, request, temperature)
        return SamplingParams(**options, extra_args=encode_bias(request.bias), detokenize=False)
