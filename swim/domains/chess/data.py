"""Lichess players as students: a position is the problem, and the move played is the answer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.records import Attempts, Corpus
from swim.domains.chess import profiles
from swim.domains.chess.engine import Stockfish
from swim.domains.chess.judging import Judgement, best_moves, judge, streaks
from swim.domains.chess.maia import likely_moves
from swim.domains.chess.positions import Played, Repertoire, position_of
from swim.domains.chess.prompts import REQUEST, ChessPrompter
from swim.domains.chess.reading import Request, read_players
from swim.domains.chess.taught import write_positions
from swim.students.data import Baseline, StudentDataModule
from swim.students.pseudonyms import pseudonym

SAMPLE = Path(__file__).parent / "sample" / "games.pgn.gz"
SYNTHETIC = "This is the bundled sample. Its games are synthetic: Stockfish played them at several strengths."


class LichessDataModule(StudentDataModule):
    """Reads PGN, plain or compressed, from a file or a folder. Without a `path` it reads a synthetic sample.

    Args:
        prompt: How a position is put to the model.
        engine: Finds mistakes, and the move that guidance leads to.
        pool_size: Players in pooled training, those with the most games.
        min_games: Players with fewer usable games are passed over, as most opponents in a personal export are.
        max_games: Games of a player to read, the latest.
        moves_per_game: A player's moves in each game that become records, drawn at random. Null takes all.
        mistake: The centipawns that a move must lose to get guidance.
        maia2_baseline: Also report Maia-2's likeliest move. It is installed separately.
    """

    prompter: ChessPrompter
    learns_from_all = False  # each position costs two searches

    def __init__(
        self,
        prompt: ChessPrompter | None = None,
        engine: Stockfish | None = None,
        pool_size: int = 100,
        min_games: int = 20,
        max_games: int = 500,
        moves_per_game: int | None = 4,
        mistake: int = 100,
        maia2_baseline: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(prompt=prompt or ChessPrompter(), pool_size=pool_size, **kwargs)
        for option, value in {"min_games": min_games, "moves_per_game": moves_per_game, "mistake": mistake}.items():
            if value is not None and value < 1:
                raise UserError(f"--data.{option} must be at least 1, not {value}.")
        if max_games < min_games:
            raise UserError(f"--data.max_games ({max_games}) must be at least --data.min_games ({min_games}).")
        self.engine = self.prompter.engine = engine or Stockfish()
        self.min_games = min_games
        self.max_games = max_games
        self.moves_per_game = moves_per_game
        self.mistake = mistake
        self.maia2_baseline = maia2_baseline
        self._sides: dict[tuple[str, bool], Played] = {}
        self._pasts: dict[str, dict[str, Any]] = {}
        self._judged: dict[tuple[str, str], Judgement] = {}

    def read(self) -> Corpus:
        with self.engine:
            # Whatever is missing shows now, and not after an hour's reading.
            note = f"Moves are judged by {self.engine.name} at depth {self.engine.depth}."
            if self.maia2_baseline or self.prompter.hint == "maia2":
                likely_moves([], 1)
            corpus = super().read()
        return replace(corpus, notes=[*corpus.notes, note])

    def teardown(self, stage: str) -> None:
        self.engine.close()

    def attempts(self) -> Attempts:
        assert self.pool_size
        roster, named = (self.students, set()) if isinstance(self.students, int) else (0, set(self.students))
        path, count = self.path or SAMPLE, max(roster, self.pool_size + self.outside_pool)
        wanted = frozenset(named | set(map(pseudonym, named)))
        request = Request(path, count, wanted, self.min_games, self.max_games, self.moves_per_game, self.split_seed)
        records, self._sides, tally = read_players(request)
        if len({record.time for record in records}) == 1 < len({game for game, _ in self._sides}):
            raise UserError(
                f"The games in {path} all have one date and nothing that orders them, so they cannot be split by "
                "time. Give each a UTCTime, StartTime, EndTime or Round tag."
            )
        return Attempts(records, tally.left_out(), tally.notes() if self.path else [SYNTHETIC, *tally.notes()])

    def prepare(self, records: Sequence[Episode]) -> list[Episode]:
        keys = best_moves(self.engine, [record.problem for record in records])
        records = [replace(record, key=key) for record, key in zip(records, keys, strict=True)]
        if self.prompter.detail == "full":
            runs = streaks(self.engine, [self._side(r).game.moves[: r.details["ply"]] for r in records])
            records = [replace(r, details=r.details | {"streaks": run}) for r, run in zip(records, runs, strict=True)]
        return self.prompter.hinted(records, self.engine)

    def profile(self, earlier: Sequence[Episode], upcoming: Episode | None) -> str:
        games = self._games(earlier, profiles.RECENT_GAMES)
        if self.prompter.detail == "brief":
            return profiles.brief_profile(games)
        return profiles.full_profile(games, self._judge(earlier[-profiles.RECENT_MOVES :]))

    def latest_details(self, records: Sequence[Episode]) -> dict[str, Any]:
        games = self._games(records, len(records))
        repertoire = Repertoire().learn(games)
        usual = {position: repertoire.usual(position) for position in repertoire.counts}
        return {"rating": profiles.latest_rating(games), "repertoire": usual}

    def recalling(self, record: Episode, earlier: Sequence[Episode]) -> Episode:
        """Learning a repertoire is slow, so a player's is that of their training games."""
        past: dict[str, Any] = {"rating": None, "repertoire": {}}
        if earlier:
            if (player := earlier[0].label) not in self._pasts:
                self._pasts[player] = self.latest_details(self.parts(self.selection.histories[player], True)["train"])
            past = self._pasts[player]
        usual = past["repertoire"].get(position_of(record.problem), {})
        return replace(record, details=record.details | {"rating": past["rating"], "usual": usual})

    def corrections(self, records: Sequence[Episode]) -> list[Episode]:
        return [
            r.corrected(j.best[0].move, request=REQUEST, details=r.details | {"played": j.played, "best": j.best})
            for r, j in zip(records, self._judge(records), strict=True)
            if j.loss >= self.mistake
        ]

    def save(self, model_dir: Path) -> None:
        super().save(model_dir)
        write_positions(model_dir, self.records("train"))

    def baselines(self) -> dict[str, Baseline]:
        baselines = super().baselines() | {"usual_move": _usual_move}
        if self.prompter.hint != "none":
            baselines["hint_first"] = lambda records: [next(iter(r.details.get("hint", ())), None) for r in records]
        if self.maia2_baseline:
            baselines["maia2"] = lambda records: [next(iter(moves)) for moves in likely_moves(records, 1)]
        return baselines

    def _judge(self, records: Sequence[Episode]) -> list[Judgement]:
        moves = [(record.problem, record.answer) for record in records]
        if new := [move for move in moves if move not in self._judged]:
            self._judged.update(zip(new, judge(self.engine, new), strict=True))
        return [self._judged[move] for move in moves]

    def _side(self, record: Episode) -> Played:
        return self._sides[record.details["game"], record.details["ply"] % 2 == 0]

    def _games(self, records: Sequence[Episode], count: int) -> list[Played]:
        """The latest `count` of the games that the records come from, oldest first."""
        games: dict[str, Played] = {}
        for record in reversed(records):
            games[record.details["game"]] = self._side(record)
            if len(games) == count:
                break
        return list(games.values())[::-1]


def _usual_move(records: Sequence[Episode]) -> list[str | None]:
    """The player's most frequent earlier move in the position; in a new one, the hint's first, or else the engine's."""
    return [None if r.guided else next(iter(r.details["usual"] or r.details.get("hint", ())), r.key) for r in records]
