import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch
import yaml
from filelock import FileLock
from peft import AutoPeftModelForCausalLM

from swim import Backbone, UserError
from swim.core.runs import read_json, read_jsonl
from swim.runs.plan import make_plan
from tests.running import QUIET, printed_run, run_swim
from tests.tiny_models import practice_texts


def test_one_command_trains_the_chain_in_an_empty_home_and_the_same_again_reports_it(tmp_path, tiny_llama, tiny_t5):
    command = [sys.executable, "-m", "swim.cli", "fit", "--config", "recipes/grpo.yaml", "--trainer.max_steps", "2"]
    command += ["--data.max_eval", "6", "--model.max_new_tokens", "16", "--trainer.precision", "32-true"]
    for setting in (
        f"verifier:model.scorer.name={tiny_t5}",
        "verifier:model.lr=0.01",
        f"sft:model.backbone.name={tiny_llama}",
        "sft:trainer.max_steps=2",
    ):
        command.append(f"--stage_args+={setting}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
    environment |= {"HOME": str(tmp_path), "NETRC": str(tmp_path / ".netrc")}

    def run():
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result

    first = run()
    assert "A simulated weak essay" in first.stdout and "Training GRPO: 100%" in first.stderr
    assert sorted(run.name.partition("-")[0] for run in (tmp_path / "runs").iterdir()) == ["grpo", "sft", "verifier"]
    grpo = printed_run(first.stdout)
    assert {"test/qwk", "test/par", "test/reward", "start/qwk", "start/par"} <= set(read_json(grpo / "metrics.json"))

    logged = pd.read_csv(grpo / "logs" / "version_0" / "metrics.csv")
    figures = ["reward", "error/ideas", "kl", "clip_share", "tied_share", "length"]
    phases = ["sample", "reward", "reference", "update"]
    assert set(logged[[f"train/{n}" for n in figures] + [f"seconds/{n}" for n in phases]].count()) == {2}

    [offline] = grpo.glob("wandb/offline-run-*")
    uploadable = b"".join(path.read_bytes() for path in offline.rglob("*") if path.is_file())
    assert b"train/reward" in uploadable and b"stage_args" not in uploadable
    written = [row["text"] for row in read_jsonl(grpo / "predictions.jsonl") if len(row["text"]) > 20]
    assert written and not any(text[:20].encode() in uploadable for text in written + practice_texts())

    stamp = (grpo / "metrics.json").stat().st_mtime_ns
    assert "already been trained" in run().stdout
    assert (grpo / "metrics.json").stat().st_mtime_ns == stamp
    retested = printed_run(run_swim(tmp_path, "test", *command[4:], "--data.max_eval=3"))
    assert retested.is_relative_to(grpo) and len(read_jsonl(retested / "predictions.jsonl")) == 3 * 4


def test_a_run_holds_plain_peft_files_and_every_held_out_output(tiny_chain):
    trained, start = (AutoPeftModelForCausalLM.from_pretrained(r / "model") for r in (tiny_chain.grpo, tiny_chain.sft))
    assert not torch.equal(*(model(torch.tensor([[5, 6]])).logits for model in (trained, start)))
    rows = read_jsonl(tiny_chain.grpo / "predictions.jsonl")
    assert len({(row["id"], row["sample"]) for row in rows}) == len(rows) == 6 * 4
    assert sum(row["par"] for row in rows) / 24 == pytest.approx(
        read_json(tiny_chain.grpo / "metrics.json")["test/par"]
    )


def plan(*args):
    return make_plan("fit", ["--config", "recipes/grpo.yaml", *args])


def test_stages_inherit_data_and_seed_but_not_limits_and_share_one_verifier(tmp_path):
    args = [
        "--model.token_budget=64",
        "--seed_everything=3",
        "--data.tasks=otters",
        "--data.split_seed=5",
        "--data.batch_size=2",
    ]
    grpo = plan(*args, "--trainer.max_steps=1", f"--run_dir={tmp_path}", "--stage_args+=verifier:model.lr=0.5")
    sft, verifier = grpo.stages["sft"], grpo.stages["verifier"]
    for stage in (sft, verifier):
        config = stage.recipe.config
        assert (config.seed_everything, config.trainer.max_steps, stage.data.batch_size) == (3, -1, 8)
        assert stage.data.fingerprint == grpo.data.fingerprint != plan().data.fingerprint
        assert stage.run.path.parent.name == "runs"
    assert verifier.recipe.config.model.init_args.lr == 0.5
    assert sft.recipe.config.model.init_args.token_budget == 64
    assert sft.recipe.config.stages == {"verifier": str(verifier.run.path)}


def test_what_counts_as_a_different_run(tmp_path):
    def hashes(*args):
        grpo = plan("--data.split_shares=[60,20,20]", *args)
        return [p.identity.hash for p in (grpo.stages["verifier"], grpo.stages["sft"], grpo)]

    def changed(*args):
        return [a != b for a, b in zip(hashes(*args), original, strict=True)]

    original = hashes()
    copy = shutil.copytree(plan().data.path.parent, tmp_path / "📚 essays")
    incidental = [
        "--model.token_budget=64",
        "--trainer.devices=2",
        "--wandb.project=x",
        f"--data.path={copy}/essays.csv",
    ]
    assert changed(*incidental, "--config=lightning_configs/samplers/builtin.yaml") == [False, False, False]
    assert changed("--model.lr=0.5") == [False, False, True]
    assert changed("--data.prompt.levels=numbers") == [False, True, True]
    assert changed("--stage_args+=verifier:model.lr=0.5") == [True, True, True]
    (copy / "essays.csv").write_text((copy / "essays.csv").read_text().replace("recess ", "break ", 1))
    assert changed(f"--data.path={copy}/essays.csv") == [True, True, True]


def test_a_different_configuration_never_overwrites_a_run(swim, tiny_chain, tmp_path):
    with pytest.raises(UserError, match=r"holds a run that differs in model\.lr\. "):
        swim("fit", *tiny_chain.sft_args, "--run_dir", tiny_chain.sft, "--model.lr", "0.5")
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(UserError, match="would overwrite"):
        swim("fit", *tiny_chain.sft_args, "--run_dir", tmp_path)


def test_an_unfinished_run_resumes_with_a_lower_budget(swim, tiny_chain, tmp_path):
    run = shutil.copytree(tiny_chain.sft, tmp_path / "run")
    shutil.rmtree(run / "model")
    (run / "metrics.json").unlink()
    assert "Resuming from" in swim("fit", *tiny_chain.sft_args, "--run_dir", run, "--model.token_budget", "64")
    for name in ("model/adapter_model.safetensors", "predictions.jsonl"):
        assert (run / name).read_bytes() == (tiny_chain.sft / name).read_bytes()


@pytest.mark.parametrize("stage", ["verifier", "sft", "grpo"])
def test_validate_test_and_predict_use_the_trained_run_and_leave_it_as_it_was(swim, tiny_chain, stage):
    run = getattr(tiny_chain, stage)
    before = (run / "predictions.jsonl").read_bytes()
    results = {
        verb: printed_run(swim(verb, "--config", run / "config.yaml")) for verb in ("validate", "test", "predict")
    }
    rows = {verb: read_jsonl(folder / "predictions.jsonl") for verb, folder in results.items()}
    tested = read_jsonl(run / "predictions.jsonl")
    assert rows["test"] == tested
    assert all(
        row.items() <= same.items() and "par" not in row for row, same in zip(rows["predict"], tested, strict=True)
    )
    assert "val/qwk" in read_json(results["validate"] / "metrics.json")
    assert not {row["id"] for row in rows["validate"]} & {row["id"] for row in tested}
    assert (run / "predictions.jsonl").read_bytes() == before


def test_evaluation_settings_can_change_without_training_again(swim, tiny_chain):
    output = swim("test", "--config", tiny_chain.sft / "config.yaml", "--data.max_eval=9", "--model.eval_samples=2")
    assert len(read_jsonl(printed_run(output) / "predictions.jsonl")) == 18


def test_a_checkpoint_chooses_neither_code_nor_settings(swim, tiny_chain, tmp_path):
    checkpoint = torch.load(tiny_chain.sft / "checkpoints" / "last.ckpt")
    checkpoint["hyper_parameters"] = {"_class_path": "no_such_module.Model", "eval_samples": 5}
    torch.save(checkpoint, tmp_path / "theirs.ckpt")
    output = swim("test", *tiny_chain.sft_args, "--ckpt_path", tmp_path / "theirs.ckpt")
    assert read_jsonl(printed_run(output) / "predictions.jsonl") == read_jsonl(tiny_chain.sft / "predictions.jsonl")


def test_a_moved_run_can_be_tested_again(swim, tiny_chain, tmp_path):
    moved = shutil.copytree(tiny_chain.sft, tmp_path / "moved")
    assert printed_run(swim("test", "--config", moved / "config.yaml")).is_relative_to(moved)
    assert printed_run(swim("test", "--config", moved / "config.yaml", "--run_dir=again")) == tmp_path / "again"


def test_max_steps_is_not_capped_at_one_epoch(swim, tiny_chain):
    output = swim(
        "fit",
        *tiny_chain.grpo_args,
        "--data.tasks=recess",
        "--data.batch_size=96",
        "--model.max_new_tokens=2",
        "--model.group_size=2",
    )
    assert torch.load(printed_run(output) / "checkpoints" / "last.ckpt")["global_step"] == 2


def test_overlap_is_found_after_a_table_without_ids_has_grown(swim, tiny_chain, tmp_path):
    table = pd.read_csv(plan().data.path).iloc[::-1].assign(id=range(480))
    table.to_csv(tmp_path / "essays.csv", index=False)
    shutil.copy(plan().data.path.with_name("rubric.yaml"), tmp_path)
    with pytest.raises(UserError, match="was trained on"):
        swim("fit", *tiny_chain.sft_args, "--data.path=essays.csv")


def test_a_second_process_cannot_write_to_a_run(swim, tiny_chain, tmp_path):
    with FileLock(tmp_path / "run" / ".lock"), pytest.raises(UserError, match="Another process is writing"):
        swim("fit", *tiny_chain.sft_args, "--run_dir=run")


def test_a_folder_can_be_used_again_after_a_mistake(swim, tiny_chain, tmp_path):
    with pytest.raises(UserError, match="bf16-mixed"):
        swim("fit", *tiny_chain.sft_args, "--run_dir=run", "--trainer.precision=bf16-true")
    assert printed_run(swim("fit", *tiny_chain.sft_args, "--run_dir=run")) == tmp_path / "run"


def test_a_missing_backbone_is_found_before_any_stage_trains(swim, tmp_path):
    with pytest.raises(UserError, match="Cannot load the model no/such-model"):
        swim("fit", "--config=recipes/grpo.yaml", "--stage_args+=sft:model.backbone.name=no/such-model")
    assert not (tmp_path / "runs").exists()


def test_a_hub_backbone_is_pinned_to_a_commit(downloaded):
    assert re.fullmatch("[0-9a-f]{40}", Backbone(downloaded(Backbone.name)).pinned().revision)


def test_a_verifier_trained_on_the_test_essays_is_refused(swim, tiny_chain):
    with pytest.raises(UserError, match=r"was trained on \d+ of this run's test examples"):
        swim("fit", *tiny_chain.sft_args, "--data.split_seed", "1")


def test_an_adapter_trained_on_the_test_essays_is_refused(swim, tiny_chain):
    verifier = printed_run(swim("fit", *tiny_chain.verifier_args, "--data.split_seed=1"))
    args = [arg.replace(str(tiny_chain.verifier), str(verifier)) for arg in tiny_chain.grpo_args]
    with pytest.raises(UserError, match=f"{tiny_chain.sft} was trained on"):
        swim("fit", *args, "--data.split_seed=1")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--data.prompt.levels=numbers"], "trained with another prompt"),
        (["--model.group_size=1"], r"--model.group_size must be at least 2"),
        (["--model.top_p=0.9"], "top_p"),
        (["--model.lr=fast"], "lr"),
        (["--data.tasks=9"], "names 9, but the tasks are recess"),
        (["--data.path=absent.csv"], "absent.csv"),
        (["--config=absent.yaml"], "absent.yaml"),
        (["--stages.sft=absent.yaml"], "absent.yaml does not exist"),
        (["--stages.sft=runs/absent/folder"], "runs/absent/folder"),
        (["--stage_args+=sfft:model.lr=1"], "names sfft"),
        (["--stages.verifer=somewhere"], "uses the stage verifer"),
        (["--ckpt_path=recipes/sft.yaml"], "not a checkpoint that swim wrote"),
        (["--stage_args+=sft"], "STAGE:OPTION=VALUE"),
        (["--trainer.precision=bf16-true"], "bf16-mixed or 32-true"),
        (["--trainer.accumulate_grad_batches=2"], "--data.batch_size"),
        (["--trainer.devices=0"], "devices"),
    ],
)
def test_mistakes_are_explained(swim, tiny_chain, args, message):
    with pytest.raises(UserError, match=message) as error:
        swim("fit", *tiny_chain.grpo_args, *args)
    assert len(str(error.value)) < 700


