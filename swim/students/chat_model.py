"""A model that helps to build the data, by writing guidance or checking keys."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from swim.core.cache import Cache
from swim.core.errors import UserError
from swim.core.hardware import default_device, fastest_dtype
from swim.core.hashing import derive_seed
from swim.core.prompter import Message
from swim.lm.api import ChatAPI
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.sequences import Request

CACHE = Cache(Path("runs/written-cache/replies.sqlite"))


@dataclass
class ChatModel:
    """Decodes greedily and keeps its replies on disk, so that every stage reads the same data.

    Args:
        backbone: A local model.
        sampler: Draws from the local model.
        api: A model at an endpoint, which is then sent problems and students' answers, but no names.
        max_new_tokens: The longest reply. One that is cut off is not used.
    """

    backbone: Backbone | None = None
    sampler: Sampler | None = None
    api: ChatAPI | None = None
    max_new_tokens: int = 400

    def __post_init__(self) -> None:
        if bool(self.backbone) == bool(self.api):
            raise UserError("A model that writes guidance or checks keys needs either a backbone or an api.")

    def ask(self, prompts: Sequence[str]) -> list[str]:
        """A reply to each prompt, or "" where the model refused or did not finish."""
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        if not chats:
            return []
        if self.api is None:
            return CACHE.through((asdict(self.pinned), self.max_new_tokens), chats, self._ask_locally)
        replies = self.api.ask(chats, max_tokens=self.max_new_tokens, temperature=0)
        if failed := [reply for reply in replies if reply.problem == "failed"]:
            # Going on without them would give the next stage, which asks again, other data.
            raise UserError(f"{len(failed)} requests failed ({failed[0].detail}). Run the command again to retry them.")
        return [reply.text if reply.finished else "" for reply in replies]

    @cached_property
    def pinned(self) -> Backbone:
        assert self.backbone
        return self.backbone.pinned()

    def _ask_locally(self, chats: list[list[Message]]) -> list[str]:
        lm = LanguageModel(self.pinned, default_device(), fastest_dtype(default_device())).frozen()
        requests = [Request(lm.chat.prompt(chat), derive_seed(chat), self.max_new_tokens) for chat in chats]
        replies = (self.sampler or BuiltinSampler()).sample(lm, requests, 0)
        return [lm.chat.text(reply.tokens) if reply.finished else "" for reply in replies]
