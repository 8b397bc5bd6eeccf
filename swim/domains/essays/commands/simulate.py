"""`swim simulate`: write essays for target score profiles."""

from collections import Counter
from pathlib import Path
from typing import Literal

from swim.core.errors import UserError
from swim.domains.essays.drawing import Drawing


def simulate(
    run: Path,
    *,
    out: Path,
    overwrite: bool = False,
    profile: list[str] | None = None,
    profiles: Path | None = None,
    cohort: bool = False,
    n: int = 1,
    task: str | None = None,
    task_text: str | None = None,
    passage: str | None = None,
    seed: int = 0,
    best_of: int = 1,
    temperature: float = 1.0,
    allow_copies: bool = False,
    batch_size: int = Drawing.batch_size,
    device: Literal["cpu", "cuda"] | None = None,
    scorer_class: type | None = None,
    prompter_class: type | None = None,
) -> None:
    """Write essays for target score profiles. Traits left out are filled from real essays.

    For a run of chess, L2 or math students, see: swim simulate --student ID --help

    Args:
        run: A finished SFT or GRPO run.
        out: An .xlsx, .csv, .tsv, .jsonl or .parquet file.
        overwrite: Replace that file if it exists.
        profile: One profile, such as ideas=4,conventions=1.
        profiles: A table with a profile a row: trait columns, and task and id if wanted.
        cohort: Draw the profiles from those of the training essays.
        n: Essays for each profile, or in the cohort.
        task: The task to write on. Without one, a cohort covers them all.
        task_text: A new assignment, scored on the traits of --task.
        passage: The source passage of the new assignment.
        seed: Another seed gives other essays.
        best_of: Keep the closest of so many draws, by the verifier.
        temperature: 1 samples the model as it is; 0 is greedy.
        allow_copies: Mark an essay that copies a training essay; do not redraw it.
        batch_size: Texts drawn between saves.
        device: By default, a GPU if there is one.
        scorer_class: The verifier's MODULE.CLASS, if it is your own.
        prompter_class: The prompter's MODULE.CLASS, if it is your own.
    """
    from swim.domains.essays.targets import Planner
    from swim.tables.output_file import check_output

    if sum(map(bool, (profile, profiles, cohort))) != 1:
        raise UserError("Give one of --profile, --profiles and --cohort.")
    drawing = Drawing(best_of, temperature, allow_copies, batch_size)
    check_output(out, overwrite, profiles)
    targets = Planner.load(run).plan(
        ",".join(profile) if profile else None, profiles, task, n, seed, task_text, passage
    )

    from tqdm import tqdm

    from swim.core.hardware import keep_freed_memory
    from swim.domains.essays.simulator import Simulator

    keep_freed_memory()
    simulator = Simulator.load(run, device, prompter_class, scorer_class=scorer_class)
    written, notes = 0, Counter[str]()
    try:
        with tqdm(desc="Simulating", total=len(targets), unit="essay") as bar:
            for batch in simulator.batches(targets, drawing, out):
                written += sum(bool(essay.text) for essay in batch)
                notes.update(note for essay in batch for note in essay.notes)
                bar.update(len(batch))
    finally:
        if written or notes:
            print(f"Wrote {written:,} of {len(targets):,} simulated essays to {out}")
        for note, count in notes.items():
            print(f"  {count:,} with the note: {note}")
