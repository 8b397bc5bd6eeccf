"""Prompts with pictures. Run as a module, it checks real vLLM on the model folder given."""

import sys
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from swim.core.prompter import Picture
from swim.lm.samplers.vllm import VLLMSampler
from swim.lm.sequences import Request
from tests.lm.oracle import adapted
from tests.lm.sampler_checks import CPU_ENGINE, largest_gap

CHAT = [{"role": "user", "content": "What is wrong with this move? " * 20}]


@dataclass(frozen=True)
class Noise(Picture):
    seed: int

    def draw(self):
        blocks = np.random.default_rng(self.seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
        return Image.fromarray(blocks).resize((self.size, self.size), Image.Resampling.NEAREST)


def groups(lm, size=128):
    prompts = [lm.chat.prompt(CHAT, picture) for picture in (Noise(size, 0), Noise(size, 1), None)]
    return [Request(prompt, 3 * i + sample, 10) for i, prompt in enumerate(prompts) for sample in range(3)]


if __name__ == "__main__":
    on_gpu = torch.cuda.is_available()
    model = adapted(sys.argv[1], "cuda" if on_gpu else "cpu")
    requests = groups(model, 512)
    drawn = VLLMSampler(engine={} if on_gpu else CPU_ENGINE | {"max_model_len": 1024}).sample(model, requests, 1.0)
    gap = largest_gap(model, requests, drawn, 1.0)
    assert gap < 0.05, gap
    print("vLLM follows the trainer", float(gap))
