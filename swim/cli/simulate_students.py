"""`swim simulate` for a run of students: answer a problem, with or without guidance."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

from swim.cli.options import own_class
from swim.core.errors import UserError
from swim.core.records import describe_left_out

COLUMNS = ["student", "problem", "wrong_answer", "guidance", "simulated_answer"]


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="swim simulate", description="Answer problems as a simulated student.", allow_abbrev=False
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="A finished run of a pooled or a students recipe.")
    add("--student", metavar="ID", help="A pseudonym or a name from the data. By default, every student in turn.")
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of("--problem", metavar="TEXT", help="A math problem, a chess position as FEN, or an essay topic.")
    one_of("--problems", type=Path, metavar="TABLE", help="A problem a row; also student, answer, guidance, choices.")
    add("--guidance", metavar="TEXT", help="What a tutor says about the first answer. The revised one is given.")
    add("--answer", metavar="TEXT", help="The first answer. By default, the simulated student's own.")
    add("--choices", metavar="A|B|...", help="Choose among these answers.")
    add("-n", type=int, default=1, help="Answers for each problem and student (default: 1).")
    add("--temperature", type=float, help="0 gives the likeliest answer. The default is 0, or 1 with -n.")
    add("--seed", type=int, default=0, help="Another seed gives other samples (default: 0).")
    add("--out", type=Path, metavar="FILE", help="Write an .xlsx, .csv, .tsv, .jsonl or .parquet file, not the screen.")
    add("--overwrite", action="store_true", help="Replace FILE if it exists.")
    add("--device", choices=["cpu", "cuda"], help="By default, a GPU if there is one.")
    add("--prompter-class", type=own_class, metavar="MODULE.CLASS", help="The prompter's class, if it is your own.")
    return parser.parse_args(argv)


def main(argv: list[str]) -> None:
    options = parse(argv)

    from swim.students.stored import Question, StoredRoster
    from swim.tables.output_file import check_output
    from swim.tables.writing import write_table

    if options.n < 1:
        raise UserError("-n must be at least 1.")
    if options.out:
        check_output(options.out, options.overwrite, options.problems)
    roster = StoredRoster.read(options.run, options.prompter_class)
    questions = [
        Question(row["problem"], roster.find(student), row["answer"], row["guidance"], row["choices"] or ())
        for row in _rows(options)
        for student in ([row["student"]] if row["student"] else roster.students)
        for _ in range(options.n)
    ]
    if any(question.wrong_answer and question.guidance is None for question in questions):
        raise UserError("--answer is the first answer, which --guidance responds to. Give that too.")
    unanswered = [i for i, q in enumerate(questions) if q.guidance is not None and q.wrong_answer is None]
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        first = [roster.record(replace(questions[i], guidance=None)) for i in unanswered]
        records = {i: roster.record(questions[i]) for i in sorted(set(range(len(questions))) - set(unanswered))}
    for remark in dict.fromkeys(str(remark.message) for remark in remarks):
        print(remark)
        warnings.filterwarnings("ignore", remark)

    from swim.runs.console import quiet_libraries
    from swim.students.simulator import StudentSimulator

    quiet_libraries()
    simulator = StudentSimulator(roster, options.device)
    temperature = float(options.n > 1) if options.temperature is None else options.temperature
    for i, answer in zip(unanswered, simulator.respond(first, temperature, options.seed), strict=True):
        questions[i] = replace(questions[i], wrong_answer=answer)
        records[i] = roster.record(questions[i])
    answers = simulator.respond([records[i] for i in range(len(questions))], temperature, options.seed)
    rows = [[q.student, q.problem, q.wrong_answer, q.guidance, a] for q, a in zip(questions, answers, strict=True)]
    if options.out:
        write_table(options.out, COLUMNS, rows)
        print(f"Wrote {len(rows):,} simulated answers to {options.out}")
        return
    for question, answer in zip(questions, answers, strict=True):
        before = "" if question.guidance is None else f"{question.wrong_answer}, and after guidance: "
        print(f"{question.student}: {before}{answer}")


def _rows(options: argparse.Namespace) -> list[dict]:
    """Each problem, with the options filling in what its row leaves empty."""
    from swim.students.columns import NAMES, Columns

    given = {name: getattr(options, name) for name in ("problem", "student", "answer", "guidance", "choices")}
    if options.problem is not None:
        return [given]
    if not options.problems:
        raise UserError("Give the problem to answer with --problem TEXT, or a table of them with --problems TABLE.")
    table = Columns(options.problems, {name: NAMES[name] for name in given}, ["problem"])
    rows = [given | {name: cell for name, cell in cells.items() if cell} for _, _, cells in table.rows(["problem"])]
    if table.left_out:
        print(describe_left_out(table.left_out))
    return [row | {"answer": None} if row["guidance"] is None else row for row in rows]
