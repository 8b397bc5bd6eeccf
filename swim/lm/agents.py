"""Agents that are language models: one in memory, one behind an API, and one that a run has trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from swim.core.agent import Agent, turn_seed
from swim.core.episode import Episode, Speaker, Turn
from swim.core.errors import UserError
from swim.core.hardware import default_device
from swim.core.prompter import Prompter
from swim.core.rubric import Rubric
from swim.core.runs import Manifest
from swim.core.stored import generator_dir, stored_prompter
from swim.lm.answers import answer
from swim.lm.api import ChatAPI
from swim.lm.blend import Blend
from swim.lm.choices import with_choices
from swim.lm.replies import Reply
from swim.lm.samplers.auto import AutoSampler
from swim.lm.stored import frozen_generator
from swim.lm.writer import Writer

TOKEN_BUDGET = 2048


class ModelAgent(Agent):
    """A model in memory. It is held to an episode's choices where there are any."""

    speaker: Speaker = "student"
    temperature = 1.0
    blend: Blend | None = None

    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        return self.draw(episodes, list(map(turn_seed, episodes)), self.temperature)

    def draw(self, episodes: Sequence[Episode], seeds: Sequence[int], temperature: float) -> list[Turn]:
        if temperature < 0:
            raise UserError("The temperature must be 0 or more.")
        open_ended = [replace(episode, text="") for episode in episodes]
        outputs = answer(
            self.writer, open_ended, seeds, 1, temperature, TOKEN_BUDGET, obey_greedy=False, blend=self.blend
        )
        read = self.writer.prompter.answer_in
        return [Turn(self.speaker, read(output.target, output.text), finished=output.finished) for output in outputs]


@dataclass
class ApiAgent(Agent):
    """A model at an endpoint. It cannot be held to an episode's choices, so it is told them."""

    api: ChatAPI
    prompter: Prompter
    rubric: Rubric
    max_new_tokens: int
    temperature: float = 1.0
    speaker: Speaker = "student"

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        replies = self.ask(episodes, list(map(turn_seed, episodes)) if self.temperature else None)
        return [
            Turn(self.speaker, self.prompter.answer_in(episode, reply.text), None, reply.finished, reply.problem or "")
            for episode, reply in zip(episodes, replies, strict=True)
        ]

    def ask(self, episodes: Sequence[Episode], seeds: Sequence[int] | None) -> list[Reply]:
        prompter = self.prompter
        chats = [with_choices(prompter.messages(e, self.rubric), prompter.choices(e)) for e in episodes]
        temperatures = [0.0 if prompter.greedy(episode) else self.temperature for episode in episodes]
        return self.api.ask(chats, seeds, self.max_new_tokens, temperatures)


class TrainedAgent(ModelAgent):
    """The model of a finished run, with the prompter that it was trained with."""

    family: ClassVar[str]

    def __init__(self, model_dir: Path, prompter: Prompter, device: torch.device) -> None:
        self.model_dir = model_dir
        manifest, lm = Manifest.read(model_dir), frozen_generator(model_dir, device)
        super().__init__(Writer(lm, prompter, manifest.rubric, AutoSampler(), manifest.settings["max_new_tokens"]))
        self.blend = Blend.stored(manifest)

    @classmethod
    def load(
        cls,
        run: str | Path,
        device: torch.device | str | None = None,
        prompter_class: type[Prompter] | None = None,
        **options: Any,
    ) -> Self:
        """A run that was trained with a class of your own is loaded only if you pass that class."""
        model_dir = generator_dir(run, cls.family)
        prompter = stored_prompter(model_dir, prompter_class)
        return cls(model_dir, prompter, torch.device(device or default_device()), **options)
