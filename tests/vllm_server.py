"""A real `vllm serve` on loopback."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from swim.core.runs import write_text
from tests.nodes import free_port

ENVIRONMENT = {
    **{"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "DO_NOT_TRACK": "1"},
    **{"OMP_NUM_THREADS": "1", "TORCH_COMPILE_DISABLE": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind"},
    "PYTHONDONTWRITEBYTECODE": "",  # uv compiles nothing, so the first start has to
    "PYTHONPATH": str(Path(__file__).parents[1]),
}
"""Keeps vLLM on loopback, quick to start, and on this checkout's code."""


@contextmanager
def vllm_server(python, model, folder, key):
    port = free_port()
    # The command asks for the version of a distribution named vllm, and the CPU build is named vllm-cpu.
    write_text(folder / "alias" / "vllm-0.dist-info" / "METADATA", "Name: vllm\nVersion: 0.32.0+cpu\n")
    command = [
        *(Path(python).with_name("vllm"), "serve", model, "--served-model-name=m", "--enable-lora"),
        *("--host=127.0.0.1", f"--port={port}", "--dtype=float32", "--enforce-eager", "--generation-config=vllm"),
        *("--kv-cache-memory-bytes=67108864", "--no-enable-chunked-prefill", "--distributed-executor-backend=uni"),
        *("--max-lora-rank=32", "--logprobs-mode=processed_logprobs", "--block-size=32"),
        "--logits-processors=swim.lm.samplers.guidance_v1:TokenGuidance",
    ]
    log, url = folder / "vllm.log", f"http://127.0.0.1:{port}"
    environment = os.environ | ENVIRONMENT | {"VLLM_API_KEY": key, "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1"}
    environment["PYTHONPATH"] += f"{os.pathsep}{folder / 'alias'}"
    with log.open("w") as out, subprocess.Popen(command, env=environment, stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + 600
            while "Application startup complete" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
                time.sleep(0.5)
            requests.get(f"{url}/health", timeout=60).raise_for_status()
            yield f"{url}/v1"
        finally:
            server.terminate()
