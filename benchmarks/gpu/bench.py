"""What the rows work on: random models, at their real shapes on a GPU and tiny on a CPU."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import torch

from benchmarks.gpu.essays import MadeUpEssays
from benchmarks.gpu.stand_in import flash_on_cpu
from benchmarks.models import QWEN3_4B, SHAPES, Shape, write_random_model
from swim.core.paths import Source
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from swim.lm.sequences import Tokens, TokenSequence

SHALLOW = replace(QWEN3_4B, text=QWEN3_4B.text | {"num_hidden_layers": 2})
"""For checks of arithmetic, which need the real widths but not the depth."""

TINY_TEXT = {
    "vocab_size": 1024,
    "hidden_size": 64,
    "intermediate_size": 192,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "initializer_range": 64**-0.5,
}
TINY_TOWER = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 64}


@dataclass(frozen=True)
class Bench:
    device: torch.device
    folder: Path

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def dtype(self) -> torch.dtype:
        """What users train in; on a CPU, float32 makes for sharper checks."""
        return torch.bfloat16 if self.on_gpu else torch.float32

    def scaled(self, tokens: int) -> int:
        return tokens if self.on_gpu else max(1, tokens // 16)

    def gpu_attention(self) -> AbstractContextManager[None]:
        return nullcontext() if self.on_gpu else flash_on_cpu()

    def model(self, name: str = "shallow") -> Source:
        """The folder of a random model with the shape of the Hub's model of this name. It is written once."""
        shape = SHALLOW if name == "shallow" else SHAPES[name]
        folder = self.folder / f"{shape.architecture}-{shape.text['num_hidden_layers']}"
        if not folder.exists():
            texts = (example.text for example in MadeUpEssays().corpus.examples)
            write_random_model(
                draft := self.folder / "draft" / folder.name, texts, self._sized(shape), self.device.type
            )
            draft.rename(folder)
        return Source(folder)

    def adapted(self, dtype: torch.dtype, **options: Any) -> LanguageModel:
        return randomise(LanguageModel(Backbone(self.model(), **options), self.device, dtype), seed=0)

    def _sized(self, shape: Shape) -> Shape:
        if self.on_gpu:
            return shape
        tower = shape.tower and TINY_TOWER | {"deepstack_visual_indexes": [0]}
        return replace(shape, text=shape.text | TINY_TEXT, tower=tower)


@torch.no_grad()
def randomise(lm: LanguageModel, seed: int) -> LanguageModel:
    """Give it an adapter that matters, and the same one whatever its type and device."""
    generator = torch.Generator().manual_seed(seed)
    for name, weight in lm.adapter_parameters().items():
        spread = 0.03 if "lora_B" in name else weight.shape[1] ** -0.5
        weight.copy_(spread * torch.randn(weight.shape, generator=generator))
    return lm


def random_tokens(rng: Random, count: int) -> Tokens:
    """Ordinary ones in every model here."""
    return tuple(rng.choices(range(20, 700), k=count))


def branching_sequences() -> list[TokenSequence]:
    """Three levels of shared prefixes. Some branches are one token long, and some longer than a kernel's tile."""
    rng = Random(0)
    system, sequences = random_tokens(rng, 100), []
    for task in (random_tokens(rng, 150), random_tokens(rng, 9)):
        for profile in (random_tokens(rng, 30), random_tokens(rng, 1)):
            sequences += [TokenSequence(system + task + profile, random_tokens(rng, n)) for n in (2, 17, 140)]
    return [*sequences, sequences[0], TokenSequence(random_tokens(rng, 1), random_tokens(rng, 1))]
