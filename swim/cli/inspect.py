"""`swim inspect`: what a recipe's data holds, without loading any model."""

from pathlib import Path
from statistics import median

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swim.cli.inspect_students import describe_students
from swim.core.episode import SPLITS
from swim.core.errors import UserError
from swim.core.records import Corpus, describe_left_out
from swim.core.runs import write_jsonl
from swim.runs.console import quiet_lightning
from swim.runs.plan import make_plan
from swim.runs.preflight import check_usable
from swim.students.data import StudentDataModule


def main(verb: str, args: list[str]) -> None:
    quiet_lightning()
    plan = make_plan(verb, args)
    data, dump = plan.data, plan.recipe.config.dump and Path(plan.recipe.config.dump)
    if dump and data.path and dump.resolve() == data.path.resolve():
        raise UserError(f"--dump {dump} would overwrite the data. Name another file.")
    if isinstance(data, StudentDataModule):
        describe_students(data)
    else:
        describe(data.corpus)
    print(*data.corpus.notes, describe_left_out(data.corpus.left_out), sep="\n")
    if dump:
        write_jsonl(dump, (example.dump() for example in data.corpus.examples))
        print(f"Wrote {dump}")
    if dump and data.corpus.left_out:
        write_jsonl(whole_list := dump.with_suffix(".left-out.jsonl"), map(vars, data.corpus.left_out))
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
