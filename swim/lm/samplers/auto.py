"""The sampler that suits the machine."""

import sys
from collections.abc import Sequence

from swim.core.errors import UserError
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.samplers.vllm import VLLMSampler
from swim.lm.samplers.workload import Workload
from swim.lm.sequences import Completion, Request


class AutoSampler(Sampler):
    """vLLM if the model is on a GPU and vLLM can serve the run; otherwise the built-in sampler. It chooses once."""

    def __init__(self) -> None:
        self.chosen: Sampler | None = None
        self.reason = ""

    def settle(self, workload: Workload) -> Sampler:
        if self.chosen is None:
            self.chosen, self.reason = _choose(workload)
        return self.chosen

    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        if not requests:
            return []
        chosen_before = self.chosen is not None
        sampler = self.settle(Workload.of_requests(lm, requests))
        if not chosen_before and lm.device.type == "cuda":
            print(f"Sampler: {self}", file=sys.stderr)
        return sampler.sample(lm, requests, temperature)

    def __str__(self) -> str:
        return f"{self.chosen} (automatic: {self.reason})"


def _choose(workload: Workload) -> tuple[Sampler, str]:
    if workload.device.type != "cuda":
        return BuiltinSampler(), "the model is not on a GPU"
    try:
        return VLLMSampler().settle(workload), "vLLM is installed and the model is on a GPU"
    except UserError as objection:
        return BuiltinSampler(), str(objection)
