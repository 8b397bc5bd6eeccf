"""The sampler that suits the machine."""

from collections.abc import Sequence

from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.samplers.vllm import VLLMSampler, objection, vllm_is_missing
from swim.lm.sequences import Completion, Request


class AutoSampler(Sampler):
    """vLLM if it is installed, the model is on a GPU and it can do what is asked; otherwise the built-in sampler."""

    def __init__(self) -> None:
        self.chosen: Sampler | None = None

    @staticmethod
    def choose(lm: LanguageModel) -> Sampler:
        use_vllm = lm.device.type == "cuda" and not vllm_is_missing(lm.backbone.quantization)
        return VLLMSampler() if use_vllm else BuiltinSampler()

    def sample(self, lm: LanguageModel, requests: Sequence[Request], temperature: float) -> list[Completion]:
        if objection(lm, requests):
            return BuiltinSampler().sample(lm, requests, temperature)
        self.chosen = self.chosen or self.choose(lm)
        return self.chosen.sample(lm, requests, temperature)
