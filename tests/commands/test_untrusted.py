"""Someone else's run is data. Each planted file would leave a mark if it were executed."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from swim import UserError
from swim.core.runs import read_json, write_json

SIMULATE = ("--cohort", "-n", 1, "--out", "x.csv")


class Marks:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


@pytest.fixture
def theirs(tiny_chain, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield shutil.copytree(tiny_chain.sft, tmp_path / "theirs")
    assert not (tmp_path / "mark").exists() and "planted" not in sys.modules


def edit(file, **changes):
    write_json(file, read_json(file) | changes)


@pytest.mark.parametrize("place", ["adapter_model", "verifier/model"])
def test_pickled_weights_are_not_opened(swim, theirs, place):
    safe = theirs / "model" / f"{place}.safetensors"
    torch.save(load_file(safe), safe.with_name("adapter_model.bin" if "adapter" in place else "pytorch_model.bin"))
    safe.unlink()
    with pytest.raises(UserError, match="safetensors"):
        swim("simulate", theirs, *SIMULATE)


@pytest.mark.parametrize("folder", ["model", "model/verifier"])
def test_a_module_named_by_an_adapter_is_not_imported(swim, theirs, folder):
    config = read_json(theirs / "model" / "adapter_config.json") | {
        "megatron_config": {"a": 1},
        "megatron_core": "planted",
    }
    write_json(theirs / folder / "adapter_config.json", config)
    with pytest.raises(UserError, match="adapter"):
        swim("simulate", theirs, *SIMULATE)


def test_classes_named_by_a_run_are_not_imported(swim, theirs):
    config = theirs / "config.yaml"
    config.write_text(config.read_text().replace("swim.PracticeDataModule", "planted.Data"))
    assert "planted" in config.read_text()
    assert "Wrote" in swim("report", theirs)
    edit(theirs / "model" / "verifier" / "swim.json", kind="planted.Scorer")
    with pytest.raises(UserError, match="not a built-in verifier"):
        swim("simulate", theirs, *SIMULATE)


@pytest.mark.parametrize("given", [True, False])
def test_a_checkpoint_runs_no_code(swim, tiny_chain, theirs, tmp_path, given):
    file = theirs / "checkpoints" / "last.ckpt"
    torch.save(torch.load(file) | {"extra": Marks(tmp_path / "mark")}, file)
    (theirs / "metrics.json").unlink()
    with pytest.raises(UserError, match="not a checkpoint that swim wrote"):
        swim("fit", *tiny_chain.sft_args, f"--ckpt_path={file}" if given else f"--run_dir={theirs}")


def test_a_newer_format_is_refused_by_name(swim, tiny_chain, theirs):
    file = theirs / "checkpoints" / "last.ckpt"
    torch.save(torch.load(file) | {"format_version": 7}, file)
    edit(theirs / "model" / "swim.json", format_version=7)
    for command in (
        ["simulate", theirs, *SIMULATE],
        ["report", theirs],
        ["test", "--config", theirs / "config.yaml"],
        ["fit", *tiny_chain.grpo_args, f"--stages.sft={theirs}", "--run_dir=new"],
        ["fit", *tiny_chain.sft_args, f"--ckpt_path={file}"],
    ):
        with pytest.raises(UserError, match="has format version 7; this swim reads 2"):
            swim(*command)
