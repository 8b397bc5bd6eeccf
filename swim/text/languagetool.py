"""LanguageTool, the checker of both papers, on a server that the user runs."""

from bisect import bisect_left
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate
from typing import Any

import requests

from swim.core.errors import UserError
from swim.core.http import direct_request
from swim.text.checker import Checker, ErrorRates, Flag

CATEGORY_OF_ID = {"GRAMMAR": "grammar", "CONFUSED_WORDS": "grammar", "TYPOS": "spelling", "CASING": "casing"}
HOW_TO_START = "java -cp languagetool-server.jar org.languagetool.server.HTTPServer --port 8081"


class LanguageTool(Checker):
    """Sends each text to a LanguageTool server.

    Args:
        url: Your own server. Every text that is checked goes to it.
        language: A LanguageTool code. English needs its variant, as in en-US, for spelling to be checked.
        concurrency: Requests under way at once.
        timeout: Seconds to wait for one reply.
    """

    def __init__(
        self, url: str = "http://localhost:8081", language: str = "en-US", concurrency: int = 4, timeout: float = 120
    ) -> None:
        if concurrency < 1:
            raise UserError(f"LanguageTool's concurrency must be at least 1, not {concurrency}.")
        self.url = url.rstrip("/").removesuffix("/check").removesuffix("/v2")
        self.language = language
        self.concurrency = concurrency
        self.timeout = timeout
        if language.lower() in ("en", "de"):
            raise UserError(f"LanguageTool checks no spelling in {language!r}. Name a variant, such as en-US or de-DE.")

    @cached_property
    def name(self) -> str:
        version, _ = self._check("Hello.")
        return f"LanguageTool {version} ({self.language})"

    def find(self, text: str) -> list[Flag]:
        _, flags = self._check(text)
        return flags

    def rates_of(self, texts: Iterable[str]) -> list[ErrorRates]:
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(self.rates, texts))

    def _check(self, text: str) -> tuple[str, list[Flag]]:
        response = self._post(text)
        try:
            reply = response.json()
            if reply.get("warnings", {}).get("incompleteResults"):
                raise UserError(
                    f"LanguageTool at {self.url} checked only part of a text, which would understate its errors. "
                    "Raise maxCheckTimeMillis and maxErrorsPerWordRate in the server's configuration."
                )
            return reply["software"]["version"], _flags(text, reply["matches"])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{self.url} did not answer as LanguageTool does. Check the checker's url.") from error

    def _post(self, text: str) -> requests.Response:
        try:
            fields = {"text": text, "language": self.language}
            response = direct_request("POST", f"{self.url}/v2/check", data=fields, timeout=self.timeout)
        except requests.RequestException as error:
            raise UserError(
                f"No answer from LanguageTool at {self.url} ({type(error).__name__}). Start it with `{HOW_TO_START}`, "
                "correct the checker's url, or use swim.OfflineChecker."
            ) from error
        if response.status_code != 200:
            said = " ".join(response.text.split())[:300]
            raise UserError(f"LanguageTool at {self.url} refused a text with status {response.status_code}: {said}")
        return response


def _flags(text: str, matches: list[dict[str, Any]]) -> list[Flag]:
    # LanguageTool counts UTF-16 units, of which an emoji takes two.
    offsets = list(accumulate((1 + (character > "\uffff") for character in text), initial=0))
    return [
        Flag(
            bisect_left(offsets, match["offset"]),
            bisect_left(offsets, match["offset"] + match["length"]),
            CATEGORY_OF_ID.get(match["rule"]["category"]["id"]),
            match["rule"].get("issueType", "uncategorized"),
        )
        for match in matches
    ]
