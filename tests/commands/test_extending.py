import re
import runpy
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from swim import Env, Example, FunctionAgent, Output, PracticeDataModule, UserError, load
from swim.core.runs import read_json, read_jsonl
from tests.running import QUIET, printed_run

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_variety_is_the_share_of_distinct_phrases():
    reward = runpy.run_path(str(EXAMPLES / "variety_reward.py"))["Variety"](words=2)
    outputs = [Output(Example("1", "1", "test", "", {}), text) for text in ("It is it is it", "One two three", "Hi")]
    assert reward.score(outputs) == [0.5, 1, 1]


def test_the_example_trains_a_chain_and_simulates_without_its_classes(swim, tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    marked = {}
    for example in PracticeDataModule(tasks="recess").corpus.examples:
        mark = example.scores["conventions"]
        (tmp_path / "essays" / str(mark)).mkdir(parents=True, exist_ok=True)
        (tmp_path / "essays" / str(mark) / f"{example.id}.txt").write_text(example.text, "utf-8")
        marked[f"{mark}/{example.id}"] = {"overall": mark}
    sft = [f"model.backbone.name={tiny_llama}", "trainer.max_steps=1", "model.max_new_tokens=16"]
    small = ["--trainer.max_steps=1", "--model.max_new_tokens=16", "--data.max_eval=4"]
    small += [f"--stage_args+=sft:{setting}" for setting in sft]
    run = printed_run(swim("fit", "--config=grpo.yaml", "--data.path=essays", *QUIET, *small))

    rows = read_jsonl(run / "predictions.jsonl")
    assert len(rows) == 4 and all(row["target"] == marked[row["id"]] for row in rows)
    logged = pd.read_csv(next(run.rglob("metrics.csv"))).mean()
    assert logged["train/reward"] == pytest.approx(logged["train/reward/PAR"] + 0.2 * logged["train/reward/Variety"])

    shutil.rmtree(tmp_path / "essays")
    for module in ("folder_data", "variety_reward"):
        (tmp_path / f"{module}.py").unlink()
        del sys.modules[module]
    swim("simulate", run, "--profile", "overall=2", "--out", "class.jsonl")
    assert [row["target_overall"] for row in read_jsonl(tmp_path / "class.jsonl")] == [2]


def test_the_example_subject_trains_both_stages_and_meets_a_tutor(swim, tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    backbone = f"--model.backbone.name={tiny_llama}"
    pooled = printed_run(swim("fit", "--config=spelling_pooled.yaml", *QUIET, backbone, "--model.lr=0.02"))
    run = printed_run(swim("fit", "--config=spelling_students.yaml", *QUIET, f"--stages.pooled={pooled}"))
    metrics = read_json(run / "metrics.json")
    assert metrics["test/nll"] < metrics["test/nll_untuned"] - 1
    assert (metrics["test/states_answer/tell"], metrics["test/states_answer/hint"]) == (1, 0)
    assert len(list(run.glob("model/students/*/adapter_model.safetensors"))) == 4

    with pytest.raises(UserError, match="--prompter-class"):
        load(run)
    simulator = load(run, prompter_class=sys.modules["spelling"].Spelling)
    problem = simulator.episode("friend", simulator.students[0], ["friend", "frend"], key="friend")
    assert re.match(r"Misspelt \d+ of 20 words", problem.profile)
    env = Env(simulator.subject, simulator, [problem])
    episodes = env.step(FunctionAgent(lambda episode: "Sound it out.").act(env.reset(range(3))))
    assert env.grades() == [float(episode.turns[2].text == "friend") for episode in episodes]


def test_a_subject_is_loaded_with_the_arguments_it_was_trained_with(swim, tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "dictation.py").write_text(
        "from spelling import Spelling\n"
        "class Dictation(Spelling):\n"
        "    def __init__(self, voice: str = 'slow', **kwargs):\n"
        "        super().__init__(**kwargs)\n"
        "        self.role = f'You hear a {voice} voice.'\n"
    )
    args = [f"--model.backbone.name={tiny_llama}", "--trainer.max_steps=1", "--data.max_eval=2"]
    args += ["--data.subject=dictation.Dictation", "--data.subject.voice=fast", "--data.subject.order=problem_first"]
    run = printed_run(swim("fit", "--config=spelling_pooled.yaml", *QUIET, *args))
    subject = load(run, prompter_class=sys.modules.pop("dictation").Dictation).subject
    del sys.modules["spelling"]
    assert (subject.role, subject.order) == ("You hear a fast voice.", "problem_first")
