"""The tutors' section of `swim report`: figures beside the controls, boards with messages, and a blind sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from swim.core.errors import UserError
from swim.domains.chess.moves import legal_moves
from swim.domains.chess.tutor.measures import OF_MESSAGES, Measure, Row, difference, estimate, of_student
from swim.domains.chess.tutor.prompts import board_svg
from swim.eval.report.blocks import Block, Cell, Figure, Note, Sample, Samples, Section, Table, combine
from swim.eval.report.metrics import recorded_metrics
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun, by_method
from swim.tables.writing import write_table

LEAD = (
    "A tutor writes one message about a real player's mistake, and a simulated student moves again. The gain is what "
    "Stockfish makes of the new move, less the old, in centipawns. No real student has heard these messages."
)
MESSAGE_TITLES = {
    "false_claims": "With a false claim",
    "style_match": "In the style asked for",
    "leakage": "Naming a move it should withhold",
    "empty": "Empty",
}
BEFORE = " before RL"
BOARDS, RATED = 8, 20

Tutors = dict[str, list[list[Row]]]
"""By name, the rows of each fold or seed."""


def sections(runs: list[StoredRun], request: Request) -> list[Section]:
    tutors = _tutors(runs)
    asked = {frozenset(row["fen"] for row in run.rows) for run in runs}
    blocks: list[Block | None] = [
        Note("Not all tutors saw the same positions, so small differences mean little.") if len(asked) > 1 else None,
        *_gains(tutors),
        _messages(tutors),
        _effects(runs),
        *_boards(tutors),
    ]
    if request.rating_files:
        _write_sheet(tutors, request)
    return [Section("Chess tutors", LEAD, blocks, recorded_metrics(runs))]


def _start(row: Row) -> Row:
    return row | row["start"]


def _tutors(runs: Sequence[StoredRun]) -> Tutors:
    """A GRPO run brings the tutor it began from, unless another run has brought the same."""
    tutors: Tutors = {}
    for name, repeats in by_method(runs).items():
        if "start" in repeats[0].rows[0]:
            starts = [[_start(row) for row in run.rows] for run in repeats]
            if [row["text"] for row in starts[0]] not in ([r["text"] for r in rows[0]] for rows in tutors.values()):
                tutors[name + BEFORE] = starts
        tutors[name] = [run.rows for run in repeats]
    return tutors


def _figure(repeats: Sequence[Sequence[Row]], measure: Measure) -> Figure:
    return combine(estimate(rows, measure) for rows in repeats)


def _gains(tutors: Tutors) -> Iterator[Table]:
    columns = {"gain": "With the message", "gain_no_guidance": "Without", "gain_over_no_guidance": "The difference"}
    for student in dict.fromkeys(name for repeats in tutors.values() for name in repeats[0][0]["students"]):
        measures = of_student(student)
        rows = [
            [name, *(Cell(_figure(repeats, measures[key]), digits=0, signed=True) for key in columns)]
            for name, repeats in tutors.items()
        ]
        title = f"Centipawns gained by the student{student and f' “{student}”'}"
        yield Table(title, "The difference is paired.", ["", *columns.values()], rows)


def _messages(tutors: Tutors) -> Table:
    rows = [
        [
            name,
            *(Cell(_figure(repeats, OF_MESSAGES[key]), digits=1, percent=True) for key in MESSAGE_TITLES),
            Cell(_figure(repeats, OF_MESSAGES["words"]), digits=1),
        ]
        for name, repeats in tutors.items()
    ]
    note = "Board rules find the false claims and the named moves. A probe reads the style."
    return Table("The messages", note, ["", *MESSAGE_TITLES.values(), "Words"], rows)


def _effects(runs: Sequence[StoredRun]) -> Table | None:
    def change(repeats: Sequence[StoredRun], measure: Measure) -> Figure:
        return _figure([run.rows for run in repeats], lambda row: difference(measure(row), measure(_start(row))))

    rows = [
        [
            name,
            Cell(change(repeats, lambda row: row["reward"]), signed=True),
            Cell(change(repeats, of_student("")["gain"]), digits=0, signed=True),
            *(Cell(change(repeats, OF_MESSAGES[key]), digits=1, percent=True, signed=True) for key in MESSAGE_TITLES),
        ]
        for name, repeats in by_method(runs).items()
        if "start" in repeats[0].rows[0]
    ]
    columns = ["", "Its own reward", "Centipawns", *MESSAGE_TITLES.values()]
    return Table("What RL changed", "After, less before, on the same positions.", columns, rows) if rows else None


def _by_episode(tutors: Tutors) -> list[dict[str, Row]]:
    """Each tutor's row, for the episodes that most of them have, in a fixed random order."""
    episodes: dict[str, dict[str, Row]] = {}
    for name, repeats in tutors.items():
        for row in repeats[0]:
            episodes.setdefault(row["id"], {}).setdefault(name, row)
    shuffled = Random(0).sample(list(episodes.values()), len(episodes))
    return sorted(shuffled, key=len, reverse=True)


def _boards(tutors: Tutors) -> Iterator[Samples]:
    for number, rows in enumerate(_by_episode(tutors)[:BOARDS], 1):
        first = next(iter(rows.values()))
        note = f"Asked for: {first['style']}. Red is the mistake, and blue the reply. The best move is {first['best']}."
        yield Samples(f"Position {number}", note, [_sample(name, row) for name, row in rows.items()], folded=number > 3)


def _sample(name: str, row: Row) -> Sample:
    reply = row["students"].get("", {})
    move = reply.get("move") if reply.get("gain") is not None else None
    caption = [f"The student plays {move} ({reply['gain']:+} centipawns)."] if move else []
    caption += [f"False: {', '.join(row['false_claims'])}."] if row["false_claims"] else []
    sample = Sample(name, " ".join(caption), row["text"])
    try:
        drawable = {row["played"], move or row["played"]} <= set(legal_moves(row["fen"]))
    except ValueError as error:
        raise UserError(f"The predictions of {name} are damaged: {error}.") from error
    return replace(sample, picture=board_svg(row["fen"], row["played"], move, size=260)) if drawable else sample


def _write_sheet(tutors: Tutors, request: Request) -> None:
    sheet, key = request.rating_files
    items = [item for rows in _by_episode(tutors)[:RATED] for item in rows.items()]
    Random(1).shuffle(items)
    blind = [[i, r["fen"], r["played"], r["style"], r["text"], None, None, None] for i, (_, r) in enumerate(items, 1)]
    write_table(sheet, ["item", "fen", "move_played", "style", "message", "accurate", "helpful", "in_style"], blind)
    write_table(key, ["item", "tutor", "id"], [[i, name, row["id"]] for i, (name, row) in enumerate(items, 1)])
    print(f"Wrote {sheet} for raters, and its key to {key}.")
