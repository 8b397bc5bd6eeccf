"""What a command prints."""

import logging
import warnings

from swim.core.runs import Run, read_json

HEADLINES = ("qwk", "length_qwk", "rater_qwk", "par", "loss")


def quiet_libraries() -> None:
    """Drop notices that a user of swim can do nothing about."""
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings(
        "ignore", message=r".*(LeafSpec|returned None|module\(s\) in eval mode|sync_dist=True|not resumable).*"
    )

    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()


def metrics_table(run: Run) -> str:
    metrics = read_json(run.metrics)
    return "\n".join(f"  {k:<18}{v:.3f}" for k, v in metrics.items() if k.partition("/")[2] in HEADLINES)


def next_step(run: Run, generates: bool) -> str:
    if generates:
        return f"Try next: swim simulate {run.path} --cohort -n 20 --out class.xlsx"
    return f"Try next: swim score {run.path} YOUR_TABLE --out scored.xlsx"