def test_a_mistake_exits_with_a_message_and_no_traceback():
    result = subprocess.run([sys.executable, "-m", "swim.cli", "fitt"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "no command 'fitt'" in result.stderr


def test_help_does_not_import_torch():
    code = "import sys; from swim import cli; cli.run(['--help']); sys.exit('torch' in sys.modules)"
    assert "simulate" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_the_data_path_survives_a_later_config_that_changes_the_class(swim, tmp_path):
    table = plan().data.path
    (tmp_path / "table.yaml").write_text(yaml.safe_dump({"data": {"class_path": "swim.TableDataModule"}}))
    output = swim("inspect", "--config", "recipes/sft.yaml", "--data.path", table, "--config", "table.yaml")
    assert "480 records: 336 train" in output


def test_text_goes_to_wandb_on_request(swim, tiny_chain):
    run = printed_run(swim("fit", *tiny_chain.sft_args, "--wandb.mode=offline", "--wandb.upload_text=true"))
    [table] = run.glob("wandb/offline-run-*/files/media/table/*.json")
    assert read_jsonl(run / "predictions.jsonl")[0]["text"] in json.loads(table.read_text())["data"][0]


def test_every_file_of_a_run_follows_the_umask(swim, tiny_chain):
    before = os.umask(0o027)
    try:
        verifier = printed_run(
            swim("fit", "--config=recipes/asap-small/linear.yaml", "--data=swim.PracticeDataModule", *QUIET)
        )
        run = printed_run(swim("fit", *tiny_chain.sft_args, f"--stages.verifier={verifier}"))
    finally:
        os.umask(before)
    modes = {str(file.relative_to(run)): file.stat().st_mode & 0o777 for file in run.rglob("[!.]*") if file.is_file()}
    assert "checkpoints/last.ckpt" in modes and {name for name, mode in modes.items() if mode != 0o640} == set()
