"""Pictures in prompts, for the vision-language models whose text side is Llama-shaped.

A picture stands in a prompt as `Patch` tokens. They are negative and differ from picture to picture, so a prefix tree
shares a picture among the sequences that have it, and never confuses two.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import AutoImageProcessor

from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.prompter import Picture
from swim.lm.sequences import Tokens

KEPT_PICTURES = 256
LONGEST_SIDE = 2048


class Patch(int):
    """The token of one square of a picture that is cut into `side` by `side`, in reading order."""

    picture: Picture
    index: int
    side: int


def patches(picture: Picture, side: int) -> Tokens:
    first = derive_seed(repr(picture)) >> 1
    tokens = tuple(Patch(-1 - first - index) for index in range(side * side))
    for index, token in enumerate(tokens):
        token.picture, token.index, token.side = picture, index, side
    return tokens


def find_picture(tokens: Sequence[int]) -> tuple[int, Patch] | None:
    """The place of the first patch, and that patch. A prompt has at most one picture."""
    return next(((place, token) for place, token in enumerate(tokens) if isinstance(token, Patch)), None)


class Vision(ABC):
    """How one family of models reads a picture. This part needs no weights."""

    has_grid_positions = False

    def __init__(self, name: str, revision: str | None, config: Any, tokenizer: Any) -> None:
        self.processor = AutoImageProcessor.from_pretrained(name, revision=revision, trust_remote_code=False)
        self.config = config
        self.tokenizer = tokenizer
        self.placeholder: int = config.image_token_id

    @property
    @abstractmethod
    def patch_pixels(self) -> int:
        """The side of the square that one token stands for."""

    @abstractmethod
    def options(self, size: int) -> dict[str, Any]:
        """What makes the model's processor keep a picture whole and at its size."""

    def vllm_takes(self, size: int) -> bool:
        return True

    def frame(self) -> tuple[Tokens, Tokens]:
        """What the processor puts before and after the patches, beyond what the chat template does."""
        return (), ()

    @abstractmethod
    def encode(self, model: Any, inputs: Any) -> list[Tensor]:
        """The patches' embeddings, and then what is added to them after each of the first layers."""

    def expand(self, tokens: Tokens, picture: Picture) -> Tokens:
        """Put the picture where the chat template left its placeholder."""
        side, rest = divmod(picture.size, self.patch_pixels)
        if rest or not 0 < picture.size <= LONGEST_SIDE:
            raise UserError(f"This model needs an image_size that is a multiple of {self.patch_pixels}, up to 2048.")
        place, (before, after) = tokens.index(self.placeholder), self.frame()
        return (*tokens[:place], *before, *patches(picture, side), *after, *tokens[place + 1 :])

    def collapse(self, tokens: Tokens) -> tuple[Tokens, Picture | None]:
        """The reverse of `expand`, for an engine that runs the processor itself."""
        if not (found := find_picture(tokens)):
            return tokens, None
        (place, patch), (before, after) = found, self.frame()
        rest = tokens[place + patch.side**2 + len(after) :]
        return (*tokens[: place - len(before)], self.placeholder, *rest), patch.picture


class SmolVLM(Vision):
    @property
    def patch_pixels(self) -> int:
        return self.config.vision_config.patch_size * self.config.scale_factor

    def options(self, size: int) -> dict[str, Any]:
        return {"do_image_splitting": False, "size": {"longest_edge": size}, "max_image_size": {"longest_edge": size}}

    def vllm_takes(self, size: int) -> bool:
        return size == self.config.vision_config.image_size

    def frame(self) -> tuple[Tokens, Tokens]:
        edge, whole = self.tokenizer.convert_tokens_to_ids(["<fake_token_around_image>", "<global-img>"])
        return (edge, whole), (edge,)

    def encode(self, model: Any, inputs: Any) -> list[Tensor]:
        return [model.get_image_features(inputs["pixel_values"]).pooler_output[0]]


class Qwen3VL(Vision):
    has_grid_positions = True

    @property
    def patch_pixels(self) -> int:
        return self.config.vision_config.patch_size * self.config.vision_config.spatial_merge_size

    def options(self, size: int) -> dict[str, Any]:
        return {"size": {"shortest_edge": size * size, "longest_edge": size * size}}  # both count pixels

    def encode(self, model: Any, inputs: Any) -> list[Tensor]:
        output = model.get_image_features(inputs["pixel_values"], inputs["image_grid_thw"])
        return [output.pooler_output[0], *(layer[0] for layer in output.deepstack_features)]


FAMILIES: dict[str, type[Vision]] = {"idefics3": SmolVLM, "qwen3_vl": Qwen3VL}


@dataclass
class Sight:
    """A model's frozen vision tower. A picture goes through it once, however many rollouts and passes use it."""

    vision: Vision
    model: Any
    features: Any = field(init=False)

    def __post_init__(self) -> None:
        self.features = lru_cache(KEPT_PICTURES)(self._encode)

    def of(self, tokens: Sequence[Patch]) -> Tensor:
        """(layers, patches, width): `Vision.encode` for each."""
        return torch.stack([self.features(t.picture)[:, t.index] for t in tokens], dim=1).to(self.model.device)

    def positions(self, tokens: Tokens) -> list[tuple[int, int, int]]:
        """Each token's rotary position in time, height and width. Text counts on from a picture's side."""
        text = [(place, place, place) for place in range(len(tokens))]
        if not (self.vision.has_grid_positions and (found := find_picture(tokens))):
            return text
        start, side = found[0], found[1].side
        grid = [(start, start + row, start + column) for row in range(side) for column in range(side)]
        return list(islice([*text[:start], *grid, *text[start + side :]], len(tokens)))

    @torch.inference_mode(False)  # the sampler's would bar the result from the trainer's passes
    def _encode(self, picture: Picture) -> Tensor:
        inputs = self.vision.processor([picture.draw()], return_tensors="pt", **self.vision.options(picture.size))
        with torch.no_grad():
            return torch.stack(self.vision.encode(self.model, inputs.to(self.model.device))).cpu()
