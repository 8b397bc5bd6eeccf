"""The wheel, used outside the checkout and with no extra to import."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.running import QUIET

ROOT = Path(__file__).parents[1]
SHIPPED = {"swim": "swim", "recipes": "swim/recipes", "lightning_configs": "swim/lightning_configs"}
EXTRAS = ["bitsandbytes", "chess", "datasets", "openai", "resvg_py", "spacy", "trl", "vllm", "xopen"]
PROGRAM = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import swim, swim.cli
assert swim.__file__.startswith(sys.argv[1]), swim.__file__
swim.cli.run(sys.argv[2:])
for command in (["report", "run"], ["simulate", "run", "--problem=1 + 1?"], ["inspect", "--config=recipes/grpo.yaml"]):
    swim.cli.run(command)
try:
    swim.cli.run(["inspect", "--config=recipes/chess/tutor_grpo.yaml"])
except swim.UserError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source, built = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheel")
    for name in SHIPPED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(built)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(built.glob("*.whl"))) as archive:
        archive.extractall(built / "site")
    return built / "site"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_wheel_holds_every_file(wheel):
    assert files_in(wheel) >= {place / file for name, place in SHIPPED.items() for file in files_in(ROOT / name)}


def test_the_wheel_works_in_an_empty_folder_without_extras(wheel, tiny_llama, tmp_path):
    fit = ["fit", "--config=recipes/math/pooled.yaml", *QUIET, f"--model.backbone.name={tiny_llama}", "--run_dir=run"]
    command = [sys.executable, "-c", PROGRAM, wheel, *fit, "--trainer.max_steps=1", "--data.max_eval=3"]
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": wheel}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-4000:]
    assert "480 records" in result.stdout
    assert "pip install '.[chess]'" in result.stdout
