"""Run in an unpacked archive: use each stored run in every way, and compare with what it recorded."""

import re
import shutil
from pathlib import Path

import pytest
import torch
from peft import AutoPeftModelForCausalLM
from transformers import AutoTokenizer

import swim
from swim.core.runs import Manifest, Run, read_json
from swim.students.results import without_split
from tests.running import printed_run, run_swim
from tests.stored.write import MODEL


def likeliest(simulator, student, problem, choices):
    """By stock PEFT and transformers."""
    model = AutoPeftModelForCausalLM.from_pretrained(f"students/model/students/{student}")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    record = simulator.episode(problem, student)
    chat = simulator.subject.messages(record, swim.Rubric({}))
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)

    def loss(choice):
        reply = tokenizer.encode(choice, add_special_tokens=False)
        labels = torch.tensor([[-100] * len(prompt) + reply])
        return model(torch.tensor([prompt + reply]), labels=labels).loss * len(reply)

    return min(choices, key=loss)


if __name__ == "__main__":
    root = Path.cwd()
    for run in (root / name for name in ("linear", "sft", "grpo", "pooled", "students")):
        stored = read_json(run / "metrics.json")
        again = read_json(printed_run(run_swim(root, "test", "--config", run / "config.yaml")) / "metrics.json")
        if Manifest.read(run / "model").format_version == 1:  # its intervals were too narrow for so few
            stored = {name: value for name, value in stored.items() if not re.search(r"_(low|high)\b", name)}
            stored |= {name: -value for name, value in stored.items() if "nll_over_" in name}
        assert {name: again[name] for name in stored} == pytest.approx(stored, abs=1e-3), run

    essays = [row for row in Run(root / "linear").read_predictions() if row["task"] == "recess"]
    texts = {essay.id: essay.text for essay in swim.PracticeDataModule().examples("test")}
    scores = swim.load("linear").score_texts([texts[row["id"]] for row in essays], "recess")
    assert scores == [row["predicted"] for row in essays]

    simulated = swim.load("grpo").simulate({"ideas": 4}, task="recess", n=3)
    assert [essay.predicted for essay in simulated] == swim.load_scorer("grpo").score_texts(
        [essay.text for essay in simulated], "recess"
    )

    simulator, choices = swim.load("students"), ["4", "5", "22", "0"]
    for student in simulator.students:
        assert simulator.answer("2 + 2?", student, choices) == likeliest(simulator, student, "2 + 2?", choices)
    leads = without_split(read_json(root / "students" / "metrics.json"))
    assert leads["nll_over_untuned"] == pytest.approx(leads["nll_untuned"] - leads["nll"])
    assert leads["nll_over_untuned_low"] <= leads["nll_over_untuned"] <= leads["nll_over_untuned_high"]
    assert "Wrote" in run_swim(root, "report", "pooled", "students")

    adapter = root / "grpo" / "model" / "adapter_model.safetensors"
    weights = adapter.read_bytes()
    shutil.rmtree(adapter.parent)
    (root / "grpo" / "metrics.json").unlink()
    assert "Resuming from" in run_swim(root, "fit", "--config", "grpo/config.yaml")
    assert adapter.read_bytes() == weights
