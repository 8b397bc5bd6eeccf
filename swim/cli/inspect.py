"""`swim inspect`: what a recipe's data holds, without loading any model."""

import argparse
from pathlib import Path
from statistics import median

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swim.core.errors import UserError
from swim.core.records import SPLITS, Corpus, describe_left_out


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="swim inspect",
        usage="swim inspect --config RECIPE [--dump FILE.jsonl] [options of `swim fit`, such as --data.path]",
        description="Show counts, splits, lengths and what was left out, and check that `swim fit` can use it.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--dump", type=Path, metavar="FILE.jsonl", help="Also write every record, one JSON object a line."
    )
    options, recipe_args = parser.parse_known_args(argv)

    from swim.cli.inspect_students import describe_students
    from swim.core.runs import write_jsonl
    from swim.runs.console import quiet_libraries
    from swim.runs.plan import make_plan
    from swim.runs.preflight import check_usable
    from swim.students.data import StudentDataModule

    quiet_libraries()
    plan = make_plan("inspect", recipe_args)
    data = plan.data
    if options.dump and data.path and options.dump.resolve() == data.path.resolve():
        raise UserError(f"--dump {options.dump} would overwrite the data. Name another file.")
    if isinstance(data, StudentDataModule):
        describe_students(data)
    else:
        describe(data.corpus)
    print(*data.corpus.notes, describe_left_out(data.corpus.left_out), sep="\n")
    if options.dump:
        write_jsonl(options.dump, (example.dump() for example in data.corpus.examples))
        print(f"Wrote {options.dump}")
    if options.dump and data.corpus.left_out:
        write_jsonl(whole_list := options.dump.with_suffix(".left-out.jsonl"), map(vars, data.corpus.left_out))
        print(f"Wrote all that was left out to {whole_list}")
    check_usable(plan)


def describe(corpus: Corpus) -> None:
    table = Table("Task", *SPLITS, "Words: min, median, max", "Traits", box=None)
    for name, task in corpus.rubric.tasks.items():
        examples = [example for example in corpus.examples if example.task == name]
        words = [len(example.text.split()) for example in examples] or [0]
        table.add_row(
            Text(name),
            *(str(sum(example.split == split for example in examples)) for split in SPLITS),
            f"{min(words)}, {median(words):.0f}, {max(words)}",
            Text(", ".join(f"{trait} {s.show(s.min)}-{s.show(s.max)}" for trait, s in task.traits.items())),
        )
    counts = ", ".join(f"{sum(e.split == split for e in corpus.examples):,} {split}" for split in SPLITS)
    print(f"{len(corpus.examples):,} records: {counts}")
    if table.rows:
        Console().print(table)
