"""`swim test` on models that are only prompted."""

from pathlib import Path

import pandas as pd
import pytest
import requests
import torch
from sklearn.metrics import cohen_kappa_score
from transformers import AutoModelForCausalLM, AutoTokenizer

from swim import AsapDataModule, BaselinePrompter, UserError, VLLMServerSampler
from swim.core.runs import Manifest, read_json, read_jsonl
from swim.runs.plan import make_plan
from tests.asap_sample import write_asap_sample
from tests.chat_server import chat_server, completion
from tests.figures import par_of
from tests.lm.oracle import adapted
from tests.lm.sampler_checks import assert_follows_the_trainer
from tests.running import QUIET, printed_run, run_swim
from tests.vllm_server import vllm_server

SMALL, PAPER = "recipes/asap-small/baselines/prompted.yaml", "recipes/asap/baselines/prompted.yaml"
KEY = "sk-made-up-0123456789"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return write_asap_sample(tmp_path_factory.mktemp("asap"), per_task=25)


@pytest.fixture(scope="module")
def data_args(sample):
    return [*QUIET, f"--data.path={sample}", "--data.tasks=3,7", "--config=lightning_configs/trainers/cpu.yaml"]


@pytest.fixture(scope="module")
def judged(data_args, tmp_path_factory):
    """The same arguments, with a finished verifier."""
    output = run_swim(tmp_path_factory.mktemp("linear"), "fit", "--config=recipes/asap-small/linear.yaml", *data_args)
    return [*data_args, f"--stages.verifier={printed_run(output)}"]


def api_args(url):
    return [f"--model.api.base_url={url}", "--model.api.model=m", "--model.api.retries=0"]


