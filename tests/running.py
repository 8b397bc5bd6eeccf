"""Run the command line from tests."""

import io
import os
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

from swim import cli

QUIET = ("--wandb.mode=disabled", "--trainer.enable_progress_bar=false", "--trainer.precision=32-true")


RECIPES_RUN = os.environ.get("SWIM_TEST_RECIPES_RUN")
"""A file that gathers the recipes of every command that ended in a run. CI checks that none is missing."""
opened = set()
if RECIPES_RUN:
    sys.addaudithook(
        lambda event, args: event == "open" and str(args[0]).endswith(".yaml") and opened.add(str(args[0]))
    )


def run_swim(folder, *args):
    opened.clear()
    with chdir(folder), redirect_stdout(io.StringIO()) as output:
        cli.run([str(arg) for arg in args])
    if RECIPES_RUN and args[0] in ("fit", "test") and "\nRun: " in f"\n{output.getvalue()}":
        with Path(RECIPES_RUN).open("a") as file:
            file.writelines(f"{os.path.realpath(name)}\n" for name in opened)
    return output.getvalue()


def printed_run(output):
    return Path([line for line in output.splitlines() if line.startswith("Run: ")][-1].removeprefix("Run: "))
