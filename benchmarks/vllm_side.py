"""swim's rows with real vLLM as the sampler."""

import os

from benchmarks import swim_side
from benchmarks.job import Job, Stopwatch
from swim.lm.samplers.vllm import VLLMSampler

CPU_ENGINE = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": 2 << 30,
    "max_model_len": 4096,
    "block_size": 32,
    "enable_chunked_prefill": False,
}


def vllm_sampler(device: str, sleep: bool = False) -> VLLMSampler:
    os.environ.update(VLLM_HOST_IP="127.0.0.1", GLOO_SOCKET_IFNAME="lo")
    if device == "cpu":
        os.environ.update(TORCH_COMPILE_DISABLE="1", VLLM_CPU_OMP_THREADS_BIND="nobind")
        os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))  # the cores that the built-in sampler has
    return VLLMSampler(0.2, sleep, CPU_ENGINE if device == "cpu" else {})


def generate(job: Job, watch: Stopwatch) -> None:
    swim_side.generate(job, watch, vllm_sampler(job.device))


def grpo(job: Job, watch: Stopwatch) -> None:
    swim_side.grpo(job, watch, vllm_sampler(job.device))
