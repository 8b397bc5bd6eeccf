"""What `swim fit` cannot use, `swim inspect` refuses too."""

import shutil

import pandas as pd
import pytest

from swim import PracticeDataModule, UserError
from swim.core.runs import read_jsonl
from tests.running import QUIET


@pytest.fixture
def table(tmp_path):
    shutil.copy(PracticeDataModule().path.with_name("rubric.yaml"), tmp_path)
    return pd.read_csv(PracticeDataModule().path).assign(split=lambda rows: ["train", "val", "test"] * (len(rows) // 3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[rows.split != "train"], "train"),
        (lambda rows: rows[rows.split != "test"], "no test examples"),
        (lambda rows: rows.assign(text=rows.text.where(rows.index != 0, "so very long " * 900)), "verifier reads 2048"),
        (
            lambda rows: rows.assign(text=rows.text.where(rows.index != 0, "far too long " * 400)),
            "exceed the 1024 tokens",
        ),
    ],
)
def test_inspect_and_fit_refuse_alike(swim, table, tiny_t5, tiny_model, tmp_path, change, message):
    change(table).to_csv(tmp_path / "essays.csv", index=False)
    rubric = tmp_path / "rubric.yaml"
    rubric.write_text(rubric.read_text().replace("columns: {", "columns: {split: split, "))
    args = [
        "--config=recipes/grpo.yaml",
        "--data.path=essays.csv",
        f"--stage_args+=verifier:model.scorer.name={tiny_t5}",
    ]
    args.append(f"--stage_args+=sft:model.backbone.name={tiny_model('llama', max_position_embeddings=1024)}")
    for verb in ("inspect", "fit"):
        with pytest.raises(UserError, match=message):
            swim(verb, *args, *QUIET)
    assert not (tmp_path / "runs").exists()


def test_what_is_left_out_is_summarised_and_dumped_whole(swim, table, tmp_path):
    table.assign(text=table.text.where(table.index >= 200, "")).to_csv(tmp_path / "essays.csv", index=False)
    data = ["--data=swim.PracticeDataModule", "--data.path=essays.csv"]
    printed = swim("inspect", "--config=recipes/asap-small/linear.yaml", *data, "--dump=all.jsonl")
    assert "Left out: 200" in printed and len(printed.splitlines()) < 20
    assert len(read_jsonl(tmp_path / "all.left-out.jsonl")) == 200
