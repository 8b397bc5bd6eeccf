"""What a command prints."""

import logging
import warnings

from swim.core.runs import Run, read_json
from swim.domains.tutor_runs import is_tutor
from swim.students.results import has_results, results_table
from swim.students.stored import holds_students

HEADLINES = (
    "qwk",
    "length_qwk",
    "rater_qwk",
    "par",
    "loss",
    "failed",
    "refused",
    "class_f1",
    "flag_f1",
    "reward",
    "gain",
    "gain_no_guidance",
    "false_claims",
    "style_match",
    "leakage",
)


def quiet_libraries() -> None:
    """Drop notices that a user of swim can do nothing about."""
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings(
        "ignore", message=r".*(LeafSpec|returned `?None|module\(s\) in eval mode|sync_dist=True|not resumable).*"
    )

    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()


def metrics_table(run: Run) -> str:
    metrics = read_json(run.metrics)
    lines = [f"  {k:<24}{v:.3f}" for k, v in metrics.items() if k.partition("/")[2] in HEADLINES]
    return "\n".join([results_table(metrics), *lines] if has_results(metrics) else lines)


def next_step(run: Run, generates: bool) -> str:
    if holds_students(run.path):
        return f"Try next: swim simulate {run.path} --problem TEXT, or swim report {run.path} --out report.html"
    if is_tutor(read_json(run.metrics)):
        return f"Try next: swim advise {run.path} --fen FEN --move MOVE, or swim report {run.path} --out report.html"
    if generates:
        return f"Try next: swim simulate {run.path} --cohort -n 20 --out class.xlsx"
    if any(name.endswith("qwk_undefined") for name in read_json(run.metrics)):
        return f"Try next: swim score {run.path} YOUR_TABLE --out scored.xlsx"
    return f"Try next: swim report {run.path} --out report.html"
