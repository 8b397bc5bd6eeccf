import chess
import chess.engine
import pytest

import swim
from swim import UserError
from swim.domains.chess.engine import Stockfish
from swim.domains.chess.moves import states_move
from swim.domains.chess.prompts import ChessPrompter

SCHOLARS = "r1bqkb1r/pppp1ppp/2n2n2/4p2Q/2B1P3/8/PPPP1PPP/RNB1K1NR w KQkq - 4 4"
PROMOTION = "8/P7/8/8/8/8/8/k6K w - - 0 1"


def test_scores_are_those_of_a_fresh_stockfish_and_come_from_disk_the_second_time(stockfish, tmp_path, monkeypatch):
    with Stockfish(5, cache=tmp_path / "cache") as engine:
        (best,), (blunder,) = engine.best([SCHOLARS], 2), engine.score([(SCHOLARS, "h5h7")])
    with chess.engine.SimpleEngine.popen_uci(stockfish) as fresh:
        fresh.configure({"Hash": 1})
        info = fresh.analyse(
            chess.Board(SCHOLARS), chess.engine.Limit(depth=5), root_moves=[chess.Move.from_uci("h5h7")]
        )
    assert (best[0].move, best[0].cp) == ("h5f7", 9999)
    assert blunder.cp == info["score"].white().score() < -300
    monkeypatch.delattr(chess.engine.SimpleEngine, "analyse")
    with Stockfish(5, cache=tmp_path / "cache") as engine:
        assert engine.best([SCHOLARS], 2) == [best]


def test_a_missing_engine_says_how_to_install_it(tmp_path):
    with pytest.raises(UserError, match="apt install stockfish"):
        swim.LichessDataModule(engine=Stockfish(path=str(tmp_path / "absent"))).read()


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("Play h5f7.", True),
        ("Qxf7# ends it.", True),
        ("Take the pawn on f7 with your queen.", True),
        ("What could your queen on h5 capture?", False),
    ],
)
def test_a_move_is_given_away_in_any_notation(text, states):
    assert states_move(text, chess.Board(SCHOLARS), chess.Move.from_uci("h5f7")) == states


def test_promotions_are_moves_of_their_own():
    prompter, record = ChessPrompter(), swim.Record(student="a", time=0, problem=PROMOTION, answer="a7a8q")
    assert {f"a7a8{piece}" for piece in "qrbn"} < set(prompter.choices(record))
    assert [prompter.answer_in(record, reply) for reply in ("a8=N", "I play A7-A8=Q!")] == ["a7a8n", "a7a8q"]


@pytest.mark.parametrize("problem", ["e4", "8/8/8/8/8/8/8/8 w - - 0 1", "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"])
def test_a_problem_must_be_a_playable_position(problem):
    with pytest.raises(UserError, match=r"FEN|cannot arise|is over"):
        ChessPrompter().pose(swim.Record(student="a", time=0, problem=problem, answer=""))


@pytest.mark.parametrize("detail", ["brief", "full"])
def test_records_are_legal_moves_and_only_stating_modes_name_the_fix(stockfish, tmp_path, detail):
    prompt, engine = ChessPrompter(detail, hint="engine", hint_depth=1), Stockfish(3, cache=tmp_path / "cache")
    limits = {"students": 2, "pool_size": 2, "max_games": 20, "max_train": 8, "max_held_out": 4}
    data = swim.LichessDataModule(prompt, engine, max_guided_held_out=4, **limits)
    assert {record.mode for record in data.records()} == {"", "negated", *data.modes}
    games = {(record.student, record.details["game"], record.split) for record in data.records()}
    assert len(games) == len({game[:2] for game in games})
    for record in data.records():
        assert {record.answer, record.text} <= {move.uci() for move in chess.Board(record.problem).legal_moves}
        assert ("Candidates:" in prompt.question(record)) != record.guided
        if record.guided:
            assert record.details["best"][0].cp - record.details["played"].cp >= 100
            withholds = record.mode == "negated" or data.modes[record.mode].withholds
            assert (record.target in record.guidance) != withholds
