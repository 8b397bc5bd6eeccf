"""Every shipped recipe runs, on tiny random models of the architectures it names."""

import csv
import gzip
import json
from pathlib import Path

import pytest
import torch

from swim import UserError
from swim.core.runs import read_json, read_jsonl
from swim.runs.identity import flatten
from swim.runs.recipe import Recipe
from tests.asap_sample import write_asap_sample
from tests.chat_server import chat_server
from tests.figures import par_of
from tests.running import QUIET, printed_run

ROOT = Path(__file__).parents[2]
CHAINS = {
    "recipes/asap-small/grpo.yaml": "llama",
    "recipes/asap/grpo.yaml": "qwen3",
    "recipes/asap/grpo_best.yaml": "qwen3",
    "recipes/asap/grpo_qwen2.5.yaml": "qwen2",
}
VERIFIERS = [
    *(f"recipes/asap-small/{name}.yaml" for name in ("encoder", "verifier")),
    *(f"recipes/asap/{name}.yaml" for name in ("encoder", "evaluation_only")),
]
SUBJECTS = ["chess", "l2", "math"]


def stages_of(recipe):
    return {
        name: str(Path(path).relative_to(ROOT))
        for name, path in Recipe("fit", ["--config", str(ROOT / recipe)]).config.stages.items()
    }


@pytest.fixture(scope="module")
def asap(tmp_path_factory):
    sample = write_asap_sample(tmp_path_factory.mktemp("asap"))
    return [*QUIET, f"--data.path={sample}", "--data.tasks=3,7", "--config=lightning_configs/trainers/cpu.yaml"]


@pytest.mark.parametrize("recipe", CHAINS)
def test_asap_chain(swim, asap, tiny_model, tiny_t5, recipe):
    def fit(name, *args):
        return printed_run(swim("fit", "--config", name, *asap, "--trainer.max_steps=2", *args))

    stages = stages_of(recipe)
    verifier = fit(stages["verifier"], *([] if "linear" in stages["verifier"] else [f"--model.scorer.name={tiny_t5}"]))
    brief = [f"--stages.verifier={verifier}", "--model.max_new_tokens=8"]
    sft = fit(stages["sft"], *brief, f"--model.backbone.name={tiny_model(CHAINS[recipe])}")
    rewards = Recipe("fit", ["--config", recipe, *brief]).settings()["model"]["init_args"]["rewards"]
    rewards[0]["init_args"]["allow_weak_verifier"] = True
    grpo = fit(recipe, *brief, f"--stages.sft={sft}", f"--model.rewards={json.dumps(rewards)}")
    assert read_json(grpo / "metrics.json")["test/par"] == pytest.approx(par_of(grpo))
    assert {row["task"] for row in read_jsonl(grpo / "predictions.jsonl")} == {"3", "7"}
    quantization = read_json(grpo / "model" / "swim.json")["settings"]["backbone"]["quantization"]
    assert quantization == (None if "small" in recipe else "nf4")


@pytest.mark.parametrize("recipe", VERIFIERS)
def test_asap_verifier(swim, asap, tiny_t5, tiny_deberta, recipe):
    model = f"--model.scorer.name={tiny_deberta if 'encoder' in recipe else tiny_t5}"
    run = printed_run(swim("fit", "--config", recipe, *asap, model, "--trainer.max_steps=2"))
    assert {row["task"] for row in read_jsonl(run / "predictions.jsonl")} == {"3", "7"}


@pytest.fixture
def few_students(request, subject, tmp_path):
    """Options that shrink a subject's bundled sample, and replace what the published settings need installed."""
    options = [*QUIET, "--config=lightning_configs/trainers/cpu.yaml", "--model.max_new_tokens=6", "--data.students=2"]
    options += ["--data.pool_size=3", "--data.max_train=4", "--data.max_held_out=2", "--data.max_guided_held_out=4"]
    options.append("--data.batch_size=4")
    if subject == "chess":
        request.getfixturevalue("stockfish")
        options += ["--data.engine.depth=2", f"--data.engine.cache={tmp_path / 'cache'}", "--data.max_games=20"]
        options += ["--data.prompt.hint=engine", "--data.maia2_baseline=false"]
    return options + (["--data.checker=null"] if subject == "l2" else [])


@pytest.mark.parametrize("folder", ["", "paper/"])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_both_stages_of_students(swim, few_students, tiny_model, subject, folder):
    backbone = [f"--model.backbone.name={tiny_model('qwen3', max_position_embeddings=8192)}"]
    pooled = printed_run(swim("fit", f"--config=recipes/{subject}/{folder}pooled.yaml", *few_students, *backbone))
    recipe = f"--config=recipes/{subject}/{folder}students.yaml"
    run = printed_run(swim("fit", recipe, *few_students, f"--stages.pooled={pooled}"))
    metrics, first_stage = read_json(run / "metrics.json"), read_json(pooled / "metrics.json")
    assert metrics["test/nll_pooled"] == pytest.approx(first_stage["test/nll"], abs=1e-4)
    has_knowledge = subject != "l2" and not folder
    assert ("test/nll_over_knowledge_low" in metrics) == has_knowledge
    others = ("_swapped", "_untuned") if has_knowledge else ("_pooled", "_swapped", "_untuned")
    assert len({metrics[f"test/nll{control}"] for control in ("", *others)}) == 1 + len(others)
    assert {"test/responsiveness_shuffled", "test/responsiveness_empty", "test/states_answer"} <= metrics.keys()
    problem = "4k3/8/8/8/8/8/8/4K2R w K - 0 1" if subject == "chess" else "What is 2 + 2?"
    if not folder:
        assert len(swim("simulate", run, "--problem", problem).split(": ")) >= 3


@pytest.mark.parametrize("subject", SUBJECTS)
def test_baselines_of_students(swim, few_students, tiny_llama, subject):
    backbone = f"--model.backbone.name={tiny_llama}"
    alone = printed_run(swim("fit", f"--config=recipes/{subject}/no_pooling.yaml", *few_students, backbone))
    assert len(list(alone.glob("model/students/*/adapter_model.safetensors"))) == 2
    with chat_server(lambda request: request["messages"][-1]["content"].splitlines()[-1]) as server:
        api = [f"--model.api.base_url={server.url}", "--model.api.model=m"]
        asked = printed_run(swim("test", f"--config=recipes/{subject}/prompted.yaml", *few_students, *api))
    rows, others = (read_jsonl(run / "predictions.jsonl") for run in (asked, alone))
    assert {row["id"] for row in rows} == {row["id"] for row in others}
    assert any("Reply with one of these" in str(request) for request in server.requests) == (subject != "l2")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_recipe_says_so_before_reading_or_downloading_anything(swim):
    with pytest.raises(UserError, match="needs a CUDA GPU"):
        swim("fit", "--config", "recipes/asap/grpo.yaml")


@pytest.mark.parametrize("piece", sorted(ROOT.glob("lightning_configs/[!a]*/*.yaml")), ids=lambda path: path.stem)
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


@pytest.mark.parametrize("spelling", [["{}=null"], ["{}", "null"]])
@pytest.mark.parametrize(
    ("recipe", "option"),
    [("asap/sft", "model.backbone.quantization"), ("chess/tutor_sft", "data.tutor_prompt.image_size")],
)
def test_a_nested_option_can_be_unset_and_its_neighbours_stay(recipe, option, spelling):
    base = [f"--config=recipes/{recipe}.yaml"]
    before = flatten(Recipe("fit", base).settings())
    del before[option]
    assert flatten(Recipe("fit", [*base, *(part.format(f"--{option}") for part in spelling)]).settings()) == before
