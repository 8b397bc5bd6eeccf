import gzip
import io
from collections import Counter

import chess.pgn
import pytest
from xopen import xopen

from swim import UserError
from swim.domains.chess import pgn
from swim.domains.chess.data import SAMPLE, LichessDataModule
from swim.domains.chess.picking import pick_games

TEXT = "[Event".join(gzip.decompress(SAMPLE.read_bytes()).decode().split("[Event")[:13])


def read_by_python_chess(text):
    stream = io.StringIO(text)
    return list(iter(lambda: chess.pgn.read_game(stream), None))


def moves_of(game):
    return tuple(move.uci() for move in game.mainline_moves())


def everything(path):
    picked, tally = pick_games(path, None, 1, 1000)
    assert tally.read == tally.kept + tally.skipped.total()
    return {game.id: game.moves for games in picked.values() for game in games}, tally


@pytest.mark.parametrize("name", ["a.pgn", "a.pgn.gz", "A.PGN.zst"])
def test_games_are_those_of_python_chess_wherever_blocks_end(tmp_path, monkeypatch, name):
    with xopen(tmp_path / name, "wb") as file:
        file.write(b"\xef\xbb\xbfMy games\r\n\r\n" + (TEXT * 2).replace("\n", "\r\n").encode())
    monkeypatch.setattr(pgn, "BLOCK_BYTES", 97)
    games, tally = everything(tmp_path)
    assert sorted(games.values()) == sorted(map(moves_of, read_by_python_chess(TEXT)))
    assert tally.skipped == {"a duplicate": 12}


@pytest.mark.parametrize("lost", [8, 100, len(TEXT) - TEXT.rindex("[White ") - 9])
def test_a_file_cut_off_in_its_last_game(tmp_path, lost):
    (tmp_path / "cut.pgn").write_text(TEXT[:-lost])
    games, tally = everything(tmp_path / "cut.pgn")
    assert len(games) == 11
    assert [(row.where, row.reason) for row in tally.left_out()] == [("cut.pgn, game 12", "cut off before its result")]


def test_an_archive_that_ends_too_soon_gives_what_it_has_and_says_so(tmp_path):
    (tmp_path / "cut.pgn.gz").write_bytes(gzip.compress(TEXT.encode())[:-400])
    games, tally = everything(tmp_path)
    assert 5 < len(games) < 12
    assert "is cut off" in tally.notes()[-1]


def test_an_illegal_move_loses_only_its_game(tmp_path):
    (tmp_path / "a.pgn").write_text(TEXT.replace("\n1. ", "\n1. Ke2 ", 1))
    assert everything(tmp_path)[1].skipped == {"an illegal move": 1}


def test_every_odd_game_is_accounted_for(real_data):
    file = real_data / "chess" / "oddities.pgn.gz"
    games, tally = everything(file)
    theirs = read_by_python_chess(gzip.decompress(file.read_bytes()).decode())
    variants = Counter(game.headers.get("Variant", "Standard") for game in theirs)
    assert tally.read == len(theirs) == 137
    assert tally.skipped["a variant"] == 137 - variants["Standard"] - variants["From Position"]
    assert len(tally.left_out()) == 137 - len(games)
    assert set(games.values()) <= {moves_of(game) for game in theirs if "FEN" not in game.headers}


def test_the_players_with_most_games_give_their_latest(tmp_path):
    (tmp_path / "a.pgn").write_text(TEXT)
    games = read_by_python_chess(TEXT)
    counts = Counter(game.headers[side] for game in games for side in ("White", "Black"))
    ((player, latest),) = pick_games(tmp_path, 1, 1, 2)[0].items()
    assert counts[player] == max(counts.values())
    assert [game.moves for game in latest] == [moves_of(g) for g in games if player in g.headers.values()][-2:]


def test_a_file_without_games_is_named(tmp_path):
    (tmp_path / "notes.pgn").write_text("Nothing here.")
    with pytest.raises(UserError, match="holds no chess games"):
        everything(tmp_path / "notes.pgn")


def write_games(file, tags):
    """Of one player. Each game's number is its opponent's name."""
    openings = ["e4 e5", "d4 d5", "c4 c5"]
    games = (f'[White "me"]\n[Black "{n}"]\n{tags[n]}\n\n1. {openings[n]} 1-0\n\n' for n in (2, 0, 1))
    file.write_text("".join(games))
    return file


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ('[Date "2024.03.09"] [EndTime "{}"]', ["8:59:07 PST", "9:12:07 PST", "10:01:00 PST"]),
        ('[Date "2024.03.09"] [StartTime "{}"]', ["12:10 AM", "9:00 AM", "1:00 PM"]),
        ('[Date "2024.03.09"] [Time "{}"]', ["14:00:00 GMT+0530", "9:00:00 GMT+0000", "6:00:00 -05:00"]),
        ('[Date "2024.11.03"] [EndTime "{}"]', ["1:20:00 PDT", "1:50:00 PDT", "1:10:00 PST"]),
        (
            '[Date "2024.03.09"] [EndDate "2024.03.{}"]',
            ['09"] [EndTime "23:40', '09"] [EndTime "23:50', '10"] [EndTime "0:05'],
        ),
        ('[UTCDate "????.??.??"] [Date "2024.03.09"] [UTCTime "{}"]', ["9:00:00", "10:00:00", "11:00:00"]),
        ('[Date "2024.03.09"] [UTCTime "??:??:??"] [Time "{}"]', ["9:00:00", "10:00:00", "11:00:00"]),
        ('[Date "2024.??.??"] [Round "{}"]', ["2.1", "2.2", "10"]),
        ('[Date "????.??.??"] [EventDate "2024.03.01"] [Round "{}"]', ["1", "2", "3"]),
    ],
)
def test_games_of_one_date_are_ordered_by_whichever_tag_tells(tmp_path, template, values):
    file = write_games(tmp_path / "a.pgn", [template.format(value) for value in values])
    games = pick_games(file, 1, 3, 3)[0]["me"]
    assert [game.names[chess.BLACK] for game in games] == ["0", "1", "2"]
    assert len({game.time for game in games}) == 3


@pytest.mark.parametrize(("date", "cause"), [("2024.03.09", "nothing that orders them"), ("????.??.??", "no date")])
def test_games_that_nothing_orders_are_refused(tmp_path, date, cause):
    file = write_games(tmp_path / "a.pgn", [f'[Date "{date}"] [Round "-"]'] * 3)
    with pytest.raises(UserError, match=cause):
        LichessDataModule(path=file, min_games=3).attempts()
