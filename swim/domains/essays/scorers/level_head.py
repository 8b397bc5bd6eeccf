"""The encoder scorer's output layer: an ordinal classifier.

Axes: R rows, K tasks, T the rubric's traits, L levels, M the encoder's width.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from swim.core.episode import Episode
from swim.core.rubric import Rubric

BELL_WIDTH = 0.6
"""As a share of the scores' standard deviation: what is left of it when a scorer correlates with the raters at 0.8."""

LEAST_SPREAD = 0.5


class LevelHead(nn.Module):
    """Places a bell over each trait's levels. Free logits would have to learn the order of the levels first."""

    centres: Tensor
    spreads: Tensor
    counts: Tensor

    def __init__(self, rubric: Rubric, width: int) -> None:
        super().__init__()
        self.rubric, self.tasks = rubric, list(rubric.tasks)
        scales = [[task.traits.get(trait) for trait in rubric.traits] for task in rubric.tasks.values()]
        counts = torch.tensor([[len(scale.values) if scale else 1 for scale in row] for row in scales])
        self.by_trait = nn.Parameter(torch.zeros(len(rubric.traits), width))
        self.by_task = nn.Parameter(torch.zeros(len(rubric.tasks), width))
        self.register_buffer("counts", counts, persistent=False)
        self.register_buffer("centres", (counts - 1) / 2)
        self.register_buffer("spreads", (counts / 4).clamp(min=LEAST_SPREAD))

    def levels(self, examples: Sequence[Episode]) -> Tensor:
        """(R, T), with -1 where there is no score."""

        def level(example: Episode, trait: str) -> int:
            scales = self.rubric.tasks[example.task].traits
            return scales[trait].level(example.scores[trait]) if trait in example.scores else -1

        return self.counts.new_tensor([[level(example, trait) for trait in self.rubric.traits] for example in examples])

    def centre_on(self, train: dict[str, list[Episode]]) -> None:
        """Start from each task's mean scores, and move in units of their spread."""
        for task, examples in train.items():
            for trait, levels in enumerate(self.levels(examples).T):
                if len(known := levels[levels >= 0].float()):
                    self.centres[self.tasks.index(task), trait] = known.mean()
                    self.spreads[self.tasks.index(task), trait] = known.std(correction=0).clamp(min=LEAST_SPREAD)

    def forward(self, summaries: Tensor, tasks: list[str]) -> Tensor:
        """(R, M) to (R, T, L) logits, which are minus infinity past the end of a scale."""
        task = self.counts.new_tensor([self.tasks.index(name) for name in tasks])
        standing = (summaries[:, None] * (self.by_trait + self.by_task[task, None])).sum(-1)
        peaks = self.centres[task] + self.spreads[task] * standing
        levels = torch.arange(int(self.counts.max()), device=peaks.device)
        distances = (levels - peaks[..., None]) / (BELL_WIDTH * self.spreads[task, :, None])
        return (-distances.square() / 2).masked_fill(levels >= self.counts[task, :, None], -torch.inf)
