"""The time of a GRPO update of Qwen3-4B's shape, in swim and in TRL."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import torch

from benchmarks import swim_side, vllm_side
from benchmarks.gpu.bench import Bench
from benchmarks.gpu.essays import MadeUpEssays
from benchmarks.gpu.plan import NotRun, within
from benchmarks.job import GROUP_SIZE, Job, Stopwatch
from benchmarks.models import write_adapter
from benchmarks.workloads import PEER_DEFAULTS
from swim.core.batches import by_task

NEW_TOKENS = 300
PASSAGE_WORDS = 1000

VLLM = {"use_vllm": True, "vllm_mode": "colocate", "vllm_gpu_memory_utilization": 0.2, "vllm_max_model_length": 4096}
TRL_SETTINGS: dict[str, dict[str, Any]] = {
    "generate": {"micro_batch": 2},
    "whole batch": {"micro_batch": 16, "options": {"gradient_checkpointing": True}},
    "compiled": {"micro_batch": 2, "options": {"cache_implementation": "static"}},
    "vllm": {"micro_batch": 2, "options": VLLM},
}
"""Which is fastest depends on the machine, so each is a row. Two padded sequences fit without checkpointing."""


def swim(bench: Bench) -> dict[str, Any]:
    return _time(swim_side.grpo, _job(bench))


def swim_with_vllm(bench: Bench) -> dict[str, Any]:
    return _time(vllm_side.grpo, _job(bench))


def trl(bench: Bench, settings: str) -> dict[str, Any]:
    job = replace(_job(bench), peer_settings=PEER_DEFAULTS | TRL_SETTINGS[settings])
    try:
        return _time(import_module("benchmarks.peer_side").grpo, job) | {"settings": job.peer_settings}
    except torch.OutOfMemoryError as error:
        raise NotRun("TRL does not fit this GPU with these settings") from error


def _time(side: Callable[[Job, Stopwatch], None], job: Job) -> dict[str, Any]:
    if job.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    side(job, watch := Stopwatch())
    figures, updates = watch.result(), len(job.batches) - 1
    tokens = updates * len(job.batches[0]) * GROUP_SIZE * job.new_tokens
    return within({"update_seconds": figures.pop("seconds") / updates, **figures}, tokens=(tokens, tokens))


def _job(bench: Bench) -> Job:
    """A whole update to warm up, and one that is timed."""
    model, adapter = bench.model("Qwen/Qwen3-4B"), bench.folder / "adapter"
    if not adapter.exists():
        write_adapter(adapter, model)
    data = MadeUpEssays(bench.scaled(PASSAGE_WORDS))
    pools = by_task(data.examples("train")).values()
    return Job(
        kind="grpo",
        model=model,
        adapter=str(adapter),
        verifier="",
        device=bench.device.type,
        bf16=bench.on_gpu,
        checkpointing=False,
        new_tokens=bench.scaled(NEW_TOKENS),
        rubric=data.rubric,
        batches=[[example for pool in pools for example in pool[start : start + 2]] for start in (0, 2)],
        peer_settings={},
        whole_warmup=True,
    )
