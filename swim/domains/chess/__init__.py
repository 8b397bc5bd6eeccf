"""Chess players as students: Lichess games, Stockfish's judgement of them, and guidance."""

from importlib.util import find_spec

from swim.core.errors import UserError

if not (find_spec("chess") and find_spec("xopen")):
    raise UserError("Chess needs an extra. In swim's folder, run: pip install '.[chess]'")
