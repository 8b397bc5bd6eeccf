"""The `generate` row with real vLLM as the sampler."""

import os

from benchmarks import swim_side
from benchmarks.job import Job, Stopwatch
from swim.lm.samplers.vllm import VLLMSampler

CPU_ENGINE = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": 2 << 30,
    "gpu_memory_utilization": 0.2,
    "max_model_len": 4096,
    "block_size": 32,
    "enable_chunked_prefill": False,
}


def generate(job: Job, watch: Stopwatch) -> None:
    os.environ.update(VLLM_HOST_IP="127.0.0.1", GLOO_SOCKET_IFNAME="lo")
    if job.device == "cpu":
        os.environ.update(TORCH_COMPILE_DISABLE="1", VLLM_CPU_OMP_THREADS_BIND="nobind")
        os.environ["OMP_NUM_THREADS"] = str(os.cpu_count())  # the cores that the built-in sampler has
    swim_side.generate(job, watch, VLLMSampler(sleep=False, engine=CPU_ENGINE if job.device == "cpu" else {}))
