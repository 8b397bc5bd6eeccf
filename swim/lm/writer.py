"""From examples to tokens, and from target profiles to sampled text."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.prompter import Prompter
from swim.core.records import Output
from swim.core.rubric import Rubric
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.sequences import Request, Tokens, TokenSequence

HALF_A_SENTENCE = 9
"""A text may end this many tokens short of its planned length, since it then runs on to the end of a sentence."""

LONGEST_SENTENCE = 64


@dataclass(frozen=True)
class Rollout:
    output: Output
    sequence: TokenSequence
    logprobs: tuple[float, ...]


@dataclass
class Writer:
    """A language model with a domain's prompts."""

    lm: LanguageModel
    prompter: Prompter
    rubric: Rubric
    sampler: Sampler
    max_new_tokens: int

    def prompt(self, target: Episode) -> Tokens:
        return self.lm.chat.prompt(self.prompter.messages(target, self.rubric), self.prompter.picture(target))

    def sequence(self, example: Episode) -> TokenSequence:
        return TokenSequence(self.prompt(example), self.lm.chat.completion(self.prompter.reply(example)))

    def write(
        self, targets: Sequence[Episode], seeds: Sequence[int], samples: int = 1, temperature: float = 1.0
    ) -> list[Rollout]:
        """`samples` rollouts in a row for each target and its seed. They share any planned length and bias."""
        pairs = zip(targets, seeds, strict=True)
        requests = [request for target, seed in pairs for request in self._requests(target, seed, samples)]
        completions = self.sampler.sample(self.lm, requests, temperature)
        return [
            Rollout(
                Output(targets[i // samples], self.lm.chat.text(completion.tokens), completion.finished),
                TokenSequence(request.prompt, completion.tokens, request.min_tokens, request.bias),
                completion.logprobs,
            )
            for i, (request, completion) in enumerate(zip(requests, completions, strict=True))
        ]

    def _requests(self, target: Episode, seed: int, samples: int) -> list[Request]:
        prompt = self.prompt(target)
        longest = self.prompter.longest_reply(target) or self.max_new_tokens
        most, least = min(self.max_new_tokens, longest, self.lm.chat.context_length - len(prompt)), 0
        if most < 1:
            raise UserError(
                f"The prompt for {target.id} (task {target.task}) has {len(prompt)} tokens, and "
                f"{self.lm.backbone.name} reads {self.lm.chat.context_length}. Shorten the task text."
            )
        if planned := self.prompter.planned_length(target, self.rubric, Random(seed)):
            most = min(most, planned + LONGEST_SENTENCE)
            least = min(most, max(planned - HALF_A_SENTENCE, planned // 2, 1))
        bias = self.prompter.token_bias(target, self.rubric)
        return [Request(prompt, derive_seed(seed, sample), most, least, bias) for sample in range(samples)]