def greedy_by_transformers(model, sample, prompter, tokens):
    data = AsapDataModule(path=sample, tasks="3,7", prompt=prompter)
    prompter.setup(data)
    tokenizer, network = AutoTokenizer.from_pretrained(model), AutoModelForCausalLM.from_pretrained(model)
    texts = {}
    for target in data.examples("test"):
        chat = prompter.messages(target, data.rubric)
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        with torch.no_grad():
            written = network.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        texts[target.id] = tokenizer.decode(written[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return {name: text.strip() for name, text in texts.items()}


def texts_of(run):
    return {row["id"]: row["text"] for row in read_jsonl(run / "predictions.jsonl")}


def test_the_verifier_is_trained_first_and_the_run_is_made_once(swim, data_args, tiny_llama, tmp_path):
    args = ["--config", SMALL, *data_args, f"--model.backbone.name={tiny_llama}", "--model.max_new_tokens=6"]
    output = swim("test", *args)
    run = printed_run(output)
    assert "Stage verifier: training" in output
    assert len(texts_of(run)) == 10
    assert read_json(run / "metrics.json")["test/par"] == pytest.approx(par_of(run))
    manifest = Manifest.read(run / "model")
    assert (manifest.kind, manifest.training_hashes) == ("prompted", [])
    assert Manifest.read(run / "model" / "verifier").kind == "linear"

    written = (run / "metrics.json").stat().st_mtime_ns
    for again in (["fit", *args], ["test", "--config", run / "config.yaml"]):
        assert "already been tested" in swim(*again)
    fewer = printed_run(swim("test", "--config", run / "config.yaml", "--data.max_eval=4"))
    assert fewer.parent == run / "evaluations"
    assert len(texts_of(fewer)) == 4
    with pytest.raises(UserError, match=r"differs in data\.prompt\.method"):
        swim("test", "--config", run / "config.yaml", "--data.prompt.method=ctp")
    assert (run / "metrics.json").stat().st_mtime_ns == written

    other = swim("test", *args, "--data.prompt.method=ctp")
    assert "Stage verifier: using" in other
    assert texts_of(printed_run(other)) != texts_of(run)
    assert len({read_json(file)["data"] for file in tmp_path.glob("runs/*/identity.json")}) == 1


def test_the_papers_recipe_writes_what_the_plain_model_does(swim, judged, sample, tiny_model):
    model = tiny_model("qwen2", max_position_embeddings=4096)
    prompt = ["--data.prompt.method=srlp", "--data.prompt.shots=5", "--model.max_new_tokens=6"]
    run = printed_run(swim("test", "--config", PAPER, *judged, f"--model.backbone.name={model}", *prompt))
    assert texts_of(run) == greedy_by_transformers(model, sample, BaselinePrompter("srlp", 5), 6)


def test_stages_and_their_caller_read_the_data_once(data_args, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    readers, read = [], AsapDataModule.read
    monkeypatch.setattr(AsapDataModule, "read", lambda self: readers.append(self) or read(self))
    plan = make_plan("fit", ["--config=recipes/asap-small/grpo.yaml", *data_args, "--stage_args+=sft:data.fold=0"])
    assert readers == [plan.data]
    plan = make_plan("test", ["--config", SMALL, *data_args, "--stage_args+=verifier:data.fold=1"])
    assert plan.stages["verifier"].identity.settings["data"] != plan.identity.settings["data"]


def test_a_prompt_that_the_data_cannot_fill_is_refused_before_any_stage(swim, data_args, tiny_llama, tmp_path):
    with pytest.raises(UserError, match="Task 3 has 5 validation essays"):
        swim("test", "--config", SMALL, *data_args, f"--model.backbone.name={tiny_llama}", "--data.prompt.shots=6")
    assert not (tmp_path / "runs").exists()


def test_failed_and_refused_calls_are_counted_and_not_scored(swim, judged, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SWIM_API_KEY", KEY)
    monkeypatch.setattr("swim.core.data.EVAL_BATCH_SIZE", 4)
    mishaps = [
        (500, {"error": {"message": KEY}}),
        completion(None, refusal="No."),
        "I'm sorry, I can't help with that.",
    ]

    def answer(body):
        return mishaps.pop() if mishaps else "i like kites. They are good. " * (1 + body["seed"] % 3)

    with chat_server(answer) as server:
        args = ["test", "--config", SMALL, *judged, *api_args(server.url), "--model.eval_samples=2"]
        run = printed_run(swim(*args, "--model.api.concurrency=1", "--wandb.mode=offline"))
        assert len(server.requests) == 20
        again = printed_run(swim(*args, "--run_dir=again"))
        assert len(server.requests) == 21

    metrics, rows = read_json(run / "metrics.json"), read_jsonl(run / "predictions.jsonl")
    assert [metrics[f"test/{name}"] for name in ("requested", "failed", "refused")] == [20, 1, 2]
    assert [row["sample"] for row in rows] == [0, *[0, 1] * 8]
    assert all(row["text"].startswith("i like") for row in rows)
    sides = ([row[side]["overall"] for row in rows if row["task"] == "3"] for side in ("target", "predicted"))
    kappas = [cohen_kappa_score(*sides, labels=range(4), weights="quadratic")]
    sides = ([row[side]["overall"] for row in rows if row["task"] == "7"] for side in ("target", "predicted"))
    kappas.append(cohen_kappa_score(*sides, labels=range(31), weights="quadratic"))
    assert metrics["test/qwk_trait/overall"] == pytest.approx(sum(kappas) / 2, abs=1e-6)
    assert read_json(again / "metrics.json")["test/failed"] == 0

    printed = capsys.readouterr()
    assert "20 requests to m" in printed.err
    assert KEY not in printed.out + printed.err
    assert list(run.glob("wandb/*/*.wandb"))
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_run_that_got_no_text_leaves_its_folder_free(swim, judged):
    with chat_server(
        lambda body: "Kites." if body["max_completion_tokens"] > 9 else completion("", "length")
    ) as server:
        args = ["--config", SMALL, *judged, *api_args(server.url), "--run_dir=run"]
        with pytest.raises(UserError, match="planned length"):
            swim("test", *args, "--data.prompt.plan_length=true")
        assert server.requests == []
        with pytest.raises(UserError, match=r"token limit came before any text.*max_new_tokens"):
            swim("test", *args, "--model.max_new_tokens=9")
        run = printed_run(swim("test", *args))
        validated, predicted = (printed_run(swim(verb, *args)) for verb in ("validate", "predict"))
    assert texts_of(predicted) == texts_of(run)
    assert read_json(validated / "metrics.json")["val/requested"] == 10
    assert not set(texts_of(validated)) & set(texts_of(run))


@pytest.mark.parametrize("piece", sorted(Path(__file__).parents[2].glob("lightning_configs/apis/*.yaml")))
def test_an_api_piece_replaces_the_local_model(swim, judged, piece):
    with chat_server(lambda body: "Kites.") as server:
        local = f"--model.api.base_url={server.url}"
        run = printed_run(swim("test", "--config", PAPER, *judged, "--config", piece, local, "--data.prompt.shots=1"))
    assert Manifest.read(run / "model").settings["api"]["model"] == server.requests[0]["model"]
    assert [turn["role"] for turn in server.requests[0]["messages"]] == ["system", "user", "assistant", "user"]
    assert "model.backbone.name" not in read_json(run / "identity.json")


def test_a_training_recipe_becomes_a_baseline_by_a_piece(swim, tiny_chain):
    flags = ["--config=lightning_configs/baselines/prompted.yaml"]
    with chat_server(lambda body: "Recess is fun.") as server:
        run = printed_run(
            swim("test", *tiny_chain.sft_args, *flags, "--data.prompt.method=srlp", *api_args(server.url))
        )
    assert texts_of(run).keys() == texts_of(tiny_chain.sft).keys()
    assert read_json(run / "identity.json")["data"] == read_json(tiny_chain.sft / "identity.json")["data"]
    rubric = Manifest.read(run / "model").rubric
    prompts = [body["messages"][-1]["content"] for body in server.requests]
    for row in read_jsonl(run / "predictions.jsonl"):
        scales = rubric.tasks[row["task"]].traits
        wanted = [scales[trait].descriptors[score - 1] for trait, score in row["target"].items()]
        assert any(all(text in prompt for text in wanted) for prompt in prompts)


def test_there_is_no_default_endpoint(swim, judged):
    with pytest.raises(UserError, match="base_url"):
        swim("test", "--config", SMALL, *judged, "--model.api.model=m")


@pytest.fixture(scope="module")
def vllm_serve(vllm_python, tiny_llama, tmp_path_factory):
    with vllm_server(vllm_python, tiny_llama, tmp_path_factory.mktemp("vllm"), KEY) as url:
        yield url


def test_rollouts_from_a_real_vllm_server_follow_the_trainer(swim, tiny_chain, tiny_llama, vllm_serve, monkeypatch):
    monkeypatch.setenv("SWIM_API_KEY", KEY)
    assert_follows_the_trainer(VLLMServerSampler(vllm_serve), adapted(tiny_llama))
    args = ["--config=lightning_configs/samplers/vllm-server.yaml", f"--model.sampler.base_url={vllm_serve}"]
    args += [
        "--data.prompt.level_guidance=0",
        "--data.prompt.topic_guidance=0",
        "--data.prompt.rollout_topic_guidance=0",
    ]
    run = printed_run(swim("fit", *tiny_chain.grpo_args, *args, "--data.batch_size=2", "--model.lr=0.01"))
    gaps = pd.read_csv(run / "logs" / "version_0" / "metrics.csv")["train/sampler_gap"].dropna()
    assert len(gaps) == 2 and gaps.max() < 1e-3
    served = requests.get(f"{vllm_serve}/models", headers={"Authorization": f"Bearer {KEY}"}, timeout=60).json()
    assert [model["id"] for model in served["data"]] == ["m"]


def test_a_real_vllm_server_writes_what_the_plain_model_does(swim, judged, sample, tiny_llama, vllm_serve, monkeypatch):
    prompt = ["--data.prompt.method=ctp", "--data.prompt.shots=2", "--model.max_new_tokens=6"]
    args = ["test", "--config", PAPER, *judged, *api_args(vllm_serve), *prompt]
    monkeypatch.delenv("SWIM_API_KEY", raising=False)
    with pytest.raises(UserError, match="Set SWIM_API_KEY"):
        swim(*args)
    monkeypatch.setenv("SWIM_API_KEY", KEY)
    with pytest.raises(UserError, match="Check the model's name"):
        swim(*args, "--model.api.model=another")
    run = printed_run(swim(*args))
    assert texts_of(run) == greedy_by_transformers(tiny_llama, sample, BaselinePrompter("ctp", 2), 6)
    assert read_json(run / "metrics.json")["test/unfinished"] == 1
