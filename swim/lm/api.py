"""A chat model behind any OpenAI-compatible endpoint."""

import os
import re
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tqdm import tqdm

from swim.core.cache import Cache
from swim.core.errors import UserError, name_some
from swim.core.hashing import digest
from swim.core.paths import Location
from swim.core.prompter import Message
from swim.core.runs import read_json
from swim.lm.replies import FAILED, Reply, read_reply

KEY_VARIABLE = "SWIM_API_KEY"
"""Not the client's OPENAI_API_KEY, which would then go to whichever host a recipe names."""

CACHE = Path("runs/api-cache")
MOST_FAILURES_IN_A_ROW = 10
HIGHEST_TEMPERATURES = {"api.anthropic.com": 1.0}
"""These endpoints lower a higher one without saying so."""
REMEDIES = {
    401: "Set {} to your key for this endpoint.",
    403: "Check that the key in {} may use this model.",
    404: "Check the model's name, and base_url, which usually ends in /v1.",
}


def checked_url(base_url: str) -> str:
    url = urlsplit(base_url)
    if "@" in base_url or url.query:
        raise UserError(f"The API's base_url is saved with the run, so it must hold no key. Set {KEY_VARIABLE}.")
    if url.scheme not in ("http", "https") or not url.hostname:
        raise UserError("The API's base_url must be a whole address, such as http://localhost:8000/v1.")
    return base_url.rstrip("/")


