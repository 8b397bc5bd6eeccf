"""Who hears a tutor's message and moves again."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from swim.core.agent import Agent
from swim.core.data import SwimDataModule
from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.hardware import fastest_dtype
from swim.core.hashing import digest
from swim.core.paths import Source
from swim.core.prompter import Message
from swim.core.rubric import Rubric
from swim.core.runs import Manifest
from swim.domains.chess.moves import legal_moves
from swim.domains.chess.prompts import ChessPrompter
from swim.domains.chess.tutor.data import ChessTutorDataModule
from swim.domains.chess.tutor.mistakes import Mistake
from swim.lm.agents import ApiAgent
from swim.lm.api import ChatAPI
from swim.lm.backbone import Backbone
from swim.lm.choices import pick_and_read
from swim.lm.model import LanguageModel
from swim.lm.stored import frozen_generator
from swim.students.stored import StoredRoster

TOKEN_BUDGET = 2048
REMEMBERED = 8192
LONGEST_REPLY = 64


def tutor_data(data: SwimDataModule) -> ChessTutorDataModule:
    if not isinstance(data, ChessTutorDataModule):
        raise UserError("A tutor's reward and evaluator need the episodes of swim.ChessTutorDataModule.")
    return data


class Listener:
    """A frozen model that remembers its latest chats, so that a reward, its gates and an evaluator share one pass."""

    _in_use: WeakValueDictionary[str, Listener] = WeakValueDictionary()  # noqa: RUF012

    def __init__(self, lm: LanguageModel) -> None:
        self.lm = lm
        self.heard: dict[str, tuple[str, Tensor]] = {}

    @classmethod
    def of(cls, model_dir: Path, adapter: Path, device: torch.device) -> Listener:
        key = digest(adapter.resolve(), adapter.stat().st_mtime_ns, device)
        listener = cls._in_use[key] = cls._in_use.get(key) or cls(frozen_generator(model_dir, device, adapter))
        return listener

    def hear(self, chats: Sequence[list[Message]], episodes: Sequence[Mistake]) -> list[tuple[str, Tensor]]:
        """The likeliest legal move after each chat, and the hidden state of its last turn."""
        if len(self.heard) > REMEMBERED:
            self.heard.clear()
        keys = [digest(chat, episode.problem) for chat, episode in zip(chats, episodes, strict=True)]
        if new := {key: row for row, key in enumerate(keys) if key not in self.heard}:
            choices = [legal_moves(episodes[row].problem) for row in new.values()]
            moves, states = pick_and_read(self.lm, [chats[row] for row in new.values()], choices, TOKEN_BUDGET)
            self.heard.update(zip(new, zip(moves, states, strict=True), strict=True))
        return [self.heard[key] for key in keys]


class Player(Agent):
    """A student for the tutor.

    Args:
        profile: Give the student the profile of the player who made the mistake, as its simulator was trained to have.
    """

    prompter: ChessPrompter

    def __init__(self, profile: bool = True) -> None:
        self.profile = profile

    def check(self) -> None:
        """Raise a `UserError` if its model is already known to be missing."""

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        self.prompter = tutor_data(data).players.prompter

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        moves = self.revise(cast(Sequence[Mistake], episodes))
        return [Turn("student", move or "", fault="no answer" if move is None else "") for move in moves]

    def shown(self, episodes: Sequence[Mistake]) -> list[Mistake]:
        return [episode if self.profile else replace(episode, profile="") for episode in episodes]

    def chats(self, episodes: Sequence[Mistake]) -> list[list[Message]]:
        return [self.prompter.messages(episode, Rubric({})) for episode in self.shown(episodes)]

    @abstractmethod
    def revise(self, episodes: Sequence[Mistake]) -> list[str | None]:
        """The move after each episode's `guidance`. It may be illegal, and is None if the student gave no answer."""


class SimulatedPlayer(Player):
    """A finished chess simulator.

    Args:
        run: A run of a pooled or a students recipe.
        student: Use this student's adapter and latest profile in every episode. By default, the pooled adapter.
    """

    def __init__(self, run: Source, student: str | None = None, profile: bool = True) -> None:
        super().__init__(profile)
        self.run = run
        self.student = student
        self.own_profile: str | None = None

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        super().setup(data, device)
        roster = StoredRoster.read(self.run, type(self.prompter))
        Manifest.read(roster.model_dir).require_layout(self.run, self.prompter.layout())
        tutor_data(data).refuse_overlap(self.run)
        self.model_dir = adapter = roster.model_dir
        if self.student:
            student = roster.find(self.student)
            adapter, self.own_profile = roster.adapter(student), roster.known(student)["profile"]
        self.listener = Listener.of(roster.model_dir, adapter, device)

    def hear(self, episodes: Sequence[Mistake]) -> list[tuple[str, Tensor]]:
        if self.own_profile is not None:
            episodes = [replace(episode, profile=self.own_profile) for episode in episodes]
        return self.listener.hear(self.chats(episodes), episodes)

    def revise(self, episodes: Sequence[Mistake]) -> list[str | None]:
        return [move for move, _ in self.hear(episodes)]


class PromptedPlayer(Player):
    """A model that is only prompted, with the simulator's prompt.

    Args:
        backbone: A local model, which is held to the legal moves.
        api: A model at an endpoint instead. It is sent positions and profiles, but no names.
    """

    def __init__(self, backbone: Backbone | None = None, api: ChatAPI | None = None, profile: bool = True) -> None:
        super().__init__(profile)
        self.backbone = backbone or Backbone()
        self.api = api

    def check(self) -> None:
        if not self.api:
            self.backbone.pinned()

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        super().setup(data, device)
        if not self.api:
            self.listener = Listener(LanguageModel(self.backbone, device, fastest_dtype(device)).frozen())

    def revise(self, episodes: Sequence[Mistake]) -> list[str | None]:
        if not self.api:
            return [move for move, _ in self.listener.hear(self.chats(episodes), episodes)]
        agent = ApiAgent(self.api, self.prompter, Rubric({}), LONGEST_REPLY, temperature=0)
        return [None if turn.fault else turn.text for turn in agent.act(self.shown(episodes))]
