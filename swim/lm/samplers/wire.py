"""Requests as vLLM takes them, in this process or over HTTP."""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from swim.core.prompter import TokenBias
from swim.lm.model import LanguageModel
from swim.lm.sequences import Request

BIAS_ARGUMENT = "swim_token_bias"
BIAS_ENTRY = np.dtype([("token", "<u4"), ("value", "<f4")])


def sampling_options(lm: LanguageModel, request: Request, temperature: float) -> dict[str, Any]:
    """A server fills in whatever is left unset from the checkpoint's preferences."""
    return {
        "temperature": temperature,
        "top_p": 1.0,
        "top_k": 0,
        "min_p": 0.0,
        "repetition_penalty": 1.0,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "min_tokens": request.min_tokens,
        "stop_token_ids": lm.chat.stop_ids,
        "logprobs": 0,
    }


def encode_bias(bias: TokenBias | None) -> dict[str, str] | None:
    """As one string: vLLM copies a request's arguments deeply, and would do so for each of thousands of numbers."""
    if bias is None:
        return None
    entries = np.rec.fromarrays([bias.tokens, bias.values], dtype=BIAS_ENTRY)
    return {BIAS_ARGUMENT: b64encode(entries.tobytes()).decode()}


def decode_bias(arguments: dict[str, Any] | None) -> TokenBias | None:
    """Raises a `ValueError` for a malformed one, which a server turns into a refusal of that request."""
    if not arguments or BIAS_ARGUMENT not in arguments:
        return None
    entries = np.frombuffer(b64decode(str(arguments[BIAS_ARGUMENT]), validate=True), BIAS_ENTRY)
    return TokenBias(entries["token"], entries["value"])
