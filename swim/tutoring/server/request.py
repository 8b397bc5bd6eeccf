"""What a client may ask for, and the conversation that it stands for."""

from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator, model_validator

from swim.core.episode import Speaker, Turn, as_choices
from swim.core.errors import UserError
from swim.core.spelling import clean_text
from swim.tutoring.classroom import Conversation

MOST_REPLIES, MOST_CHOICES, MOST_STOPS, LONGEST_NAME = 128, 256, 16, 2000
COLDEST = 1e-5
"""Logits divided by less could overflow, so the likeliest reply is given."""
SPEAKERS: dict[str, Speaker] = {"user": "tutor", "assistant": "student"}
UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "top_p": (1,),
    "presence_penalty": (0,),
    "frequency_penalty": (0,),
    "logit_bias": ({},),
    "logprobs": (False,),
    "tool_choice": ("none", "auto"),
    "function_call": ("none", "auto"),
    "response_format": ({"type": "text"},),
    "modalities": (["text"],),
}
"""Fields that cannot be honoured, with the values that ask for nothing. Clients often send those unasked."""


class Fields(BaseModel):
    """Null is the default, and fields that are not declared are ignored."""

    @model_validator(mode="before")
    @classmethod
    def without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class TextPart(Fields):
    type: Literal["text"]
    text: Annotated[str, AfterValidator(clean_text)]


class Message(Fields):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[TextPart] = []

    @field_validator("content", mode="before")
    @classmethod
    def as_parts(cls, content: Any) -> Any:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content


class StreamOptions(Fields):
    include_usage: bool = False


def _split_choices(given: Any) -> Any:
    return as_choices(given) if isinstance(given, str) else given


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class ChatRequest(Fields):
    model: str = Field(max_length=LONGEST_NAME)
    messages: list[Message]
    choices: Annotated[list[Annotated[str, Field(pattern=r"\S")]], BeforeValidator(_split_choices)] = Field(
        [], max_length=MOST_CHOICES
    )
    seed: int | None = None
    temperature: float = Field(1.0, ge=0, le=2)
    n: int = Field(1, ge=1, le=MOST_REPLIES)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: Annotated[list[str], BeforeValidator(_listed)] = Field([], max_length=MOST_STOPS)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    @model_validator(mode="before")
    @classmethod
    def refuse_unsupported(cls, given: Any) -> Any:
        for name, harmless in UNSUPPORTED.items() if isinstance(given, dict) else ():
            if given.get(name) not in (None, *harmless):
                raise UserError(f"A simulated student does not support {name}. Leave it out.")
        return given

    @field_validator("temperature")
    @classmethod
    def greedy_if_cold(cls, temperature: float) -> float:
        return 0.0 if temperature < COLDEST else temperature

    def conversation(self) -> Conversation:
        """System messages are left out, since the student was trained under one of the subject's own."""
        spoken = (message for message in self.messages if message.role in SPEAKERS)
        turns = [
            Turn(SPEAKERS[role], "\n\n".join(part.text for message in run for part in message.content if part.text))
            for role, run in groupby(spoken, key=lambda message: message.role)
        ]
        if not turns or "student" in (turns[0].speaker, turns[-1].speaker):
            raise UserError("The first and last messages must be the tutor's, whose role is user.")
        return Conversation(self.model, turns[0].text, tuple(turns[1:]), tuple(dict.fromkeys(self.choices)))
