import chess

from swim import Record
from swim.domains.chess import maia


def test_positions_go_to_maia_together_and_once(monkeypatch):
    asked = []

    def predict(table):
        asked.append(table[["board", "active_elo", "opponent_elo", "move"]].values.tolist())
        return table.assign(move_probs=[{"e2e4": elo / 2000, "d2d4": 0.1} for elo in table["active_elo"]]), 0.0

    monkeypatch.setattr(maia, "_predictor", lambda: predict)
    monkeypatch.setattr(maia, "_answers", {})
    fen = chess.STARTING_FEN
    records = [Record(student="a", time=0, problem=fen, answer="", details={"rating": r}) for r in (1000, None, 1000)]
    assert maia.likely_moves(records, 1) == [{"e2e4": 0.5}, {"e2e4": 0.75}, {"e2e4": 0.5}]
    assert maia.likely_moves(records[:1], 2) == [{"e2e4": 0.5, "d2d4": 0.1}]
    assert asked == [[[fen, 1000, 1500, ""], [fen, 1500, 1500, ""]]]
