"""The one place where chats become tokens, for training and sampling alike."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from swim.core.errors import UserError
from swim.core.prompter import Message, Picture
from swim.lm.architectures import shares_prefixes
from swim.lm.backbone import Backbone
from swim.lm.sequences import Tokens
from swim.lm.vision import FAMILIES, Vision
from swim.lm.weights import explained_loading

CUT = "\uffff"  # a noncharacter, which no real text holds
SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*\s*$")  # noqa: RUF001
CLOCK_CALL = re.compile(r"""strftime_now\(\s*(["'])(?P<format>[^"']*)\1\s*\)""")
TODAY = datetime(2024, 7, 26)
"""What a template is told when it asks, so that a prompt is the same on any day. Llama 3 defaults to this date."""

SYSTEM, USER, REPLY = ({"role": role, "content": f"{CUT}{role}{CUT}"} for role in ("system", "user", "assistant"))
"""Turns that can be found again in what a template makes of them."""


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

        self._source = CLOCK_CALL.sub(lambda call: f'"{TODAY:{call["format"]}}"', tokenizer.get_chat_template())
        if "strftime_now(" in self._source:
            raise UserError(f"The chat template of {tokenizer.name_or_path} gives another prompt on every day.")
        self._takes_parts = False
        self._takes_parts = not self._shows(USER)
        if not self._shows(USER, REPLY):
            raise UserError(f"The chat template of {tokenizer.name_or_path} cannot show a user's turn and its reply.")
        self._has_system = self._shows(SYSTEM, USER)
        whole = self._template([USER, REPLY | {"content": f" {REPLY['content']}\t"}], add_generation_prompt=False)
        before, _, after = whole.partition(REPLY["content"])
        self._trims = not after.startswith("\t")
        self._opening = _opening(self._template([USER]), before if self._trims else before.removesuffix(" "))

        closing = self._encode(after.strip())
        self.end_id: int = closing[0] if closing and closing[0] in added.values() else tokenizer.eos_token_id
        if self.end_id is None:
            raise UserError(f"{tokenizer.name_or_path} has no token that ends a turn, so it could not learn to stop.")
        self.stop_ids: list[int] = sorted({self.end_id, tokenizer.eos_token_id, *eos_ids} - {None})

    @classmethod
    def load(cls, backbone: Backbone) -> ChatRenderer:
        """All that is needed to measure prompts. It loads no weights."""
        config, name = backbone.config(), backbone.name
        with explained_loading(name):
            tokenizer = AutoTokenizer.from_pretrained(name, revision=backbone.revision, trust_remote_code=False)
            chat = cls(tokenizer, backbone.eos_ids())
            if (family := FAMILIES.get(config.model_type)) and shares_prefixes(config):
                chat.vision = family(name, backbone.revision, config, chat.tokenizer)
        chat.context_length = getattr(config.get_text_config(), "max_position_embeddings", None) or chat.context_length
        return chat

    def prompt(self, messages: Sequence[Message], picture: Picture | None = None) -> Tokens:
        guarded: list[Any] = [{**message, "content": self._guard(message["content"])} for message in messages]
        if not self._has_system and guarded[0]["role"] == "system":
            system, user, *rest = guarded
            guarded = [{**user, "content": f"{system['content']}\n\n{user['content']}"}, *rest]
        if picture:
            if not self.vision:
                raise UserError(
                    f"{self.tokenizer.name_or_path} cannot see pictures. Name a SmolVLM or Qwen3-VL model, or set "
                    "the prompt's image_size to null."
                )
            first = next(message for message in guarded if message["role"] == "user")
            first["content"] = [{"type": "image"}, {"type": "text", "text": first["content"]}]
        try:
            tokens = self._encode_prompt(self._template(guarded) + self._opening)
        except TemplateError as error:
            raise UserError(f"The chat template of {self.tokenizer.name_or_path} refuses a prompt: {error}") from error
        return self.vision.expand(tokens, picture) if picture and self.vision else tokens

    def completion(self, text: str) -> Tokens:
        """The text and the token that ends the model's turn."""
        return (*self._encode(self._guard(text.strip() if self._trims else text)), self.end_id)

    def text(self, tokens: Tokens) -> str:
        written = [token for token in tokens if token not in self.stop_ids]  # not all of which are marked as special
        return self.tokenizer.decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()

    @cached_property
    def sentence_end_ids(self) -> frozenset[int]:
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        return frozenset(token for token, piece in enumerate(pieces) if SENTENCE_END.search(piece))

    def _template(self, messages: Sequence[Any], add_generation_prompt: bool = True) -> str:
        if self._takes_parts:
            messages = [{**message, "content": _as_parts(message["content"])} for message in messages]
        return self.tokenizer.apply_chat_template(
            list(messages),
            chat_template=self._source,
            tokenize=False,
            add_generation_prompt=add_generation_prompt,
            enable_thinking=False,
        )

    def _shows(self, *messages: Message) -> bool:
        """A template may raise an error at what it does not expect, or leave it out without a word."""
        try:
            text = self._template(messages, add_generation_prompt=REPLY not in messages)
        except (TemplateError, TypeError):
            return False
        return all(message["content"] in text for message in messages)

    def _guard(self, text: str) -> str:
        """Mark a cut inside each control token, whose halves are then encoded apart as ordinary text."""
        return self._control_start.sub(rf"\g<0>{CUT}", text)

    def _encode(self, text: str) -> Tokens:
        pieces = (self.tokenizer.encode(piece, add_special_tokens=False, verbose=False) for piece in text.split(CUT))
        return tuple(token for piece in pieces for token in piece)


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _opening(asked: str, answered: str) -> str:
    """What must follow a template's prompt before the reply's own words. `answered` is a whole chat up to those."""
    if answered.startswith(asked) and (marks := answered.removeprefix(asked)).strip():
        return marks
    return "\n</think>\n\n" if asked.rstrip().endswith("<think>") else ""
