"""A student's turns as a chat completion, whole or in chunks."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from swim.core.episode import Episode, Turn
from swim.tutoring.server.request import ChatRequest

if TYPE_CHECKING:
    from swim.lm.chat import ChatRenderer
    from swim.lm.writer import Writer

WORD = re.compile(r"\s*\S+|\s+")


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str
    tokens: int

    @classmethod
    def limited(cls, turn: Turn, request: ChatRequest, chat: "ChatRenderer") -> Self:
        """Limits cut a turn that was drawn whole, so they change no word before the cut."""
        text, reason = turn.text, "content_filter" if turn.fault else "stop" if turn.finished else "length"
        most = request.max_completion_tokens or request.max_tokens
        tokens = chat.completion(text)[:-1]
        if most and len(tokens) > most:
            tokens, reason = tokens[:most], "length"
            text = chat.text(tokens).rstrip("\N{REPLACEMENT CHARACTER}")  # half of a character
        if stops := [text.index(stop) for stop in request.stop if stop and stop in text]:
            text, reason = text[: min(stops)], "stop"
            tokens = chat.completion(text)[:-1]
        return cls(text, reason, len(tokens))


@dataclass(frozen=True)
class Completion:
    request: ChatRequest
    replies: list[Reply]
    prompt_tokens: int

    @classmethod
    def of(cls, request: ChatRequest, episode: Episode, turns: Sequence[Turn], writer: "Writer") -> Self:
        replies = [Reply.limited(turn, request, writer.lm.chat) for turn in turns]
        return cls(request, replies, len(writer.prompt(episode)))

    def whole(self) -> dict[str, Any]:
        choices = [
            _choice(index, reply.finish_reason, message={"role": "assistant", "content": reply.text})
            for index, reply in enumerate(self.replies)
        ]
        return self._heading("chat.completion") | {"choices": choices, "usage": self._usage()}

    def events(self) -> Iterator[str]:
        """As server-sent events, a word in each."""
        heading = self._heading("chat.completion.chunk")
        chunks = [heading | {"choices": [choice]} for choice in self._deltas()]
        if self.request.stream_options.include_usage:
            chunks = [*(chunk | {"usage": None} for chunk in chunks), heading | {"choices": [], "usage": self._usage()}]
        return (f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])

    def _deltas(self) -> Iterator[dict[str, Any]]:
        for index, reply in enumerate(self.replies):
            yield _choice(index, None, delta={"role": "assistant", "content": ""})
            yield from (_choice(index, None, delta={"content": word}) for word in WORD.findall(reply.text))
            yield _choice(index, reply.finish_reason, delta={})

    def _heading(self, kind: str) -> dict[str, Any]:
        return {
            "id": f"chatcmpl-{uuid4().hex}",
            "object": kind,
            "created": int(time.time()),
            "model": self.request.model,
        }

    def _usage(self) -> dict[str, int]:
        read, written = self.prompt_tokens, sum(reply.tokens for reply in self.replies)
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _choice(index: int, finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": index, **content, "logprobs": None, "finish_reason": finish_reason}
