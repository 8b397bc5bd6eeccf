"""Run the command line from tests."""

import io
from contextlib import chdir, redirect_stdout
from pathlib import Path

from swim import cli

QUIET = ("--wandb.mode=disabled", "--trainer.enable_progress_bar=false", "--trainer.precision=32-true")


def run_swim(folder, *args):
    with chdir(folder), redirect_stdout(io.StringIO()) as output:
        cli.run([str(arg) for arg in args])
    return output.getvalue()


def printed_run(output):
    return Path([line for line in output.splitlines() if line.startswith("Run: ")][-1].removeprefix("Run: "))
