"""What a command prints."""

import logging
import shlex
import warnings

from swim.core.families import FAMILIES, PROMPTERS
from swim.core.runs import GENERATOR, Manifest, Run, read_json
from swim.runs.reopening import stored_family
from swim.students.results import results_table, without_split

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


def quiet_lightning() -> None:
    """Drop notices that a user of swim can do nothing about."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings(
        "ignore", message=r".*(LeafSpec|returned `?None|module\(s\) in eval mode|sync_dist=True|not resumable).*"
    )


def metrics_table(run: Run) -> str:
    metrics = read_json(run.metrics)
    lines = [f"  {k:<24}{v:.3f}" for k, v in metrics.items() if k.partition("/")[2] in HEADLINES]
    return "\n".join(
        [results_table(metrics), *lines]
        if stored_family(run) == "students" and "plain_records" in without_split(metrics)
        else lines
    )


def next_step(run: Run) -> str:
    manifest, commands = Manifest.read(run.model), ["swim report {run} --out report.html"]
    if manifest.is_scorer:
        commands.insert(0, "swim score {run} YOUR_TABLE --out scored.xlsx")
    elif manifest.kind == GENERATOR and manifest.family in FAMILIES:
        own_class = "" if manifest.settings["prompt"].get("kind") in PROMPTERS else " --prompter-class YOUR_CLASS"
        commands.insert(0, FAMILIES[manifest.family].next_step + own_class)
    return f"Try next: {', or '.join(commands).format(run=shlex.quote(str(run.path)))}"
