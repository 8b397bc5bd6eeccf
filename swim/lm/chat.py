"""The one place where chats become tokens, for training and sampling alike."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from swim.core.errors import UserError
from swim.core.protocols import Message, Picture
from swim.lm.backbone import Backbone, explained_loading
from swim.lm.sequences import Tokens
from swim.lm.vision import FAMILIES, Vision

CUT = "\uffff"  # a noncharacter, which no real text holds
SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*\s*$")  # noqa: RUF001


class ChatRenderer:
    """Applies the model's chat template with thinking off. Control tokens inside users' text stay text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, eos_ids: Iterable[int] = ()) -> None:
        if not tokenizer.chat_template:
            raise UserError(f"{tokenizer.name_or_path} has no chat template. Name a chat (instruct) model.")
        self.tokenizer = tokenizer
        self.context_length: int = tokenizer.model_max_length
        self.vision: Vision | None = None
        added = tokenizer.get_added_vocab()
        controls = [token for token in added if len(token.strip()) > 1]
        inside = [f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in controls]
        self._control_start = re.compile("|".join(inside) or "(?!)")
        self._encode_prompt = lru_cache(maxsize=1024)(self._encode)

        reply = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": CUT}]
        closing = self._encode(self._template(reply, add_generation_prompt=False).partition(CUT)[2].strip())
        self.end_id: int = closing[0] if closing and closing[0] in added.values() else tokenizer.eos_token_id
        self.stop_ids: list[int] = sorted({self.end_id, tokenizer.eos_token_id, *eos_ids} - {None})

    @classmethod
    def load(cls, backbone: Backbone, eos_ids: Iterable[int] = ()) -> ChatRenderer:
        """All that is needed to measure prompts. It loads no weights."""
        config, name = backbone.config(), backbone.name
        with explained_loading(name):
            chat = cls(
                AutoTokenizer.from_pretrained(name, revision=backbone.revision, trust_remote_code=False), eos_ids
            )
            if family := FAMILIES.get(config.model_type):
                chat.vision = family(name, backbone.revision, config, chat.tokenizer)
        chat.context_length = getattr(config.get_text_config(), "max_position_embeddings", None) or chat.context_length
        return chat

    def prompt(self, messages: Sequence[Message], picture: Picture | None = None) -> Tokens:
        guarded: list[Any] = [{**message, "content": self._guard(message["content"])} for message in messages]
        if picture:
            if not self.vision:
                raise UserError(
                    f"{self.tokenizer.name_or_path} cannot see pictures. Name a SmolVLM or Qwen3-VL model, or set "
                    "the prompt's image_size to null."
                )
            first = next(message for message in guarded if message["role"] == "user")
            first["content"] = [{"type": "image"}, {"type": "text", "text": first["content"]}]
        try:
            text = self._template(guarded, add_generation_prompt=True)
        except TemplateError:  # some templates, such as Gemma 2's, have no system turn
            system, user, *rest = guarded
            opening = {**user, "content": f"{system['content']}\n\n{user['content']}"}
            text = self._template([opening, *rest], add_generation_prompt=True)
        tokens = self._encode_prompt(text)
        return self.vision.expand(tokens, picture) if picture and self.vision else tokens

    def completion(self, text: str) -> Tokens:
        """The text and the token that ends the model's turn."""
        return (*self._encode(self._guard(text)), self.end_id)

    def text(self, tokens: Tokens) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()

    @cached_property
    def sentence_end_ids(self) -> frozenset[int]:
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        return frozenset(token for token, piece in enumerate(pieces) if SENTENCE_END.search(piece))

    def _template(self, messages: Sequence[Message], add_generation_prompt: bool) -> str:
        return self.tokenizer.apply_chat_template(
            list(messages), tokenize=False, add_generation_prompt=add_generation_prompt, enable_thinking=False
        )

    def _guard(self, text: str) -> str:
        """Mark a cut inside each control token, whose halves are then encoded apart as ordinary text."""
        return self._control_start.sub(rf"\g<0>{CUT}", text)

    def _encode(self, text: str) -> Tokens:
        pieces = (self.tokenizer.encode(piece, add_special_tokens=False, verbose=False) for piece in text.split(CUT))
        return tuple(token for piece in pieces for token in piece)
