"""Time swim beside TRL and transformers on the same essays. Each side has its own process, and they take turns."""

import argparse
import json
import os
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.arithmetic import matmul_rate
from benchmarks.job import Job
from benchmarks.models import QWEN3_4B, write_adapter, write_random_model
from benchmarks.worker import measure
from benchmarks.workloads import PEER_DEFAULTS, WORKLOADS
from swim.core.hardware import fastest_dtype
from swim.core.runs import write_json
from swim.domains.essays.asap.data import AsapDataModule
from swim.lm.backbone import Backbone

LIBRARIES = ("swim", "torch", "transformers", "peft", "lightning", "trl")


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", required=True, help="The ASAP download.")
    add("--json", type=Path, required=True, help="Where the rows go; rewritten after each.")
    add("--only", action="append", choices=list(WORKLOADS), help="Run this row alone. May be repeated.")
    add("--rounds", type=int, default=2, help="Turns for each side; each has new batches.")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--model", help="Default: SmolLM2-135M-Instruct, or on a GPU random weights of Qwen3-4B's shape.")
    add("--verifier", default="google-t5/t5-small", help="The T5 model of the `score` row.")
    add("--new-tokens", type=int, default=200, help="Every generated essay has exactly this many.")
    add("--checkpointing", action="store_true", help="Activation checkpointing on both sides.")
    add("--peer", type=json.loads, default={}, help="""Change the peer's settings, as in '{"micro_batch": 4}'.""")
    add("--vllm-python", help="A Python that has vLLM, to time it too in the `generate` row.")
    return parser.parse_args(argv)


def compare(name: str, jobs: list[Job], vllm_python: str | None) -> dict[str, Any]:
    rounds: list[dict[str, Any]] = []
    for number, job in enumerate(jobs):
        sides = ("swim", "peer") if number % 2 == 0 else ("peer", "swim")
        results = {"vllm": measure("vllm", job, vllm_python)} if vllm_python and job.kind == "generate" else {}
        results |= {side: measure(side, job) for side in sides}
        if results["swim"]["tokens"] != results["peer"]["tokens"]:
            raise RuntimeError(f"The two sides of {name} did different work: {results}")
        tasks = [sorted({example.task for example in batch}) for batch in job.batches[1:]]
        rounds.append({**results, "tasks": tasks, "matmul_flops_per_second": matmul_rate(job.device, job.dtype)})

    def each(side: str, figure: str) -> Iterator[float]:
        return (result[side][figure] for result in rounds)

    batches = sum(len(job.batches) - 1 for job in jobs)
    ratios = [peer / swim for peer, swim in zip(each("peer", "seconds"), each("swim", "seconds"), strict=True)]
    return {
        "name": name,
        "speedup": sum(each("peer", "seconds")) / sum(each("swim", "seconds")),
        "memory_ratio": max(each("swim", "peak_gb")) / max(each("peer", "peak_gb")),
        "spread": [min(ratios), max(ratios)],
        "swim_seconds": sum(each("swim", "seconds")) / batches,
        "peer_seconds": sum(each("peer", "seconds")) / batches,
        "peer_settings": jobs[0].peer_settings,
        "shared_settings": {key: getattr(jobs[0], key) for key in ("device", "bf16", "checkpointing", "new_tokens")},
        "rounds": rounds,
    }


def main(argv: list[str] | None = None) -> None:
    options = parse(argv)
    data = AsapDataModule(path=options.data)
    on_gpu = options.device == "cuda"
    context = {
        "model": options.model or ("random Qwen3-4B" if on_gpu else Backbone.name),
        "hardware": torch.cuda.get_device_name() if on_gpu else f"{os.cpu_count()} {platform.machine()} cores",
        "versions": {library: version(library) for library in LIBRARIES},
    }
    rows = []
    with TemporaryDirectory() as folder:
        model, adapter = options.model or Backbone.name, Path(folder, "adapter")
        if on_gpu and not options.model:
            model = str(Path(folder, "model"))
            write_random_model(Path(model), (e.text for e in data.corpus.examples), QWEN3_4B, options.device)
        write_adapter(adapter, model)
        for name in options.only or WORKLOADS:
            workload = WORKLOADS[name]
            jobs = [
                Job(
                    kind=workload.kind,
                    model=model,
                    adapter=str(adapter),
                    verifier=options.verifier,
                    device=options.device,
                    bf16=fastest_dtype(torch.device(options.device)) == torch.bfloat16,
                    checkpointing=options.checkpointing,
                    new_tokens=options.new_tokens,
                    rubric=data.rubric,
                    batches=workload.batches(data, number),
                    peer_settings=PEER_DEFAULTS | workload.peer_settings | options.peer,
                )
                for number in range(options.rounds)
            ]
            rows.append(row := compare(name, jobs, options.vllm_python) | context)
            write_json(options.json, rows)
            print(f"{name}: {row['speedup']:.1f}x as fast, in {row['memory_ratio']:.2f} of the memory", flush=True)


if __name__ == "__main__":
    main()
