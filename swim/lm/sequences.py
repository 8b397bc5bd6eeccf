"""Token sequences, as samplers and the trainer exchange them."""

from dataclasses import dataclass

from swim.core.prompter import TokenBias

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class TokenSequence:
    """A prompt and the tokens to be given log-probabilities.

    The first `min_tokens` of them were drawn with the stop tokens forbidden, and all under any `bias`. They are scored
    the same way.
    """

    prompt: Tokens
    completion: Tokens
    min_tokens: int = 0
    bias: TokenBias | None = None


@dataclass(frozen=True)
class Request:
    """One text to sample. With `min_tokens`, it cannot stop sooner, and ends with the next sentence after that."""

    prompt: Tokens
    seed: int
    max_tokens: int
    min_tokens: int = 0
    bias: TokenBias | None = None


@dataclass(frozen=True)
class Completion:
    """Sampled tokens, any stop token included, with their log-probabilities under the distribution drawn from."""

    tokens: Tokens
    logprobs: tuple[float, ...]
    finished: bool
