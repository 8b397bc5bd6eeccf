"""Messages that are labelled with their style and their false claims, as a simulated player reads them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any, cast

import chess

from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.records import Corpus, LeftOut
from swim.domains.chess.guidance import facts, judgement_of
from swim.domains.chess.tutor.claims import FAULTS, corrupted, false_claims
from swim.domains.chess.tutor.data import STYLES, ChessTutorDataModule
from swim.domains.chess.tutor.mistakes import Mistake
from swim.students.chat_model import ChatModel

QUESTION = (
    "Check the tutor's message against the position. Reply with one line: `none` if all that it says about the board "
    f"is true, or else those that apply of {', '.join(FAULTS)}."
)
CORRUPTIONS = 4
"""For each position, as many as it has true messages."""


class ProbeDataModule(ChessTutorDataModule):
    """Each position has a message in every style, and copies of them in which one claim is made false.

    Args:
        max_positions: The most positions used of each split.
        judge: A model that labels the false claims in place of the board rules.
    """

    family = ""
    serves = "probes"
    classes = tuple(STYLES)
    flags = FAULTS

    def __init__(self, max_positions: int | None = None, judge: ChatModel | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prompter = self.players.prompter
        self.max_positions = max_positions
        self.judge = judge

    def read(self) -> Corpus:
        corpus = super().read()
        positions: dict[str, list[Mistake]] = {}
        for episode in cast(list[Mistake], corpus.examples):
            positions.setdefault(episode.task, []).append(episode.advised(episode.text))
        messages = [message for true in positions.values() for message in (*true, *_corruptions(true))]
        examples: list[Episode] = []
        unread = []
        for message, faults in zip(messages, self._faults(messages), strict=True):
            if faults is None:
                unread.append(LeftOut(f"the message for {message.id}", "the judge's verdict cannot be read"))
            else:
                examples.append(replace(message, scores=dict.fromkeys([message.mode, *faults], 1.0)))
        return replace(corpus, examples=examples, left_out=corpus.left_out + unread)

    def _in_styles(self, mistakes: list[Mistake]) -> Iterator[Mistake]:
        for mistake in mistakes[: self.max_positions]:
            yield from (replace(mistake, id=f"{mistake.id}-{style}", mode=style) for style in STYLES)

    def _faults(self, messages: Sequence[Mistake]) -> list[list[str] | None]:
        if not self.judge:
            return [false_claims(m.guidance, m.board, chess.Move.from_uci(m.answer)) for m in messages]
        prompts = [f"{facts(judgement_of(m))}\n\nThe tutor's message: {m.guidance}\n\n{QUESTION}" for m in messages]
        verdicts = [set(re.findall(r"\w+", reply.lower())) for reply in self.judge.ask(prompts)]
        return [[f for f in FAULTS if f in words] if words & {"none", *FAULTS} else None for words in verdicts]


def _corruptions(true: Sequence[Mistake]) -> list[Mistake]:
    rng, found = Random(derive_seed(true[0].id)), []
    for fault in rng.sample(FAULTS, len(FAULTS)):
        for episode in rng.sample(true, len(true)):
            if text := corrupted(episode.guidance, episode.board, chess.Move.from_uci(episode.answer), fault, rng):
                found.append(episode.advised(text, id=f"{episode.id}-{fault}", text=text))
                break
    return found[:CORRUPTIONS]
