"""Sampling from a separate `vllm serve`, which is sent each version of the adapter."""

import os
import stat
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests as http

from swim.core.errors import UserError
from swim.core.http import direct_request
from swim.core.paths import Location
from swim.lm.api import KEY_VARIABLE, checked_url
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler, complete
from swim.lm.samplers.vllm import write_adapter
from swim.lm.samplers.wire import encode_bias, sampling_options
from swim.lm.samplers.workload import Workload
from swim.lm.sequences import Completion, Request
from swim.lm.vision import find_picture

CONNECT_SECONDS = 10


class VLLMServerSampler(Sampler):
    """The server is sent the prompts, and reads adapters from a folder that it shares with the trainer.

    Args:
        base_url: The server, such as http://localhost:8000/v1. A key, if it needs one, is read from SWIM_API_KEY.
        adapter_dir: A folder at the same path on both machines. Whoever can read it can read the adapters. By default,
            a private one on this machine.
        concurrency: Requests in flight at once, from each process.
        timeout: Seconds to wait for one text.
    """

    needs_trial = True
    remedy = (
        "Start the server with that model, --logprobs-mode processed_logprobs and, for token guidance, "
        "--logits-processors swim.lm.samplers.guidance:TokenGuidance."
    )

    def __init__(
        self, base_url: str, adapter_dir: Location | None = None, concurrency: int = 128, timeout: float = 600.0
    ) -> None:
        if concurrency < 1 or timeout <= 0:
            raise UserError("--model.sampler needs a concurrency of at least 1, and a timeout above 0.")
        self.base_url = checked_url(base_url)
        self.adapter_dir = adapter_dir
        self.concurrency = concurrency
        self.timeout = timeout

    def check(self) -> None:
        self._call("models", timeout=min(self.timeout, CONNECT_SECONDS))

    def settle(self, workload: Workload) -> Sampler:
        _refuse_pictures([workload.request])
        limit = self._call("models").json()["data"][0].get("max_model_len")
        if limit and workload.longest > limit:
            raise UserError(
                f"A prompt and its text may take {workload.longest} tokens, and the server at {self.base_url} reads "
                f"{limit}. Raise its --max-model-len, or lower --model.max_new_tokens."
            )
        return self

    def memory(self, workload: Workload) -> float:
        return 0

    def __str__(self) -> str:
        return f"{super().__str__()} at {self.base_url}"

    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        if lm.sight:
            _refuse_pictures(requests)
        with TemporaryDirectory(prefix="swim-adapter-", dir=self.adapter_dir) as folder:
            # A new name each time: the server keeps weights, and prefixes, under the old ones.
            name = {"lora_name": Path(folder).name}
            adapter = write_adapter(lm, Path(folder))
            if self.adapter_dir:
                _share(Path(folder))
            self._call("load_lora_adapter", name | {"lora_path": str(adapter)})
            pool = ThreadPoolExecutor(self.concurrency)
            try:
                return list(pool.map(partial(self._draw, lm, name["lora_name"], temperature), requests))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                with suppress(UserError):  # it would hide why the server could not answer
                    self._call("unload_lora_adapter", name, min(self.timeout, CONNECT_SECONDS))

    def _draw(self, lm: LanguageModel, adapter: str, temperature: float, request: Request) -> Completion:
        body = {
            "model": adapter,
            "prompt": request.prompt,
            "return_token_ids": True,
            "vllm_xargs": encode_bias(request.bias),
        }
        (drawn,) = self._call("completions", body | sampling_options(lm, request, temperature)).json()["choices"]
        return complete(lm, request, drawn["token_ids"], drawn["logprobs"]["token_logprobs"])

    def _call(self, route: str, body: dict[str, Any] | None = None, timeout: float | None = None) -> http.Response:
        url, key = f"{self.base_url}/{route}", os.environ.get(KEY_VARIABLE)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        waits = CONNECT_SECONDS, timeout or self.timeout
        try:
            response = direct_request("POST" if body else "GET", url, json=body, headers=headers, timeout=waits)
        except http.RequestException as error:
            raise UserError(
                f"The vLLM server at {self.base_url} does not answer ({type(error).__name__}). Start it and run the "
                "command again, which resumes the run."
            ) from error
        if response.status_code != 200:
            raise UserError(
                f"{url} answered {response.status_code}: {response.text[:300]}\nThe server needs --enable-lora, a high "
                "enough --max-lora-rank, VLLM_ALLOW_RUNTIME_LORA_UPDATING=1 and access to --model.sampler.adapter_dir."
            )
        return response


def _refuse_pictures(requests: Sequence[Request]) -> None:
    if any(find_picture(request.prompt) for request in requests):
        raise UserError("A vLLM server takes no pictures with token ids. Use --model.sampler swim.VLLMSampler.")


def _share(folder: Path) -> None:
    """Let those read it who can read its parent, since the server may run as another user."""
    mode = stat.S_IMODE(folder.parent.stat().st_mode)
    for path in (folder, *folder.rglob("*")):
        path.chmod(mode & (0o755 if path.is_dir() else 0o644))
