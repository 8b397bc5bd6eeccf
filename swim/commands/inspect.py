"""`swim inspect`: what a recipe's data holds, without loading any model."""

import argparse
from pathlib import Path
from statistics import median

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swim.core.errors import UserError
from swim.core.records import SPLITS, Corpus


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="swim inspect",
        usage="swim inspect --config RECIPE [--dump FILE.jsonl] [options of `swim fit`, such as --data.path]",
        description="Show counts, splits, lengths and every row that was left out.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--dump", type=Path, metavar="FILE.jsonl", help="Also write every record, one JSON object a line."
    )
    options, recipe_args = parser.parse_known_args(argv)

    from swim.commands.console import quiet_libraries
    from swim.commands.inspect_students import describe_students
    from swim.commands.recipe import Recipe
    from swim.core.runs import write_jsonl
    from swim.domains.students.data import StudentDataModule

    quiet_libraries()
    data = Recipe("inspect", recipe_args).instantiate("data")
    if options.dump and data.path and options.dump.resolve() == data.path.resolve():
        raise UserError(f"--dump {options.dump} would overwrite the data. Name another file.")
    if isinstance(data, StudentDataModule):
        describe_students(data)
    else:
        describe(data.corpus)
    if options.dump:
        write_jsonl(options.dump, (example.dump() for example in data.corpus.examples))
        print(f"Wrote {options.dump}")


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
    for note in corpus.notes:
        print(note)
    print(f"Rows left out: {len(corpus.left_out)}")
    for row in corpus.left_out:
        print(f"  {row.where}: {row.reason}")
