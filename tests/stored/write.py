"""Store tiny runs of today's format version, which every later swim has to open."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from swim.core.runs import FORMAT_VERSION, write_text
from tests.running import QUIET
from tests.tiny_models import write_chat_model

MODEL, ROOT_MARK = "swim-tests/tiny", "@ROOT@"


def in_own_hub(root, *arguments):
    """A Hub cache inside the folder lets the runs name their model without a path."""
    environment = os.environ | {
        "HF_HUB_CACHE": str(root / "hub"),
        "XDG_CONFIG_HOME": str(root.parent / "config"),
        "HF_HUB_OFFLINE": "1",
    }
    result = subprocess.run([sys.executable, *arguments], cwd=root, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-4000:]


def train(root):
    repository, commit = root / "hub" / f"models--{MODEL.replace('/', '--')}", "0" * 40
    write_chat_model(repository / "snapshots" / commit, hidden_size=16, intermediate_size=16, head_dim=4)
    write_text(repository / "refs" / "main", commit)
    backbone = [f"--model.backbone.name={MODEL}", "--model.backbone.lora_rank=2"]
    brief = ["--data.max_eval=3", "--model.max_new_tokens=8", "--trainer.max_steps=2"]
    essays, pupils = ["--stages.verifier=linear", *brief], ["--data.students=2", "--data.pool_size=3", *brief]
    for name, recipe, args in (
        ("linear", "asap-small/linear", ["--data=swim.PracticeDataModule"]),
        ("sft", "sft", [*essays, *backbone]),
        ("grpo", "grpo", [*essays, "--stages.sft=sft"]),
        ("pooled", "math/pooled", [*pupils, *backbone]),
        ("students", "math/students", [*pupils, "--stages.pooled=pooled"]),
    ):
        in_own_hub(root, "-m", "swim.cli", "fit", f"--config=recipes/{recipe}.yaml", *QUIET, *args, f"--run_dir={name}")
        config = root / name / "config.yaml"
        config.write_text(config.read_text().replace(str(root), ROOT_MARK))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    os.environ["SWIM_PSEUDONYM_SECRET"] = "tests"  # as in conftest.py
    with TemporaryDirectory() as folder:
        train(Path(folder).resolve())
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".", filter=anonymous)
