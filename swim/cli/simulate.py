"""`swim simulate`: write essays for target score profiles."""

import argparse
import warnings
from collections import Counter
from pathlib import Path

from swim.cli import simulate_students
from swim.cli.options import add_shared_options, own_class
from swim.domains.essays.drawing import Drawing
from swim.students.stored import holds_students

STUDENT_OPTIONS = ("--student", "--problem", "--problems")


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="swim simulate",
        description="Write essays for target score profiles. Traits left out are filled from real essays.",
        epilog="For a run of chess, L2 or math students, see: swim simulate --student ID --help",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="A finished SFT or GRPO run.")
    one_of = parser.add_mutually_exclusive_group(required=True).add_argument
    one_of("--profile", action="append", metavar="TRAIT=SCORE,...", help="One profile: ideas=4,conventions=1")
    one_of("--profiles", type=Path, metavar="TABLE", help="A profile a row: trait columns, and task and id if wanted.")
    one_of("--cohort", action="store_true", help="Draw the profiles from those of the training essays.")
    add("-n", type=int, default=1, help="Essays for each profile, or in the cohort (default: 1).")
    add("--task", metavar="NAME", help="The task to write on. Without one, a cohort covers them all.")
    add("--task-text", metavar="TEXT", help="A new assignment, scored on the traits of --task.")
    add("--passage", metavar="TEXT", help="The source passage of the new assignment.")
    add("--seed", type=int, default=0, help="Another seed gives other essays (default: 0).")
    add("--best-of", type=int, default=1, metavar="N", help="Keep the closest of N draws, by the verifier.")
    add("--temperature", type=float, default=1.0, help="1 (default) samples the model as it is; 0 is greedy.")
    add("--allow-copies", action="store_true", help="Mark an essay that copies a training essay; do not redraw it.")
    add("--batch-size", type=int, default=Drawing.batch_size, metavar="N", help="Texts drawn between saves.")
    add_shared_options(parser)
    add("--prompter-class", type=own_class, metavar="MODULE.CLASS", help="The prompter's class, if it is your own.")
    return parser.parse_args(argv)


def main(argv: list[str]) -> None:
    if any(arg.partition("=")[0] in STUDENT_OPTIONS or holds_students(arg) for arg in argv):
        return simulate_students.main(argv)
    options = parse(argv)

    from swim.domains.essays.targets import Planner
    from swim.tables.output_file import check_output

    drawing = Drawing(options.best_of, options.temperature, options.allow_copies, options.batch_size)
    check_output(options.out, options.overwrite, options.profiles)
    profile = options.profile and ",".join(options.profile)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        targets = Planner.load(options.run).plan(
            profile, options.profiles, options.task, options.n, options.seed, options.task_text, options.passage
        )
    for remark in remarks:
        print(remark.message)

    from tqdm import tqdm

    from swim.core.hardware import keep_freed_memory
    from swim.domains.essays.simulator import Simulator
    from swim.runs.console import quiet_libraries

    quiet_libraries()
    keep_freed_memory()
    simulator = Simulator.load(options.run, options.device, options.prompter_class, options.scorer_class)
    written, notes = 0, Counter[str]()
    try:
        with tqdm(desc="Simulating", total=len(targets), unit="essay") as bar:
            for batch in simulator.batches(targets, drawing, options.out):
                written += sum(bool(essay.text) for essay in batch)
                notes.update(note for essay in batch for note in essay.notes)
                bar.update(len(batch))
    finally:
        if written or notes:
            print(f"Wrote {written:,} of {len(targets):,} simulated essays to {options.out}")
        for note, count in notes.items():
            print(f"  {count:,} with the note: {note}")
