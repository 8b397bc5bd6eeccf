"""The `swim` command. It imports a verb's code only when that verb is run."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from safetensors import SafetensorError

from swim import __version__
from swim.core.errors import UserError

VERBS = {
    "fit": ("train", "Train a recipe, after the stages it needs, and test it."),
    "validate": ("train", "Evaluate a trained recipe on the validation split."),
    "test": ("train", "Evaluate a trained recipe on the test split."),
    "predict": ("train", "Write a trained recipe's outputs for the test split, unscored."),
    "inspect": ("inspect", "Show a recipe's data: counts, splits, lengths and rows left out."),
    "init": ("init", "Draft a rubric and recipes from a spreadsheet of scored essays."),
    "simulate": ("simulate", "Write essays for target score profiles, or a student's answers."),
    "advise": ("advise", "Ask a trained chess tutor about a move."),
    "score": ("score", "Add a verifier's scores to a table of essays."),
    "report": ("report", "Compare runs on one self-contained HTML page."),
    "share": ("share", "Copy a run without the names and words of real students."),
}
USAGE = "\n".join(
    [
        "usage: swim COMMAND [options]\n",
        "Train language models to behave like real students.\n",
        *(f"  {verb:<10}{summary}" for verb, (_, summary) in VERBS.items()),
        "\nFirst run:  swim fit --config recipes/grpo.yaml",
        "Options:    swim COMMAND --help",
    ]
)


def run(argv: list[str]) -> None:
    verb, *options = argv or ["--help"]
    if verb in ("-h", "--help"):
        print(USAGE)
    elif verb == "--version":
        print(f"swim {__version__}")
    elif verb not in VERBS:
        raise UserError(f"There is no command {verb!r}. The commands are {', '.join(VERBS)}.")
    else:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # for the user's own classes, as under `python -m`
        module, _ = VERBS[verb]
        try:
            import_module("swim.runs.fitting" if module == "train" else f"swim.cli.{module}").main(
                argv if module == "train" else options
            )
        except SafetensorError as error:
            raise UserError(f"A .safetensors file of the run is damaged ({error}). Restore it from a copy.") from error


def main() -> None:
    gc.set_threshold(100_000)  # by default, a quarter of PyTorch's import goes to looking for garbage
    try:
        run(sys.argv[1:])
    except (UserError, OSError) as error:
        sys.exit(f"swim: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # and a second more on the way out
