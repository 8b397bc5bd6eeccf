import os

# Before any library reads them: tests use only what is already on this machine.
os.environ["WANDB_MODE"] = "offline"
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["SWIM_PSEUDONYM_SECRET"] = "tests"  # or one would be made in the home folder
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"

import json
import shutil
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from hypothesis import settings

from swim.core.errors import UserError
from swim.text.offline import OfflineChecker
from tests.running import QUIET, printed_run, run_swim
from tests.tiny_models import write_chat_model, write_deberta, write_t5, write_vision_model

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


def lacking(need, reason):
    """Skip, unless SWIM_TEST_PROVIDES says that the need was provided for."""
    (pytest.fail if need in os.environ.get("SWIM_TEST_PROVIDES", "").split() else pytest.skip)(reason)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SWIM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        lacking("data", "needs real data: set SWIM_TEST_DATA (docs/development.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def vllm_python():
    python = os.environ.get("SWIM_TEST_VLLM_PYTHON")
    if not python or not Path(python).exists():
        lacking("vllm", "needs vLLM: set SWIM_TEST_VLLM_PYTHON (docs/development.md)")
    return python


@pytest.fixture(scope="session")
def stockfish():
    if not (program := shutil.which("stockfish") or shutil.which("/usr/games/stockfish")):
        lacking("stockfish", "needs Stockfish: apt install stockfish")
    return program


@pytest.fixture(scope="session")
def spanish_checker():
    try:
        (checker := OfflineChecker("es_ES")).rates("Hola.")
    except UserError:
        lacking("spanish", "needs a Spanish dictionary: apt install hunspell-es")
    return checker


@pytest.fixture(scope="session")
def downloaded():
    def name_if_cached(name):
        if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
            lacking("models", f"needs {name}, which `make run` downloads")
        return name

    return name_if_cached


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    @cache
    def folder(architecture, **overrides):
        write = write_vision_model if architecture in ("idefics3", "qwen3_vl") else write_chat_model
        return write(tmp_path_factory.mktemp(architecture), architecture, **overrides)

    return folder


@pytest.fixture(scope="session")
def tiny_llama(tiny_model):
    return tiny_model("llama")


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    return write_t5(tmp_path_factory.mktemp("t5"))


@pytest.fixture(scope="session")
def tiny_deberta(tmp_path_factory):
    return write_deberta(tmp_path_factory.mktemp("deberta"))


@pytest.fixture
def swim(tmp_path):
    """The command line, run in this process inside an empty folder. Returns what it printed."""
    return partial(run_swim, tmp_path)


@pytest.fixture(scope="session")
def tiny_chain(tmp_path_factory, tiny_llama, tiny_t5):
    """Finished runs of the three practice recipes with tiny models, and the arguments that made them."""
    folder = tmp_path_factory.mktemp("chain")

    def fit(*args):
        return printed_run(run_swim(folder, "fit", *args))

    verifier_args = ["--config=recipes/verifier.yaml", *QUIET, f"--model.scorer.name={tiny_t5}", "--model.lr=0.01"]
    verifier = fit(*verifier_args)
    generating = [*QUIET, f"--stages.verifier={verifier}", "--data.max_eval=6", "--model.max_new_tokens=24"]
    sft_args = [
        "--config=recipes/sft.yaml",
        *generating,
        f"--model.backbone.name={tiny_llama}",
        "--trainer.max_steps=4",
    ]
    sft = fit(*sft_args)
    reward = {"class_path": "swim.PAR", "init_args": {"verifier": str(verifier), "allow_weak_verifier": True}}
    grpo_args = ["--config=recipes/grpo.yaml", *generating, f"--stages.sft={sft}", "--trainer.max_steps=2"]
    grpo_args.append(f"--model.rewards={json.dumps([reward])}")
    return SimpleNamespace(
        verifier=verifier,
        sft=sft,
        grpo=fit(*grpo_args),
        verifier_args=verifier_args,
        sft_args=sft_args,
        grpo_args=grpo_args,
    )
