"""Stored weights: who may read them, what damage to them says, and that opening them prints nothing."""

import os
import shutil
import stat
import subprocess
import sys

import pytest
import torch

from swim import Simulator, UserError, load_scorer
from swim.core.rubric import Rubric, Scale, Task
from swim.domains.essays.scorers.arts import ArTS
from swim.domains.essays.scorers.encoder import EncoderScorer
from swim.lm.probe_heads import ProbeHeads
from tests.lm.oracle import adapted

CPU = torch.device("cpu")
RUBRIC = Rubric({"1": Task("Write.", {"ideas": Scale(1, 4)})}, ("ideas",))
LOAD = """
import logging, sys, warnings, swim, transformers

def settings():
    return logging.getLogger("bitsandbytes").level, transformers.logging.set_tqdm_hook(None)

before = settings()
swim.Simulator.load(sys.argv[1])
swim.load_scorer(sys.argv[2])
assert settings() == before
assert getattr(sys.modules["bitsandbytes.backends.cpu.ops"], "gemm_4bit_forward_kernel", None) is None
warnings.warn_explicit("warned by the user", UserWarning, "own.py", 1)
"""


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-9])


@pytest.mark.parametrize("umask", [0o022, 0o007, 0o077])
def test_weights_follow_the_umask(tiny_llama, tiny_t5, tiny_deberta, tmp_path, umask):
    lm = adapted(tiny_llama)
    lm.copy_adapter("reference")
    previous = os.umask(umask)
    try:
        lm.save_adapter(tmp_path / "policy")
        with lm.using("reference"):
            lm.save_adapter(tmp_path / "other")
        ProbeHeads(4, ["a"], ["b"]).save(tmp_path / "probes")
        for scorer in (ArTS(str(tiny_t5)), EncoderScorer(str(tiny_deberta))):
            scorer.setup(RUBRIC, CPU)
            scorer.save(tmp_path / scorer.kind)
    finally:
        os.umask(previous)
    assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.rglob("*.safetensors")] == [0o666 & ~umask] * 6


@pytest.mark.parametrize("file", ["adapter_model.safetensors", "adapter_config.json"])
def test_a_simulator_cut_short_gets_a_message(tiny_chain, tmp_path, file):
    run = shutil.copytree(tiny_chain.sft, tmp_path / "run")
    cut_short(run / "model" / file)
    with pytest.raises(UserError, match=r"cut short|files are whole"):
        Simulator.load(run)


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_verifier_cut_short_gets_a_message(tiny_chain, tmp_path, file):
    run = shutil.copytree(tiny_chain.verifier, tmp_path / "run")
    cut_short(run / "model" / file)
    with pytest.raises(UserError, match=r"cut short|files are whole"):
        load_scorer(run)


def test_a_head_cut_short_gets_a_message(tiny_deberta, tmp_path):
    scorer = EncoderScorer(str(tiny_deberta))
    scorer.setup(RUBRIC, CPU)
    scorer.save(tmp_path)
    cut_short(tmp_path / "head.safetensors")
    with pytest.raises(UserError, match=r"head\.safetensors are damaged or cut short"):
        scorer.load(tmp_path, RUBRIC, CPU)


def test_loading_prints_nothing_and_silences_nothing(tiny_chain):
    command = [sys.executable, "-c", LOAD, tiny_chain.grpo, tiny_chain.verifier]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert [line for line in done.stderr.splitlines() if "by the user" not in line] == []
    assert "warned by the user" in done.stderr
