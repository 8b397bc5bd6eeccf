"""`swim advise`: a trained chess tutor's message about a move."""

import argparse
from pathlib import Path


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="swim advise", description="Ask a trained chess tutor about a move.", allow_abbrev=False
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="A finished run of a tutor recipe.")
    add("--fen", required=True, help="The position before the move.")
    add("--move", required=True, help="The student's move, in UCI or algebraic notation.")
    add("--style", default="socratic", help="Or error_remediation, comparative or strategic; '' names none.")
    add("-n", type=int, default=1, help="How many messages (default: 1).")
    add("--temperature", type=float, help="0 gives the likeliest message. The default is 0, or 1 with -n.")
    add("--seed", type=int, default=0, help="Another seed gives other samples (default: 0).")
    add("--device", choices=["cpu", "cuda"], help="By default, a GPU if there is one.")
    options = parser.parse_args(argv)

    from swim.domains.chess.tutor.trained import ChessTutor
    from swim.runs.console import quiet_libraries

    quiet_libraries()
    temperature = float(options.n > 1) if options.temperature is None else options.temperature
    tutor = ChessTutor.load(options.run, options.device)
    print(*tutor.advise(options.fen, options.move, options.style, options.n, temperature, options.seed), sep="\n")
