"""Every shipped recipe runs, on tiny random models of the architectures it names."""

import csv
import gzip
import json
from pathlib import Path

import pytest
import torch

from swim import UserError
from swim.commands.recipe import Recipe
from swim.core.runs import read_json, read_jsonl
from tests.asap_sample import write_asap_sample
from tests.running import QUIET, printed_run

ROOT = Path(__file__).parents[2]
CHAINS = {
    "recipes/asap-small/grpo.yaml": "llama",
    "recipes/asap/grpo.yaml": "qwen3",
    "recipes/asap/grpo_qwen2.5.yaml": "qwen2",
}
ALONE = ["recipes/asap-small/linear.yaml"]


def stages_of(recipe):
    return {
        name: str(Path(path).relative_to(ROOT))
        for name, path in Recipe("fit", ["--config", str(ROOT / recipe)]).config.stages.items()
    }


def test_no_recipe_is_left_untested():
    tested = {
        *ALONE,
        *(name for chain in [*CHAINS, "recipes/grpo.yaml"] for name in [chain, *stages_of(chain).values()]),
    }
    assert tested == {str(path.relative_to(ROOT)) for path in ROOT.glob("recipes/**/*.yaml")}


@pytest.fixture(scope="module")
def asap(tmp_path_factory):
    sample = write_asap_sample(tmp_path_factory.mktemp("asap"))
    return [*QUIET, f"--data.path={sample}", "--data.tasks=3,7", "--config=lightning_configs/trainers/cpu.yaml"]


@pytest.mark.parametrize("recipe", CHAINS)
def test_asap_chain(swim, asap, tiny_model, tiny_t5, recipe):
    def fit(name, *args):
        return printed_run(swim("fit", "--config", name, *asap, "--trainer.max_steps=2", *args))

    stages = stages_of(recipe)
    verifier = fit(stages["verifier"], f"--model.scorer.name={tiny_t5}")
    brief = [f"--stages.verifier={verifier}", "--model.max_new_tokens=8"]
    sft = fit(stages["sft"], *brief, f"--model.backbone.name={tiny_model(CHAINS[recipe])}")
    reward = {"class_path": "swim.PAR", "init_args": {"verifier": str(verifier), "allow_weak_verifier": True}}
    grpo = fit(recipe, *brief, f"--stages.sft={sft}", f"--model.rewards={json.dumps([reward])}")
    assert 0 < read_json(grpo / "metrics.json")["test/par"] <= 1
    assert {row["task"] for row in read_jsonl(grpo / "predictions.jsonl")} == {"3", "7"}
    quantization = read_json(grpo / "model" / "swim.json")["settings"]["backbone"]["quantization"]
    assert quantization == (None if "small" in recipe else "nf4")


@pytest.mark.parametrize("recipe", ALONE)
def test_asap_verifier(swim, asap, recipe):
    assert len(read_jsonl(printed_run(swim("fit", "--config", recipe, *asap)) / "predictions.jsonl")) == 4


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_recipe_says_so_before_reading_or_downloading_anything(swim):
    with pytest.raises(UserError, match="needs a CUDA GPU"):
        swim("fit", "--config", "recipes/asap/grpo.yaml")


@pytest.mark.parametrize("piece", sorted(ROOT.glob("lightning_configs/*/*.yaml")), ids=lambda path: path.stem)
def test_every_piece_changes_a_recipe(piece):
    flag = "--model.backbone" if piece.parent.name == "backbones" else "--config"
    base = ["--config", "recipes/sft.yaml", "--model.backbone.name=another"]
    assert Recipe("fit", [*base, flag, str(piece)]).settings() != Recipe("fit", base).settings()


def test_inspect_dumps_real_asap_as_expected(swim, real_data, tmp_path):
    output = swim(
        "inspect", "--config", "recipes/asap-small/sft.yaml", "--data.path", real_data / "asap", "--dump", "F"
    )
    assert "12,978 records: 7,787 train, 2,593 val, 2,598 test" in output
    dumped = {row["id"]: (row["task"], row["text"], row["scores"]) for row in read_jsonl(tmp_path / "F")}
    with gzip.open(real_data / "asap-expected" / "asap.tsv.gz", "rt", encoding="utf-8", newline="") as table:
        expected = {}
        for row in csv.DictReader(table, delimiter="\t"):
            name, task, text, *_ = (row.pop(key) for key in ("essay_id", "essay_set", "essay", "style", "voice"))
            expected[name] = (task, text, {trait: float(score) for trait, score in row.items() if score})
    assert dumped == expected
    assert list(dumped["4355"][2]) == list(dumped["4365"][2]) == ["overall"]
