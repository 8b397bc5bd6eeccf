"""Log-probabilities of completions and their gradients, with each shared prefix computed once.

Results are flat: the tokens of the first sequence's completion, then the second's, and so on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from swim.lm.blocks import KeyValues
from swim.lm.head import TokenLogprobs
from swim.lm.model import LanguageModel
from swim.lm.sequences import TokenSequence
from swim.lm.tree import Pass, PrefixTree, pack

WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""For models outside the tree. cuDNN's attention plans anew for every length, and each sequence has its own."""

LossOfTokens = Callable[[Tensor, Tensor], Tensor]
"""Given some tokens' log-probabilities and their places in the flat order, their part of the loss."""


@dataclass
class Watch:
    """Asks a pass for the mean final hidden state of some sequences' prompts, each from its start on. Both by row."""

    starts: dict[int, int] = field(default_factory=dict)
    means: dict[int, Tensor] = field(default_factory=dict)


@torch.no_grad()
def token_logprobs(
    lm: LanguageModel,
    sequences: Sequence[TokenSequence],
    token_budget: int,
    temperature: float = 1.0,
    watch: Watch | None = None,
) -> Tensor:
    result = torch.empty(sum(len(sequence.completion) for sequence in sequences), device=lm.device)
    with lm.own_precision(), sdpa_kernel(WITHOUT_CUDNN):
        for logprobs, places in _Batch(lm, sequences, temperature, watch).micro_batches(token_budget):
            result[places] = logprobs
    return result


def backpropagate(
    lm: LanguageModel,
    sequences: Sequence[TokenSequence],
    loss_of: LossOfTokens,
    token_budget: int,
    temperature: float = 1.0,
) -> Tensor:
    """Add to `.grad` the gradient of a loss that is a sum over tokens, and return their log-probabilities."""
    result = torch.empty(sum(len(sequence.completion) for sequence in sequences), device=lm.device)
    with lm.own_precision(), sdpa_kernel(WITHOUT_CUDNN):
        for logprobs, places in _Batch(lm, sequences, temperature).micro_batches(token_budget):
            loss_of(logprobs, places).backward()
            result[places] = logprobs.detach()
    return result


class _Batch:
    def __init__(
        self, lm: LanguageModel, sequences: Sequence[TokenSequence], temperature: float, watch: Watch | None = None
    ) -> None:
        self.lm = lm
        self.watch = watch or Watch()
        self.sequences = sequences
        self.decoding = lm.decoding(sequences, temperature)
        self.inputs = [sequence.prompt + sequence.completion[:-1] for sequence in sequences]
        self.offsets = list(accumulate((len(sequence.completion) for sequence in sequences), initial=0))

    def micro_batches(self, budget: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield log-probabilities and their places. With gradients on, the caller runs backward before the next."""
        if not self.lm.shares_prefixes:
            return map(self._plain, range(len(self.sequences)))
        needed_from = [self.watch.starts.get(row, len(s.prompt) - 1) for row, s in enumerate(self.sequences)]
        tree = PrefixTree(self.inputs, needed_from)
        return self._walk(tree.passes(budget), {})

    def _walk(self, passes: list[Pass], past: KeyValues) -> Iterator[tuple[Tensor, Tensor]]:
        for step in passes:
            if step.children:
                yield from self._stem(step, past)
            else:
                yield self._leaves(step, past)

    def _stem(self, step: Pass, past: KeyValues) -> Iterator[tuple[Tensor, Tensor]]:
        """Run a shared prefix forward once, let its branches gather gradient on it, then run it backward once."""
        kept = self.lm.blocks.key_values(pack([self.inputs[step.rows[0]][: step.stem]], step.depth), past)
        detached = {layer: (_as_leaf(keys), _as_leaf(values)) for layer, (keys, values) in kept.items()}
        yield from self._walk(step.children, detached)
        pairs = [pair for layer in kept for pair in zip(kept[layer], detached[layer], strict=True)]
        if reached := [(tensor, leaf.grad) for tensor, leaf in pairs if leaf.grad is not None]:
            torch.autograd.backward([tensor for tensor, _ in reached], [grad for _, grad in reached])

    def _leaves(self, step: Pass, past: KeyValues) -> tuple[Tensor, Tensor]:
        packing = pack([self.inputs[row] for row in step.rows], step.depth)
        paths = list(zip(step.rows, packing.paths, strict=True))
        labelled = [slot - step.depth for row, path in paths for slot in path[len(self.sequences[row].prompt) - 1 :]]
        hidden = self.lm.blocks.hidden_states(packing, past)
        for row, path in paths:
            if row in self.watch.starts:
                slots = self.lm.tensor(path[self._watched(row)]) - step.depth
                self.watch.means[row] = hidden[slots].float().mean(0)
        hidden = hidden.index_select(0, self.lm.tensor(labelled))
        targets, texts, steps, places = self._labels(step.rows)
        weight = self.lm.causal_lm.lm_head.weight
        return TokenLogprobs.apply(hidden, weight, targets, self.decoding, texts, steps), places

    def _plain(self, row: int) -> tuple[Tensor, Tensor]:
        targets, texts, steps, places = self._labels([row])
        tokens, watched = self.lm.tensor([self.inputs[row]]), row in self.watch.starts
        output = self.lm.causal_lm(tokens, use_cache=False, logits_to_keep=len(targets), output_hidden_states=watched)
        if watched:
            self.watch.means[row] = output.hidden_states[-1][0, self._watched(row)].float().mean(0)
        distribution = self.decoding.log_distribution(output.logits[0, -len(targets) :], texts, steps)
        return distribution.gather(1, targets[:, None])[:, 0], places

    def _watched(self, row: int) -> slice:
        return slice(self.watch.starts[row], len(self.sequences[row].prompt))

    def _labels(self, rows: list[int]) -> tuple[Tensor, ...]:
        """Each completion token of `rows`, its row, its place in the completion and its place in the flat order."""
        labels = [
            (token, row, i, self.offsets[row] + i)
            for row in rows
            for i, token in enumerate(self.sequences[row].completion)
        ]
        return self.lm.tensor(labels).unbind(1)


def _as_leaf(tensor: Tensor) -> Tensor:
    return tensor.detach().requires_grad_(tensor.requires_grad)
