"""Write the bundled sample: invented problems, answered by rule-following students, in FoundationalASSIST's format.

Run it with `python -m swim.domains.math.make_sample`.
"""

import csv
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

STUDENTS, PROBLEMS_A_SKILL, ANSWERS_A_STUDENT = 40, 8, 30
BLANK = '<ast-r type="text" marker="1"></ast-r>'


def fraction(top: int, bottom: int) -> str:
    return f"<math><mfrac><mn>{top}</mn><mn>{bottom}</mn></mfrac></math>"


SKILLS: dict[str, Callable[[int, int, int], tuple[str, list[object]]]] = {
    "Order of operations": lambda a, b, c: (
        f"What is {a} + {b} &times; {c}?",
        [a + b * c, (a + b) * c, a + b + c, a * b + c],
    ),
    "Adding fractions": lambda a, b, c: (
        f"Add {fraction(a, 13)} and {fraction(b, 13)}.",
        [f"{a + b}/13", f"{a + b}/26", f"{a * b}/13", a + b],
    ),
    "Area": lambda a, b, c: (
        f"A garden is {a + c} m by {b} m. What is its area?",
        [(a + c) * b, 2 * (a + b + c), a + b + c, (a + c) * b * 2],
    ),
    "Exponents": lambda a, b, c: (
        f"Evaluate <math><msup><mn>{a + b + c}</mn><mn>2</mn></msup></math>.",
        [(a + b + c) ** 2, (a + b + c) * 2, a + b + c + 2, f"{a + b + c}2"],
    ),
    "Decimals": lambda a, b, c: (f"Write {a}{c}% as a decimal.", [f".{a}{c}", f"{a}.{c}", f"{a}{c}", f"0.0{a}{c}"]),
}
"""From three numbers to a problem, its key and three kinds of slip."""


def write(file: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with file.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows([columns, *rows])


def main(folder: Path) -> None:
    rng = Random(0)
    problems: dict[int, tuple[str, str, list[object]]] = {}
    for skill, make in SKILLS.items():
        made = dict(make(rng.randint(2, 6), rng.randint(3, 6), rng.randint(2, 9)) for _ in range(100))
        for body, answers in list(made.items())[:PROBLEMS_A_SKILL]:
            problems[100 + len(problems)] = skill, body, answers
    interactions: list[list[object]] = []
    for student in range(1, STUDENTS + 1):
        habits = {skill: (rng.choice([0.05, 0.2, 0.9]), rng.choice([1, 1, 2, 3])) for skill in SKILLS}
        for day, number in enumerate(rng.sample(sorted(problems), ANSWERS_A_STUDENT)):
            skill, _, answers = problems[number]
            chance, slip = habits[skill]
            time = datetime(2024, 9, 2, 9, tzinfo=UTC) + timedelta(days=day, minutes=student)
            answer = answers[slip if rng.random() < chance else 0]
            interactions.append([len(interactions) + 1, f"synthetic{student:02}", number, answer, time])
    write(folder / "Interactions.csv", ["id", "user_id", "problem_id", "answer_text", "end_time"], interactions)
    write(
        folder / "Problems.csv",
        ["Problem Type", "Answer Types", "Problem Body", "Fill-in Answers", "problem_id"],
        (
            ["Fill-in-the-blank(s)", "Numeric", f"<p>{b}</p><p>{BLANK}</p>", a[0], n]
            for n, (_, b, a) in problems.items()
        ),
    )
    write(folder / "Skills.csv", ["problem_id", "node_name"], ([n, skill] for n, (skill, _, _) in problems.items()))


if __name__ == "__main__":
    main(Path(__file__).parent / "sample")
