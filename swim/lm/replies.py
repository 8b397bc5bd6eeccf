"""What an API's answer amounts to: a text, or the reason that there is none."""

import re
from dataclasses import dataclass
from typing import Any

FAILED, REFUSED = "failed", "refused"

REASONING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
# Narrow, since a simulated student may well write "I can't do this" or "I can't help but smile".
DECLINING = re.compile(
    r"((i'm sorry|i am sorry|sorry|i apologi[sz]e|unfortunately)[,.]? (but )?)?"
    r"i( can't| cannot| won't| will not|('m| am) (unable|not able) to) "
    r"((help|assist)( you)? with (that|this)|(fulfill?|comply with|complete) (that|this|your) request"
    r"|(impersonate|pretend to be|role-?play))\b"
)


@dataclass(frozen=True)
class Reply:
    """A text, not `finished` if the token limit cut it off; or, with no text, a `problem` and its `detail`.

    `declined` holds the words of a model that would not do as asked. They are no essay, but a tutor may well say them.
    """

    text: str = ""
    finished: bool = True
    problem: str | None = None
    detail: str = ""
    declined: str = ""


def read_reply(choice: dict[str, Any]) -> Reply:
    """Read one choice of a chat completion."""
    message, ending = choice["message"], choice.get("finish_reason")
    text = REASONING.sub("", message.get("content") or "").strip()
    if ending in ("content_filter", "refusal"):
        return Reply(problem=REFUSED, detail="stopped by a content filter")
    if message.get("refusal") or DECLINING.match(text.casefold().replace("\u2019", "'")):
        return Reply(problem=REFUSED, detail="the model declined", declined=message.get("refusal") or text)
    if not text:
        cause = "the token limit came before any text" if ending == "length" else "an empty reply"
        return Reply(problem=REFUSED, detail=cause)
    return Reply(text, finished=ending != "length")
