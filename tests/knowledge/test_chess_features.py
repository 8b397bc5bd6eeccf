from types import SimpleNamespace

from swim.domains.chess.engine import Stockfish
from swim.domains.chess.features import move_features
from swim.domains.chess.moves import legal_moves

HANGING_QUEEN = "rnb1kbnr/pppp1ppp/8/4p3/4P2q/5N2/PPPP1PPP/RNBQKB1R w KQkq - 4 3"
MIRRORED = "rnbqkb1r/pppp1ppp/5n2/4p2Q/4P3/8/PPPP1PPP/RNB1KBNR b KQkq - 4 3"
PROMOTION = "8/P7/8/8/8/8/8/k1K5 w - - 0 60"


def test_every_legal_move_is_described_from_its_own_side(stockfish, tmp_path):
    details = {"usual": {"b1c3": 3, "f3h4": 1}, "rating": None}
    positions = [SimpleNamespace(problem=fen, details=details) for fen in (HANGING_QUEEN, MIRRORED, PROMOTION)]
    with Stockfish(path=stockfish, workers=1, cache=tmp_path / "cache") as engine:
        white, black, ending = move_features(engine, positions)
    assert [tuple(sorted(white)), tuple(sorted(ending))] == [legal_moves(HANGING_QUEEN), legal_moves(PROMOTION)]
    assert white["f3h4"]["depth 4 best"] and white["f3h4"]["captures 5"]
    assert white["b1c3"]["depth 4 loss"] > 1
    assert white["b1c3"]["share played"] == 0.75
    assert white["f1a6"]["lands on a square that is attacked by less"]
    assert white["f1c4"].keys() == black["f8c5"].keys()
    assert "mates" in ending["a7a8q"] and "mates" not in ending["a7a8n"]
