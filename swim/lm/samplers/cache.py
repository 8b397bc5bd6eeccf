"""Keys and values for decoding: each shared prefix once, and what follows it for each row.

Axes: R rows, K key-value heads, G query heads for each of those, S slots, D width.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from swim.lm.blocks import KeyValues
from swim.lm.model import LanguageModel
from swim.lm.sequences import Tokens
from swim.lm.tree import PrefixTree, pack

GROUP_COST = 256
"""Attending to one more shared prefix costs a step about as much as reading this many more slots."""

PREFILL_TOKENS = 2048


def prefix_groups(tree: PrefixTree, rows: list[int]) -> list[list[int]]:
    """Divide rows into groups with a prefix each, so that a step reads the fewest slots."""

    def cost(group: list[int]) -> int:
        return GROUP_COST + sum(tree.shareable[row] for row in group) - (len(group) - 1) * tree.stem(group)

    if len(rows) == 1:
        return [rows]
    apart = [group for subtree in tree.subtrees(rows) for group in prefix_groups(tree, subtree)]
    return apart if sum(map(cost, apart)) < cost(rows) else [rows]


def slot_bytes(lm: LanguageModel) -> int:
    """The keys and values of one token."""
    return sum(2 * layer.self_attn.k_proj.out_features for layer in lm.decoder.layers) * lm.dtype.itemsize


@dataclass
class SharedPrefix:
    rows: int
    """How many consecutive rows it serves."""
    layers: KeyValues


class DecodeCache:
    """Holds all but the last token of each prompt. `order` gives the prompt of each row."""

    def __init__(self, lm: LanguageModel, prompts: Sequence[Tokens]) -> None:
        contexts = [prompt[:-1] for prompt in prompts]
        tree = PrefixTree(contexts, [len(context) for context in contexts])
        groups = prefix_groups(tree, tree.rows)
        self.order = tree.rows
        self.filled = max(len(contexts[row]) - tree.stem(group) for group in groups for row in group)
        config = lm.config
        width = lm.decoder.layers[0].self_attn.head_dim
        shape = (len(prompts), config.num_key_value_heads, self.filled, width)
        self.own = [torch.zeros(2, *shape, dtype=lm.dtype, device=lm.device) for _ in range(config.num_hidden_layers)]
        self.mask = torch.full((len(prompts), 1, 1, self.filled), -torch.inf, dtype=lm.dtype, device=lm.device)
        self.slot = lm.tensor([self.filled])
        self.prefixes = [self._prefill(lm, tree, group) for group in groups]

    def _prefill(self, lm: LanguageModel, tree: PrefixTree, group: list[int]) -> SharedPrefix:
        stem = tree.stem(group)
        shared = lm.blocks.key_values(pack([tree.sequences[group[0]][:stem]]), {}) if stem else {}
        rows_at_once = max(1, PREFILL_TOKENS // max(1, self.filled))
        for start in range(0, len(group), rows_at_once):
            rows = group[start : start + rows_at_once]
            packing = pack([tree.sequences[row] for row in rows], stem)
            if not packing.tokens:
                continue
            kept = lm.blocks.key_values(packing, shared)
            slots = lm.tensor([path[stem:] + [-1] * (stem + self.filled - len(path)) for path in packing.paths])
            first = self.order.index(rows[0])
            self.mask[first : first + len(rows), 0, 0].masked_fill_(slots >= 0, 0)
            for layer, pair in kept.items():
                self.own[layer][:, first : first + len(rows)] = torch.stack(pair)[:, :, slots].transpose(1, 2)
        empty = self.own[0][0, 0, :, :0]
        layers = {i: (k.contiguous(), v.contiguous()) for i, (k, v) in shared.items()}
        return SharedPrefix(len(group), layers or dict.fromkeys(range(len(self.own)), (empty, empty)))

    def prepare(self, keep: list[bool], steps: int) -> None:
        """Drop the rows that have ended and make room for `steps` more tokens, during which no shape changes."""
        rows = torch.tensor(keep, device=self.mask.device).nonzero()[:, 0]
        for layer, own in enumerate(self.own):
            self.own[layer] = F.pad(own if all(keep) else own.index_select(1, rows), (0, 0, 0, steps))
        self.mask = F.pad(self.mask[rows], (0, steps), value=-torch.inf)
        start = 0
        for prefix in self.prefixes:
            start, prefix.rows = start + prefix.rows, sum(keep[start : start + prefix.rows])
        self.prefixes = [prefix for prefix in self.prefixes if prefix.rows]

    def begin_step(self) -> None:
        self.mask.index_fill_(3, self.slot, 0)

    def end_step(self) -> None:
        self.slot += 1

    def attend(self, layer: int, query: Tensor, key_value: Tensor) -> Tensor:
        """Store this step's keys and values (2, R, K, D) and attend with its scaled queries (R, K, G, D)."""
        keys, values = self.own[layer].index_copy_(3, self.slot, key_value[:, :, :, None])
        rows, heads, group, width = query.shape
        sizes = [prefix.rows * group for prefix in self.prefixes]
        own_scores = torch.bmm(query.view(-1, group, width), keys.flatten(0, 1).mT).view(rows, heads, group, -1)
        # With rows folded into the queries, each prefix is read once for all of its rows.
        queries, scores = (
            part.transpose(0, 1).reshape(heads, rows * group, -1).split_with_sizes(sizes, 1)
            for part in (query, own_scores.add_(self.mask))
        )
        from_prefix, own_weights = [], []
        for prefix, prefix_query, own in zip(self.prefixes, queries, scores, strict=True):
            prefix_keys, prefix_values = prefix.layers[layer]
            weights = torch.cat([torch.bmm(prefix_query, prefix_keys.mT), own], dim=2).softmax(-1)
            on_prefix, on_own = weights.split_with_sizes([prefix_keys.shape[1], keys.shape[2]], 2)
            from_prefix.append(torch.bmm(on_prefix, prefix_values))
            own_weights.append(on_own)

        def by_row(parts: list[Tensor]) -> Tensor:
            return torch.cat(parts, dim=1).view(heads, rows, group, -1).transpose(0, 1)

        from_own = torch.bmm(by_row(own_weights).flatten(0, 1), values.flatten(0, 1))
        return from_own.view(query.shape).add_(by_row(from_prefix))
