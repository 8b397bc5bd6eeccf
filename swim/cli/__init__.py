"""The `swim` command. It imports a verb's code only when that verb is run."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from swim import __version__
from swim.core.errors import Remark, UserError

RECIPE_VERBS = {
    "fit": ("cli.fit", "Train a recipe, after the stages it needs, and test it."),
    "validate": ("cli.fit", "Evaluate a trained recipe on the validation split."),
    "test": ("cli.fit", "Evaluate a trained recipe on the test split."),
    "predict": ("cli.fit", "Write a trained recipe's outputs for the test split, unscored."),
    "inspect": ("cli.inspect", "Show a recipe's data, and check that it can be trained on."),
}
"""Their options are those of the classes that a recipe names."""
OTHER_VERBS = {
    "init": ("domains.essays.commands.init", "Draft a rubric and recipes from a spreadsheet of scored essays."),
    "simulate": ("domains.essays.commands.simulate", "Write essays for target score profiles, or a student's answers."),
    "advise": ("domains.chess.tutor.command", "Ask a trained chess tutor about a move."),
    "score": ("domains.essays.commands.score", "Add a verifier's scores to a table of essays."),
    "chat": ("cli.chat", "Play the tutor to a simulated student, in the terminal."),
    "serve": ("cli.serve", "Serve a run's students as the models of an OpenAI-compatible endpoint."),
    "trial": ("cli.trial", "Find which of several tutors helps a simulated class more."),
    "report": ("cli.report", "Compare runs on one self-contained HTML page."),
    "share": ("cli.share", "Copy a run without the names and words of real students."),
}
"""Each is a function of that name in its module. A verb that is about one subject lies with that subject."""
VERBS = RECIPE_VERBS | OTHER_VERBS
STUDENT_OPTIONS = ("--student", "--problem", "--problems")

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
    verb, *args = argv or ["--help"]
    if verb in ("-h", "--help"):
        print(USAGE)
    elif verb == "--version":
        print(f"swim {__version__}")
    elif verb not in VERBS:
        raise UserError(f"There is no command {verb!r}. The commands are {', '.join(VERBS)}.")
    else:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # for the user's own classes, as under `python -m`
        with _plain_remarks():
            _dispatch(verb, args)


def _dispatch(verb: str, args: list[str]) -> None:
    from swim.cli.options import call

    module = "students.command" if verb == "simulate" and _is_about_students(args) else VERBS[verb][0]
    if verb in RECIPE_VERBS:
        resolve_name(f"swim.{module}:main")(verb, args)
    else:
        call(resolve_name(f"swim.{module}:{verb}"), verb, args)


def _is_about_students(args: list[str]) -> bool:
    from swim.core.runs import Manifest, find_model_dir

    for arg in args:
        with suppress(OSError):  # any argument may be the run, and some are too long for a path
            if model_dir := find_model_dir(arg):
                return Manifest.read(model_dir).family == "students"
    return any(arg.partition("=")[0] in STUDENT_OPTIONS for arg in args)


@contextmanager
def _plain_remarks() -> Iterator[None]:
    """What swim gives a program as a warning, a person gets once, as a sentence."""
    said, show_other = set[str](), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if not issubclass(category, Remark):
            show_other(message, category, *place)
        elif str(message) not in said:
            said.add(str(message))
            print(message)

    with warnings.catch_warnings(action="always", category=Remark):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def main() -> None:
    gc.set_threshold(100_000)  # by default, a quarter of PyTorch's import goes to looking for garbage
    try:
        run(sys.argv[1:])
    except (UserError, OSError) as error:
        sys.exit(f"swim: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if "triton" not in sys.modules:  # it would list every object that is left as a leak
            gc.freeze()  # and a second more on the way out
