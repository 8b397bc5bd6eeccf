"""The peer of `benchmarks.roster`: `python -m benchmarks.roster_peer FOLDER STUDENT...`, with TRL's SFTTrainer."""

import sys
from math import ceil
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

from swim.core.hardware import fastest_dtype, keep_freed_memory
from swim.core.runs import read_json, write_json

MICRO_BATCH = 4


@torch.no_grad()
def pick(model: Any, prompt: list[int], choices: list[list[int]]) -> int:
    """The prompt is computed once, and its cache serves all of the choices in one batch."""
    cache = model(torch.tensor([prompt[:-1]]), use_cache=True, logits_to_keep=1).past_key_values
    cache.batch_repeat_interleave(len(choices))
    width = max(map(len, choices))
    rows = torch.tensor([[prompt[-1], *choice, *[0] * (width - len(choice))] for choice in choices])
    logprobs = model(rows[:, :-1], past_key_values=cache).logits.float().log_softmax(-1).gather(2, rows[:, 1:, None])
    return max(range(len(choices)), key=lambda row: float(logprobs[row, : len(choices[row])].sum()))


def main(folder: Path, students: list[str]) -> None:
    keep_freed_memory()
    job, dtype = read_json(folder / "job.json"), fastest_dtype(torch.device("cpu"))
    tokenizer, base = (
        AutoTokenizer.from_pretrained(job["base"]),
        AutoModelForCausalLM.from_pretrained(job["base"], dtype=dtype),
    )
    for student in students:
        own = job["students"][student]
        model = PeftModel.from_pretrained(base, folder / "pooled", is_trainable=True)
        pairs = sorted(own["train"], key=lambda pair: len(pair[0] + pair[1]))  # so that little is padding
        rows = [{"input_ids": p + c, "completion_mask": [0] * len(p) + [1] * len(c)} for p, c in pairs]
        config = SFTConfig(
            output_dir=str(folder / student),
            use_cpu=True,
            bf16=dtype == torch.bfloat16,
            gradient_checkpointing=False,
            learning_rate=job["lr"],
            num_train_epochs=job["epochs"],
            per_device_train_batch_size=MICRO_BATCH,
            gradient_accumulation_steps=ceil(job["batch"] / MICRO_BATCH),
            train_sampling_strategy="sequential",
            completion_only_loss=True,
            max_length=None,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        SFTTrainer(model, config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer).train()
        model.save_pretrained(folder / student)
        model.eval()
        write_json(folder / student / "picks.json", [pick(model, *record) for record in own["test"]])
        base = model.unload()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
