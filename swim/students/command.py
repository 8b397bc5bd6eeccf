"""`swim simulate` for a run of students: answer a problem, with or without guidance."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from swim.core.errors import UserError
from swim.core.records import describe_left_out
from swim.students.columns import NAMES, Columns
from swim.students.stored import Question, StoredRoster
from swim.tables.output_file import check_output
from swim.tables.writing import write_table

COLUMNS = ["student", "problem", "wrong_answer", "guidance", "simulated_answer"]


def simulate(
    run: Path,
    *,
    student: str | None = None,
    problem: str | None = None,
    problems: Path | None = None,
    guidance: str | None = None,
    answer: str | None = None,
    choices: str | None = None,
    n: int = 1,
    temperature: float | None = None,
    seed: int = 0,
    out: Path | None = None,
    overwrite: bool = False,
    device: Literal["cpu", "cuda"] | None = None,
    prompter_class: type | None = None,
) -> None:
    """Answer problems as a simulated student.

    Args:
        run: A finished run of a pooled or a students recipe.
        student: A pseudonym or a name from the data. By default, every student in turn.
        problem: A math problem, a chess position as FEN, or an essay topic.
        problems: A table with a problem a row, and any of student, answer, guidance and choices.
        guidance: What a tutor says about the first answer. The revised one is given.
        answer: The first answer. By default, the simulated student's own.
        choices: Choose among these answers, given as A|B|C.
        n: Answers for each problem and student.
        temperature: 0 gives the likeliest answer. The default is 0, or 1 with -n.
        seed: Another seed gives other samples.
        out: Write an .xlsx, .csv, .tsv, .jsonl or .parquet file, and not to the screen.
        overwrite: Replace that file if it exists.
        device: By default, a GPU if there is one.
        prompter_class: The MODULE.CLASS of the subject or prompter, if it is your own.
    """
    if n < 1:
        raise UserError("-n must be at least 1.")
    if (problem is None) == (problems is None):
        raise UserError("Give the problem to answer with --problem TEXT, or a table of them with --problems TABLE.")
    if out:
        check_output(out, overwrite, problems)
    given = {"problem": problem, "student": student, "answer": answer, "guidance": guidance, "choices": choices}
    questions = _questions(StoredRoster.read(run, prompter_class), _rows(problems, given) if problems else [given], n)

    from swim.students.simulator import StudentSimulator  # only now, so that a mistake does not wait for torch

    simulator = StudentSimulator.load(run, device, prompter_class)
    temperature = float(n > 1) if temperature is None else temperature
    unanswered = [i for i, q in enumerate(questions) if q.guidance is not None and q.wrong_answer is None]
    first_answers = simulator.ask([replace(questions[i], guidance=None) for i in unanswered], temperature, seed)
    for i, first in zip(unanswered, first_answers, strict=True):
        questions[i] = replace(questions[i], wrong_answer=first)
    answered = list(zip(questions, simulator.ask(questions, temperature, seed), strict=True))

    if out:
        write_table(out, COLUMNS, [[q.student, q.problem, q.wrong_answer, q.guidance, reply] for q, reply in answered])
        print(f"Wrote {len(answered):,} simulated answers to {out}")
        return
    for question, reply in answered:
        before = "" if question.guidance is None else f"{question.wrong_answer}, and after guidance: "
        print(f"{question.student}: {before}{reply}")


def _rows(path: Path, given: dict[str, Any]) -> list[dict[str, Any]]:
    """Each problem, with the options filling in what its row leaves empty."""
    table = Columns(path, {name: NAMES[name] for name in given}, ["problem"])
    rows = [given | {name: cell for name, cell in cells.items() if cell} for _, _, cells in table.rows(["problem"])]
    if table.left_out:
        print(describe_left_out(table.left_out))
    return [row | {"answer": None} if row["guidance"] is None else row for row in rows]


def _questions(roster: StoredRoster, rows: list[dict[str, Any]], repeats: int) -> list[Question]:
    questions = [
        Question(row["problem"], roster.find(student), row["answer"], row["guidance"], row["choices"] or ())
        for row in rows
        for student in ([row["student"]] if row["student"] else roster.students)
    ]
    for question in questions:
        if question.wrong_answer and question.guidance is None:
            raise UserError("--answer is the first answer, which --guidance responds to. Give that too.")
        roster.record(replace(question, guidance=None) if question.wrong_answer is None else question)  # it may refuse
    return [question for question in questions for _ in range(repeats)]
