"""`swim advise`: a trained chess tutor's message about a move."""

from pathlib import Path
from typing import Literal

from swim.domains.chess.tutor.trained import ChessTutor


def advise(
    run: Path,
    *,
    fen: str,
    move: str,
    style: str = "socratic",
    n: int = 1,
    temperature: float | None = None,
    seed: int = 0,
    device: Literal["cpu", "cuda"] | None = None,
) -> None:
    """Ask a trained chess tutor about a move.

    Args:
        run: A finished run of a tutor recipe.
        fen: The position before the move.
        move: The student's move, in UCI or algebraic notation.
        style: Or error_remediation, comparative or strategic; '' names none.
        n: How many messages.
        temperature: 0 gives the likeliest message. The default is 0, or 1 with -n.
        seed: Another seed gives other samples.
        device: By default, a GPU if there is one.
    """
    temperature = float(n > 1) if temperature is None else temperature
    print(*ChessTutor.load(run, device).advise(fen, move, style, n, temperature, seed), sep="\n")
