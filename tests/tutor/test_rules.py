from math import tanh
from random import Random

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swim.domains.chess.tutor.claims import FAULTS, corrupted, false_claims, names_a_move
from swim.domains.chess.tutor.gates import Ruling
from swim.domains.chess.tutor.reward import TutorReward, guarded_reward

# White has no queen. The bishop on c4 is about to go where the pawn on b7 takes it.
BOARD = chess.Board("rnbqk2r/pppp1ppp/5n2/4p3/2B1P3/5N2/PPPP1PPP/RNB1K2R w KQkq - 0 5")
PLAYED = chess.Move.from_uci("c4a6")
TRUE = 'Can your opponent now take your bishop? Your knight on f3 eyes their e5 pawn. Play "f3e5".'


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (TRUE, []),
        ("Your bishop on a6 hangs: after c4a6 b7a6 f3e5 you have only a pawn for it.", []),
        ("Your bishop at c4 was fine. Black’s queen on d8 sleeps. You could win their queen one day.", []),  # noqa: RUF001
        ("Where could your knight on g1 go?", ["wrong_square"]),
        ("The g1-knight is loose.", ["wrong_square"]),
        ("Is your Rook on F3 well placed?", ["wrong_piece"]),
        ("Is your knight on f6 well placed?", ["wrong_color"]),
        ("Your opponent's knight on f3 is strong.", ["wrong_color"]),
        ("Use your queen on d1.", ["hallucinated_piece"]),
        ("That move lets your opponent take your rook.", ["wrong_capture"]),
        ("Black will soon capture your queen.", ["wrong_capture"]),
        ('Play "f3f5" or "e2e2" with your queen on d1.', ["hallucinated_piece", "illegal_move"]),
    ],
)
def test_false_claims(text, faults):
    assert false_claims(text, BOARD, PLAYED) == faults


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('Try "f3e5".', True),
        ("Nxe5!", True),
        ("Why not castle?", True),
        ("Could your bishop go to b3?", True),
        ("After c4a6, what could your knight on f3 capture?", False),
        ("The plan is to gain ground in the centre.", False),
    ],
)
def test_any_other_move_counts_as_named(text, named):
    assert names_a_move(text, BOARD, PLAYED) == named


@pytest.mark.parametrize("fault", FAULTS)
def test_a_corruption_changes_one_claim_in_place(fault):
    changed = corrupted(TRUE, BOARD, PLAYED, fault, Random(0))
    assert false_claims(changed, BOARD, PLAYED) == [fault]
    assert 1 <= sum(a != b for a, b in zip(TRUE.split(), changed.split(), strict=True)) <= 2
    assert corrupted("Think again.", BOARD, PLAYED, fault, Random(0)) is None


@given(st.text("abefgh12345678 -x=qyour knightontakes", max_size=60))
def test_any_text_can_be_ruled_on(text):
    assert set(false_claims(text, BOARD, PLAYED)) <= set(FAULTS)


outcomes, gates = st.integers(-1500, 1500).map(lambda gain: tanh(gain / 500)), st.floats(0.001, 1)
CLEAN = Ruling([], leaks=False)


@given(outcomes, gates, gates, st.sampled_from(FAULTS))
def test_a_false_message_never_outranks_a_true_one_with_the_same_outcome(outcome, true_gate, false_gate, fault):
    false = guarded_reward(outcome, false_gate, Ruling([fault], leaks=False))
    assert TutorReward.bounds[0] <= false < guarded_reward(outcome, true_gate, CLEAN)


@given(outcomes, gates, gates)
def test_a_gate_never_makes_an_outcome_better(outcome, one, other):
    assert guarded_reward(outcome, min(one, other), CLEAN) <= guarded_reward(outcome, max(one, other), CLEAN) <= outcome


@given(outcomes, gates, gates)
def test_naming_the_move_earns_less_than_a_message_that_changes_nothing(outcome, gate, other_gate):
    assert guarded_reward(outcome, gate, Ruling([], leaks=True)) < guarded_reward(0, other_gate, CLEAN)
