"""The manual's commands and code work as written.

On the pages in WALKS, every `sh` and `python` block is run in order, with tiny models and a step or two of training.
On the others, every `swim` command in a block is parsed. `<!-- not run: REASON -->` on the line above a block exempts
it from running. A block with a `title` quotes that file.
"""

import os
import re
import shlex
import shutil
import sys
import tomllib
from functools import wraps
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from jsonargparse import Namespace

from swim import cli
from swim.cli import options
from swim.runs import stages
from swim.runs.parsing import as_layer
from swim.runs.recipe import Recipe
from tests.running import printed_run, run_swim

ROOT = Path(__file__).parents[1]
PRACTICE = ROOT / "swim/domains/essays/practice/essays.csv"
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
WALKS = [
    ["README.md"],
    ["docs/tutorial.md", "docs/simulating.md"],
    ["docs/tutorial-students.md"],
    ["docs/extending.md"],
]
"""The pages of one walk are followed in one folder."""
BLOCK = re.compile(r'^(<!-- not run: [^\n]+ -->\n)?```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
SMALL = {
    "max_steps": 1,
    "max_new_tokens": 8,
    "max_eval": 2,
    "max_train": 4,
    "max_held_out": 2,
    "max_guided_held_out": 3,
    "eval_samples": 1,
    "group_size": 2,
    "batch_size": 2,
    "allow_weak_verifier": True,
    "enable_progress_bar": False,
    "precision": "32-true",
}
STAND_INS = {
    "TUTOR_RUN/config.yaml": "recipes/chess/tutor_grpo.yaml",
    "RUN/config.yaml": "recipes/grpo.yaml",
    "RECIPE": "recipes/grpo.yaml",
    "SUBJECT": "math",
    "study/": "recipes/",
    "$k": "0",
}
"""For what a page leaves to the reader, where a command is only parsed."""


class Block(NamedTuple):
    exempt: str
    language: str
    title: str
    code: str


def blocks(page):
    return [Block(*found) for found in BLOCK.findall((ROOT / page).read_text("utf-8"))]


def commands(block):
    lines = block.code.replace("\\\n", " ").splitlines() if block.language in ("sh", "console") else []
    return [line.removeprefix("$ ") for line in lines if block.language == "sh" or line.startswith("$ ")]


@pytest.fixture
def small(monkeypatch, tiny_llama, tiny_t5):
    """Shrinks every recipe once it is parsed, and trains stages in this process."""
    models = {"HuggingFaceTB/SmolLM2-135M-Instruct": tiny_llama, "google-t5/t5-small": tiny_t5}

    def shrunk(value, key=""):
        if isinstance(value, Namespace):
            return Namespace(**{name: shrunk(item, name) for name, item in vars(value).items()})
        if isinstance(value, list):
            return [shrunk(item) for item in value]
        return type(value)(models[value]) if key == "name" and value in models else SMALL.get(key, value)

    def parse_and_shrink(recipe, *args, parse=Recipe.parse_arguments):
        parse(recipe, *args)
        recipe.config = shrunk(recipe.config)
        recipe.config.wandb.mode = "disabled"
        if recipe.config.model.class_path == "swim.SFT" and not recipe.config.model.init_args.backbone:
            recipe.config.model.init_args.backbone = Namespace(name=str(tiny_llama))

    monkeypatch.setattr(Recipe, "parse_arguments", parse_and_shrink)
    monkeypatch.setattr(
        stages, "_run", lambda name, stage: cli.run(["fit", "--config", as_layer(stage.resolved())]) or 0
    )


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The working directory, with the files that the pages take a reader to have."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("runs"))
    essays = pd.read_csv(shutil.copy(PRACTICE, tmp_path))
    essays.to_excel(tmp_path / "essays.xlsx", index=False)
    essays[["task", "ideas"]].head(2).to_csv(tmp_path / "pupils.csv", index=False)
    words = pd.read_csv(ROOT / "examples/spelling.csv").set_axis(["student", "time", "problem", "answer"], axis=1)
    words.assign(key=words.problem).groupby("student").head(10).to_csv(tmp_path / "answers.csv", index=False)
    for essay in essays[essays.task == "recess"].itertuples():
        (folder := tmp_path / "examples" / "ESSAYS" / str(essay.conventions)).mkdir(parents=True, exist_ok=True)
        (folder / f"{essay.id}.txt").write_text(essay.text, "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for module in (tmp_path / "examples").glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize("pages", WALKS, ids=lambda pages: pages[-1])
def test_a_reader_can_follow_the_pages(pages, small, readers_folder):
    """RUN stands for the folder that the last `swim fit` printed."""
    run, names = None, {}
    for block in (block for page in pages for block in blocks(page) if not (block.exempt or block.title)):
        if block.language == "python":
            exec(block.code.replace('"RUN"', repr(str(run))), names)
        for line in commands(block):
            program, *args = (str(run) if word == "RUN" else word for word in shlex.split(line, comments=True))
            assert program in ("swim", "cd"), f"Mark the block with `{line}` as not run."
            if program == "cd":
                os.chdir(*args)
                continue
            output = run_swim(Path.cwd(), *args)
            run = printed_run(output) if args[0] == "fit" else run
            assert "--out" not in args or Path(args[args.index("--out") + 1]).exists()
    assert (run / "metrics.json").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if not any(page in pages for pages in WALKS)])
def test_commands_are_accepted(page, monkeypatch, tmp_path):
    def parse_only(function, *args, call=options.call):
        call(wraps(function)(lambda **_: None), *args)

    monkeypatch.setattr(options, "call", parse_only)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    text = "\n".join(line for block in blocks(page) if not block.exempt for line in commands(block))
    for placeholder, stand_in in STAND_INS.items():
        text = text.replace(placeholder, stand_in)
    for command in re.findall(r"(?:^|&& |; do )swim (.*?)(?=; done| &&|$)", text, re.MULTILINE):
        verb, *args = shlex.split(command, comments=True)
        if verb not in cli.RECIPE_VERBS:
            cli.run([verb, *args])
        elif not any(arg.endswith(".help") for arg in args):
            Recipe(verb, args)


@pytest.mark.parametrize("page", PAGES)
def test_quoted_files_and_named_verbs_exist(page):
    for block in blocks(page):
        assert not block.title or block.code == (ROOT / block.title).read_text("utf-8")
    assert set(re.findall(r"`swim ([a-z]+)", (ROOT / page).read_text("utf-8"))) <= cli.VERBS.keys()


def test_the_readme_links_to_files_that_exist():
    """The site's build checks the other pages."""
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_the_walkthrough_names_code_that_exists():
    named = re.findall(r"`([\w/]+\.py)`,\s+`(\w+)`", (ROOT / "docs/walkthrough.md").read_text("utf-8"))
    assert len(named) > 10
    for file, name in named:
        assert re.search(rf"(def|class) {name}\b", (ROOT / "swim" / file).read_text("utf-8")), f"{file} has no {name}"


def test_every_page_is_in_the_navigation():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = {f"docs/{page}" for section in sections for pages in section.values() for page in pages}
    assert listed == set(PAGES) - {"README.md"}, "Bring `nav` in zensical.toml in line with docs/."