@dataclass
class ChatAPI:
    """A model at an OpenAI-compatible endpoint. Prompts are sent there, with any student text that they hold.

    The key, if the endpoint needs one, is read from the environment variable SWIM_API_KEY.

    Args:
        base_url: The endpoint, such as http://localhost:8000/v1.
        model: The model's name there.
        concurrency: Requests in flight at once.
        retries: Further tries, with growing pauses, after a rate limit, a server error or a lost connection.
        timeout: Seconds to wait for one reply.
        cache: The folder that keeps replies, so that none is paid for twice. By default, runs/api-cache.
        extra: More fields for each request, such as {reasoning_effort: low}.
        omit: Fields that the endpoint rejects, such as [temperature, seed].
        key_name: Read the key from SWIM_API_KEY_<key_name>, so that each endpoint can have its own.
    """

    base_url: str
    model: str
    concurrency: int = 8
    retries: int = 4
    timeout: float = 300.0
    cache: Location | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    omit: list[str] = field(default_factory=list)
    key_name: str | None = None

    def __post_init__(self) -> None:
        self.retried: list[str] = []
        """An entry for each request that was sent again."""
        self.base_url = checked_url(self.base_url)
        if not self.model:
            raise UserError("Name the API's model.")
        if self.concurrency < 1 or self.retries < 0 or self.timeout <= 0:
            raise UserError("The API needs a concurrency of at least 1, retries of 0 or more and a timeout above 0.")
        if not find_spec("openai"):
            raise UserError("A model behind an API needs the openai client. In swim's folder: pip install '.[api]'")

    @property
    def key_variable(self) -> str:
        """It always begins alike, so that a recipe cannot have another program's secret sent."""
        return f"{KEY_VARIABLE}_{self.key_name}" if self.key_name else KEY_VARIABLE

    @property
    def kept(self) -> Cache:
        return Cache(Path(self.cache or CACHE) / "replies.sqlite")

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise UserError(f"{self.key_variable} holds spaces or other characters that no key has. Set it again.")
        return key

    def check_temperature(self, temperature: float) -> None:
        highest = HIGHEST_TEMPERATURES.get(str(urlsplit(self.base_url).hostname))
        if highest and self.extra.get("temperature", temperature) > highest:
            raise UserError(f"{self.base_url} samples at temperatures up to {highest:g}. Ask for no more.")

    def ask(
        self,
        chats: Sequence[Sequence[Message]],
        seeds: Sequence[int] | None = None,
        max_tokens: int = 1024,
        temperature: float | Sequence[float] = 1.0,
    ) -> list[Reply]:
        """One reply for each chat, in order, at one temperature or one for each. Equal requests are sent once.

        A failed request is sent again by the next call. Failures that no retry would mend raise a `UserError`.
        """
        seeds = [0] * len(chats) if seeds is None else seeds
        temperatures = temperature if isinstance(temperature, Sequence) else [temperature] * len(chats)
        self.check_temperature(max(temperatures, default=0))
        bodies = [
            {"messages": list(chat), "seed": seed % 2**31, "max_completion_tokens": max_tokens}
            | {"temperature": float(heat), **self.extra}
            for chat, seed, heat in zip(chats, seeds, temperatures, strict=True)
        ]
        keys = [digest(self.base_url, self.model, body, self.omit) for body in bodies]
        wanted = dict(zip(keys, bodies, strict=True))
        # Format 1 kept each reply in a file of its own, and those have been paid for.
        older = {key: read_json(file) for key in wanted if (file := self.kept.file.with_name(f"{key}.json")).exists()}
        replies = {key: read_reply(choice) for key, choice in (older | self.kept.get(wanted)).items()}
        missing = {key: body for key, body in wanted.items() if key not in replies}
        _say(f"{len(missing)} requests to {self.model} at {self.base_url}; {len(replies)} more are cached.")

        in_a_row = 0
        with closing(self._send_all(missing)) as arrivals:
            for key, reply in arrivals:
                replies[key] = reply
                in_a_row = in_a_row + 1 if reply.problem == FAILED else 0
                if in_a_row == min(MOST_FAILURES_IN_A_ROW, len(wanted)):
                    raise UserError(
                        f"{in_a_row} requests in a row to {self.base_url} failed, the last with: {reply.detail}\n"
                        "Check the endpoint and run the command again. Replies so far are cached."
                    )
        if problems := Counter(f"{r.problem} ({r.detail})" for r in replies.values() if r.problem):
            _say(f"Left out: {name_some((f'{count} {what}' for what, count in problems.most_common()), 3)}")
        return [replies[key] for key in keys]

    def _send_all(self, bodies: dict[str, dict[str, Any]]) -> Generator[tuple[str, Reply], None, None]:
        if not bodies:
            return
        import openai

        client = openai.OpenAI(
            base_url=self.base_url,
            api_key=self.key() or "none",
            max_retries=self.retries,
            timeout=self.timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,  # prompts go only where the user said
                event_hooks={"request": [self._note_retry]},
            ),
        )
        with client, ThreadPoolExecutor(self.concurrency) as pool:
            try:
                sent = {pool.submit(self._send, client, key, body): key for key, body in bodies.items()}
                for future in tqdm(as_completed(sent), "Asking", len(sent), leave=False, unit="reply", disable=None):
                    yield sent[future], future.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _note_retry(self, request: Any) -> None:
        if (earlier_tries := request.headers.get("x-stainless-retry-count", "0")) != "0":
            self.retried.append(earlier_tries)  # unlike adding to a number, this is safe among threads

    def _send(self, client: Any, key: str, body: dict[str, Any]) -> Reply:
        import openai

        fields = {name: value for name, value in body.items() if name not in self.omit}
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.model, messages=body["messages"], extra_body=fields
            )
            return self._keep(key, response.http_response.json()["choices"][0])
        except openai.APIError as error:
            detail = _without_key(str(error), self.key())
            if remedy := REMEDIES.get(getattr(error, "status_code", 0)):
                raise UserError(f"{self.base_url} answered: {detail}\n{remedy.format(self.key_variable)}") from None
            if error.code in ("content_filter", "content_policy_violation"):
                return self._keep(key, {"message": {}, "finish_reason": "content_filter"})
            return Reply(problem=FAILED, detail=detail)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply(problem=FAILED, detail="the answer is not a chat completion")

    def _keep(self, key: str, choice: dict[str, Any]) -> Reply:
        reply = read_reply(choice)  # first, so that what cannot be read is not kept
        self.kept.put({key: choice})
        return reply


def _without_key(message: str, key: str) -> str:
    """Some servers quote the key that they reject."""
    return (message.replace(key, "***") if key else message)[:300]


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
