"""Real players' mistakes as episodes for a tutor, each with a message in every style."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from random import Random
from typing import Any, cast

import chess

from swim.core.batches import chunks
from swim.core.data import SwimDataModule
from swim.core.episode import SPLITS, Episode, Split
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed
from swim.core.records import Corpus, LeftOut
from swim.core.rubric import Rubric
from swim.core.runs import require_model_dir
from swim.domains.chess.data import LichessDataModule
from swim.domains.chess.engine import centipawn_loss
from swim.domains.chess.positions import position_of
from swim.domains.chess.prompts import ChessPrompter
from swim.domains.chess.taught import taught_positions
from swim.domains.chess.tutor.claims import false_claims, names_a_move
from swim.domains.chess.tutor.mistakes import Mistake, scored
from swim.domains.chess.tutor.prompts import TutorPrompter
from swim.students.data import StudentDataModule

STYLES = ChessPrompter.modes
ENGINE_TALK = re.compile(r"\b(?:engine|stockfish|centipawns?)\b|\d\.\d\d", re.IGNORECASE)
JUDGED_AT_ONCE = 32


@dataclass
class Positions:
    """The most positions in each split.

    Args:
        train: For training.
        val: For validation.
        test: For testing.
    """

    train: int = 2000
    val: int = 200
    test: int = 400


class ChessTutorDataModule(SwimDataModule):
    """Takes the options of `LichessDataModule`, which describe the players and their simulator.

    A position belongs to one split, by its hash, and is none that the simulator trains on. A training position has an
    episode in each style, and a held-out one in one style.

    Args:
        tutor_prompt: How a mistake is put to the tutor.
        positions: The most positions in each split.
        styles: The styles asked for. By default, all four.
        untagged: The share of prompts that do not name their style.
    """

    family = "tutor"
    serves = "tutors"
    incidental = StudentDataModule.incidental
    own_options = (*SwimDataModule.own_options, "styles", "untagged")

    def __init__(
        self,
        tutor_prompt: TutorPrompter | None = None,
        positions: Positions | None = None,
        styles: list[str] | None = None,
        untagged: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self.players = players = LichessDataModule(**kwargs)
        super().__init__(None, None, players.batch_size, players.tasks_per_batch, players.max_eval, players.split_seed)
        self.path = players.path
        self.prompter = tutor_prompt or TutorPrompter()
        self.positions = positions or Positions()
        self.styles = styles or list(STYLES)
        self.untagged = untagged
        if unknown := [style for style in self.styles if style not in STYLES]:
            raise UserError(f"--data.styles names {name_some(unknown)}, but the styles are {name_some(STYLES)}.")
        if not 0 <= untagged <= 1:
            raise UserError(f"--data.untagged must be a share from 0 to 1, not {untagged}.")
        if min(vars(self.positions).values()) < 1:
            raise UserError("--data.positions must be at least 1 for each split.")

    def read(self) -> Corpus:
        notes = self.players.corpus.notes
        with self.players.engine:
            moves = list(self._unseen_moves())
            mistakes = {split: self._mistakes([move for move in moves if move.split == split]) for split in SPLITS}
        drafts = [draft for split in SPLITS for draft in self._in_styles(mistakes[split])]
        episodes: list[Episode] = []
        left_out = []
        for draft, text in zip(drafts, self.players.guidance.write(drafts, self.players), strict=True):
            if fault := _fault(draft, text.strip()):
                left_out.append(LeftOut(f"the message for {draft.id}", fault))
            else:
                episodes.append(replace(draft, text=text.strip()))
        counts = ", ".join(f"{len(mistakes[split]):,} {split}" for split in SPLITS)
        return Corpus(Rubric({}), episodes, left_out, [*notes, f"Positions with a mistake: {counts}."])

    def episodes(self, split: Split) -> list[Mistake]:
        return cast(list[Mistake], self.examples(split))

    def refuse_overlap(self, simulator: str) -> None:
        """A simulator that has learnt a test position could find the best move there without the tutor."""
        episodes = self.episodes("test")
        tested = {episode.task for episode in episodes}
        moves = (move for move in self.players.found.records if position_of(move.problem) in tested)
        taught = taught_positions(require_model_dir(simulator), moves)
        if leaked := [episode.id for episode in episodes if episode.task in taught]:
            raise UserError(
                f"{simulator} was trained on {len(taught)} of this run's test positions ({name_some(leaked, 3)}). "
                "Use a simulator with the same data options, or name a recipe so that one is trained."
            )

    def _unseen_moves(self) -> Iterator[Episode]:
        """One move in each position, from the players in turn."""
        seen = {position_of(record.problem) for record in self.players.records("train")}
        rng, players = Random(self.split_seed), self.players
        histories = (history.records for history in players.selection.histories.values())
        for turn in zip_longest(*(rng.sample(records, len(records)) for records in histories)):
            for record in filter(None, turn):
                if (position := position_of(record.problem)) not in seen:
                    seen.add(position)
                    draw = Random(derive_seed(self.split_seed, position)).random()
                    held_out: Split = "test" if draw < players.test_share else "val"
                    yield replace(record, split=held_out if draw < players.test_share + players.val_share else "train")

    def _mistakes(self, moves: list[Episode]) -> list[Mistake]:
        """A quick search finds the likely ones. Only those have every legal move scored, which then decides."""
        players, found = self.players, list[Mistake]()
        for some in chunks(moves, JUDGED_AT_ONCE):
            if not (missing := getattr(self.positions, some[0].split) - len(found)):
                break
            likely = players.prepare(players.corrections(some))
            profiled = [players.selection.histories[record.student].profiled(record) for record in likely]
            episodes = scored(profiled, players.engine)
            found += [e for e in episodes if centipawn_loss(e.lines[0], e.played) >= players.mistake][:missing]
        return found

    def _in_styles(self, mistakes: list[Mistake]) -> Iterator[Mistake]:
        for number, mistake in enumerate(mistakes):
            for style in self.styles if mistake.split == "train" else [self.styles[number % len(self.styles)]]:
                name = f"{mistake.id}-{style}"
                yield replace(mistake, id=name, mode=style, tagged=Random(derive_seed(name)).random() >= self.untagged)


def _fault(episode: Mistake, text: str) -> str:
    board, played = episode.board, chess.Move.from_uci(episode.answer)
    if not text:
        return "none was written"
    if faults := false_claims(text, board, played):
        return f"the board contradicts it ({', '.join(faults)})"
    if STYLES[episode.mode].withholds and names_a_move(text, board, played):
        return "it names a move, which this style must withhold"
    return "it speaks of the engine or its scores" if ENGINE_TALK.search(text) else ""
