"""The blocks of a Llama-shaped model, run over a packed prefix tree on transformers' own modules and weights."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from swim.lm.attention import Attention, tree_attention
from swim.lm.layers import project, rms_norm, rotate, rotations
from swim.lm.tree import Packing
from swim.lm.vision import Patch, Sight

KeyValues = dict[int, tuple[Tensor, Tensor]]
"""Layer number to keys and values, each (heads, slots, width)."""


@dataclass(frozen=True)
class TreePass:
    """One forward pass. It is an argument of each block, so that a checkpointed block is recomputed with the same."""

    adapter: str
    attend: Attention
    cos: Tensor
    sin: Tensor
    past: KeyValues
    patches: tuple[Tensor, Tensor] | None = None
    """The places of a picture's tokens, and what is added to them after each of the first layers."""

    def heads(self, layer: Any, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The queries of this pass's tokens, and the keys and values of all slots."""
        attention = layer.self_attn
        projections = (attention.q_proj, attention.k_proj, attention.v_proj)
        flat = project(rms_norm(x, layer.input_layernorm), self.adapter, *projections)
        query, key, value = (part.view(len(x), -1, attention.head_dim) for part in flat)
        if hasattr(attention, "q_norm"):
            query, key = rms_norm(query, attention.q_norm), rms_norm(key, attention.k_norm)
        query, key = rotate(query, self.cos, self.sin), rotate(key, self.cos, self.sin)
        query, key, value = query.transpose(0, 1), key.transpose(0, 1), value.transpose(0, 1)
        if self.past:
            past_keys, past_values = self.past[attention.layer_idx]
            key, value = torch.cat([past_keys, key], dim=1), torch.cat([past_values, value], dim=1)
        return query, key, value

    def block(self, layer: Any, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        query, key, value = self.heads(layer, x)
        attended = self.attend(query, key, value, layer.self_attn.scaling)
        x = x + project(attended.flatten(1), self.adapter, layer.self_attn.o_proj)[0]
        mlp = layer.mlp
        gate, up = project(rms_norm(x, layer.post_attention_layernorm), self.adapter, mlp.gate_proj, mlp.up_proj)
        x = x + project(mlp.act_fn(gate) * up, self.adapter, mlp.down_proj)[0]
        if self.patches and (number := layer.self_attn.layer_idx) < len(self.patches[1]):
            x = x.index_add(0, self.patches[0], self.patches[1][number])
        return x, key, value


@dataclass
class Blocks:
    """`model` is a transformers decoder without its output layer."""

    model: Any
    adapter: str
    checkpointing: bool
    sight: Sight | None

    def hidden_states(self, packing: Packing, past: KeyValues) -> Tensor:
        """The final hidden state of each packed token."""
        x, tree = self._embed(packing, past)
        for layer in self.model.layers:
            x = self._run(tree, layer, x)[0]
        return rms_norm(x, self.model.norm)

    def key_values(self, packing: Packing, past: KeyValues) -> KeyValues:
        """What later passes need of this one: `past` extended by its tokens."""
        x, tree = self._embed(packing, past)
        *earlier, last = self.model.layers
        kept = []
        for layer in earlier:
            x, key, value = self._run(tree, layer, x)
            kept.append((key, value))
        return dict(enumerate([*kept, tree.heads(last, x)[1:]]))

    def _embed(self, packing: Packing, past: KeyValues) -> tuple[Tensor, TreePass]:
        tokens, positions = torch.tensor([packing.tokens, packing.positions], device=self.model.device)
        x, patches = self.model.embed_tokens(tokens.clamp(min=0)), None
        if self.sight and (shown := [token for token in packing.tokens if isinstance(token, Patch)]):
            places, features = (tokens < 0).nonzero()[:, 0], self.sight.of(shown).to(x.dtype)
            x, patches = x.index_copy(0, places, features[0]), (places, features[1:])
        if self.sight and self.sight.vision.has_grid_positions:
            by_slot: dict[int, tuple[int, int, int]] = {}
            for sequence, path in zip(packing.sequences, packing.paths, strict=True):
                by_slot.update(zip(path, self.sight.positions(sequence), strict=True))
            positions = positions.new_tensor([by_slot[packing.depth + i] for i in range(len(x))]).T
        attend = tree_attention(packing.branches, x, self.model.layers[0].self_attn.head_dim)
        return x, TreePass(self.adapter, attend, *rotations(self.model, x, positions), past, patches)

    def _run(self, tree: TreePass, layer: Any, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.checkpointing and torch.is_grad_enabled():
            return checkpoint(tree.block, layer, x, use_reentrant=False)
        return tree.block(layer, x)
