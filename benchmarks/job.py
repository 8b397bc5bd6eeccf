"""What a benchmark process is asked to do, and what it reports."""

from __future__ import annotations

import resource
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

from swim.core.episode import Episode
from swim.core.prompter import Message
from swim.core.rubric import Rubric
from swim.core.runs import read_json, write_json
from swim.domains.essays.prompts import EssayPrompter

GROUP_SIZE = 4
BETA = 0.04
LR = 1e-5
WARMUP_TOKENS = 4


@dataclass(frozen=True)
class Job:
    """Both sides get the same one. The first batch is the warm-up."""

    kind: str
    model: str
    adapter: str
    verifier: str
    device: str
    bf16: bool
    checkpointing: bool
    new_tokens: int
    rubric: Rubric
    batches: list[list[Episode]]
    peer_settings: dict[str, Any]
    whole_warmup: bool = False
    """On a GPU, whatever is compiled for a length must be so before the timing."""

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    def messages(self, example: Episode) -> list[Message]:
        return EssayPrompter().messages(example, self.rubric)

    def tokens_in(self, batch_number: int) -> int:
        return self.new_tokens if batch_number or self.whole_warmup else WARMUP_TOKENS

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def read(cls, path: Path) -> Job:
        fields = read_json(path)
        batches = [[Episode(**example) for example in batch] for batch in fields["batches"]]
        return cls(**fields | {"rubric": Rubric.from_dict(fields["rubric"]), "batches": batches})


@dataclass
class Stopwatch:
    """Marked before the warm-up and after every batch, so that nothing between batches goes untimed."""

    marks: list[float] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    """For each batch, the tokens that were trained on or generated."""
    extra: dict[str, float] = field(default_factory=dict)

    def mark(self) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.marks.append(perf_counter())

    def result(self) -> dict[str, Any]:
        warmup, *seconds = (stop - start for start, stop in pairwise(self.marks))
        on_gpu = torch.cuda.is_initialized()
        peak = (
            torch.cuda.max_memory_allocated() if on_gpu else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        )
        timing = {"warmup_seconds": warmup, "seconds": sum(seconds), "tokens": sum(self.tokens[1:])}
        return timing | {"peak_gb": peak / 1e9, **self.extra}


def cheap_reward(text: str) -> float:
    """Stands in for the verifier, which would cost both sides the same. It rarely ties."""
    return sum(text.encode()) % 1009 / 1009
