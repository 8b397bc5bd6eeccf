"""Which runs are the same, and finding a run again."""

import json
import shutil
import sys

import pytest

from swim import UserError
from swim.core.runs import read_json, read_jsonl
from swim.runs.plan import make_plan
from swim.runs.recipe import Recipe
from tests.running import QUIET, printed_run


def weights_changed(*args):
    def names(*args):
        grpo = make_plan("fit", ["--config=recipes/grpo.yaml", "--data.prompt.rollout_topic_guidance=2", *args])
        return {name: plan.identity.name for name, plan in (grpo.stages | {"grpo": grpo}).items()}

    before, after = names(), names(*args)
    return {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize(
    ("option", "stages"),
    [
        ("data.prompt.level_guidance=0", {"grpo"}),
        ("data.prompt.plan_length=false", {"grpo"}),
        ("data.prompt.length_spread=1", {"grpo"}),
        ("data.prompt.rollout_topic_guidance=1", {"grpo"}),
        ("data.prompt.topic_guidance=1", set()),
        ("data.prompt.levels=numbers", {"sft", "grpo"}),
        ("stage_args+=verifier:model.lr=0.5", {"verifier", "grpo"}),
        ("model.eval_samples=2", set()),
    ],
)
def test_an_option_changes_the_weights_of_just_the_stages_that_train_with_it(option, stages):
    assert weights_changed(f"--{option}") == stages


def test_a_recipe_is_not_tested_with_weights_from_other_rollouts(swim, tiny_chain):
    trained = printed_run(swim("fit", *tiny_chain.grpo_args))
    unguided = "--data.prompt.level_guidance=0"
    with pytest.raises(UserError, match=f"give --config {trained}/config.yaml"):
        swim("test", *tiny_chain.grpo_args, unguided)
    assert printed_run(swim("test", "--config", trained / "config.yaml", unguided)).is_relative_to(trained)


REWARD = """
import swim
from letters import LETTER

class Mine(swim.Reward):
    def score(self, outputs):
        return [output.text.count(LETTER) / {divisor} for output in outputs]  # {comment}
"""


def test_editing_a_class_of_your_own_makes_another_run(swim, tiny_chain, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def fit(letter="e", divisor=10, comment=""):
        (tmp_path / "letters.py").write_text(f"LETTER = {letter!r}")
        (tmp_path / "my_reward.py").write_text(REWARD.format(divisor=divisor, comment=comment))
        for module in ("letters", "my_reward"):
            sys.modules.pop(module, None)
        return printed_run(swim("fit", *tiny_chain.grpo_args, '--model.rewards=[{"class_path": "my_reward.Mine"}]'))

    first = fit()
    assert fit(comment="only a comment") == first
    for edited, letter, divisor in ((fit(divisor=20), "e", 20), (fit(letter="t"), "t", 10)):
        rows = [row for row in read_jsonl(edited / "predictions.jsonl") if row["text"]]
        assert [row["reward"] for row in rows] == [row["text"].count(letter) / divisor for row in rows]
    assert printed_run(swim("test", "--config", first / "config.yaml")).is_relative_to(first)


def test_a_project_that_was_moved_and_whose_runs_were_renamed_still_works(swim, tiny_llama, tmp_path):
    before, after = tmp_path / "before", tmp_path / "costs ${a} and ${oc.env:HOME"
    shutil.copytree(make_plan("fit", ["--config=recipes/verifier.yaml"]).data.path.parent, before)
    rubric = before / "rubric.yaml"
    rubric.write_text(rubric.read_text().replace("Should the", "For ${price}, should the"))
    data = [*QUIET, "--data=swim.PracticeDataModule", f"--data.path={before}/essays.csv"]
    swim("fit", "--config=recipes/asap-small/linear.yaml", *data, f"--run_dir={before}/runs/linear")
    brief = [f"--model.backbone.name={tiny_llama}", "--trainer.max_steps=1", "--model.max_new_tokens=4"]
    stage = [f"--stages.verifier={before}/runs/linear", "--data.max_eval=4"]
    swim("fit", "--config=recipes/sft.yaml", *data, *brief, *stage, f"--run_dir={before}/runs/sft")

    before.rename(after)
    (after / "runs" / "linear").rename(after / "runs" / "judge")
    run = (after / "runs" / "sft").rename(after / "runs" / "writer")
    again = printed_run(swim("test", "--config", run / "config.yaml"))
    assert again.is_relative_to(run) and read_json(again / "metrics.json") == read_json(run / "metrics.json")
    assert "already been trained" in swim("fit", "--config", run / "config.yaml")
    assert "Wrote" in swim("report", run)


@pytest.mark.parametrize("name", ["config.yaml", "identity.json", "metrics.json"])
def test_a_truncated_file_is_named(swim, tiny_chain, tmp_path, name):
    file = shutil.copytree(tiny_chain.sft, tmp_path / "run") / name
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        swim("fit", "--config=run/config.yaml")


@pytest.mark.parametrize("layer", ["swim.TableDataModule", json.dumps({"class_path": "swim.TableDataModule"})])
def test_a_flag_that_changes_a_class_keeps_the_options_before_it(layer):
    options = Recipe("fit", ["--config=recipes/grpo.yaml", "--data", layer]).config.data.init_args
    assert (options.batch_size, options.prompt.init_args.levels) == (4, "words")


def test_the_sampler_reaches_the_stages():
    plan = make_plan("fit", ["--config=recipes/grpo.yaml", "--model.sampler=swim.BuiltinSampler"])
    assert plan.stages["sft"].recipe.config.model.init_args.sampler.class_path == "swim.BuiltinSampler"


def test_a_misspelt_stage_is_named():
    with pytest.raises(UserError, match=r"uses \$\{stages.stf\}, but its stages are: verifier, sft"):
        Recipe("fit", ["--config=recipes/grpo.yaml", "--model.start=${stages.stf}"])
