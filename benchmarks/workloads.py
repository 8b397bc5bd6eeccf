"""The rows of the comparison, and the essays in each."""

from dataclasses import dataclass, field, replace
from typing import Any

from swim.core.batches import shuffled_batches, stratified_subset
from swim.core.data import SwimDataModule
from swim.core.episode import Episode

LONG, SHORT = ("3", "4", "5", "6"), ("1", "2", "7", "8")
PEER_DEFAULTS = {"micro_batch": 1, "attention": "sdpa", "keep_freed_memory": True, "options": {}}
"""`options` go to TRL's configuration or to `generate`. The peer is offered swim's allocator setting too."""


@dataclass(frozen=True)
class Workload:
    kind: str
    tasks: tuple[str, ...]
    batch_size: int
    batches_per_round: int
    peer_settings: dict[str, Any] = field(default_factory=dict)
    """The fastest found for the peer on two cores."""

    def batches(self, data: SwimDataModule, round_number: int) -> list[list[Episode]]:
        """A warm-up, then this round's batches. Each round has new ones, so that more of the data is covered."""
        examples = [example for example in data.examples("train") if example.task in self.tasks]
        if self.kind in ("generate", "score"):
            timed = [stratified_subset(examples, self.batch_size, round_number)]
        else:
            order = shuffled_batches(examples, self.batch_size, data.tasks_per_batch, seed=0)
            if self.tasks in (LONG, SHORT):
                order = [batch for batch in order if len({example.task for example in batch}) == 2]
            if self.kind == "sft":  # cheap enough to warm up on a real batch, which also grows the heap to its size
                return order[round_number * (self.batches_per_round + 1) :][: self.batches_per_round + 1]
            timed = order[round_number * self.batches_per_round :][: self.batches_per_round]
        brief = next(example for example in data.examples("train") if example.task == "8")
        warmup = [replace(brief, id=f"warm-up {i}", text=brief.text[:80]) for i in range(min(self.batch_size, 8))]
        return [warmup, *timed]


BY_TASK = {"options": {"steps_per_generation": 8}}
"""TRL pads a generation batch to its longest prompt, in every pass. This makes each of them one task."""

WORKLOADS = {
    "grpo-long": Workload("grpo", LONG, 4, 1, BY_TASK),
    "grpo-short": Workload("grpo", SHORT, 4, 1, {"micro_batch": 4}),
    "grpo-mix": Workload("grpo", LONG + SHORT, 4, 1, BY_TASK),
    "sft-long": Workload("sft", LONG, 8, 1),
    "sft-short": Workload("sft", SHORT, 8, 1, {"micro_batch": 2}),
    "sft-mix": Workload("sft", LONG + SHORT, 8, 2),
    "generate": Workload("generate", LONG + SHORT, 64, 1, {"micro_batch": "task"}),
    "score": Workload("score", LONG + SHORT, 256, 1, {"micro_batch": 16, "attention": "eager"}),
}
