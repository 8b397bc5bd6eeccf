"""The peer's half of each row: TRL's trainers, and transformers' `generate`."""

from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer, T5ForConditionalGeneration, TrainerCallback
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from benchmarks.job import BETA, GROUP_SIZE, LR, Job, Stopwatch, cheap_reward
from swim.core.batches import by_task, chunks
from swim.domains.essays.scorers.arts_target import Target, input_text
from swim.lm.chat import ChatRenderer


def base_model(job: Job) -> Any:
    attention = job.peer_settings["attention"]
    return AutoModelForCausalLM.from_pretrained(job.model, dtype=job.dtype, attn_implementation=attention).to(
        job.device
    )


def training_arguments(job: Job, rows_per_update: int, folder: str) -> dict[str, Any]:
    micro_batch = job.peer_settings["micro_batch"]
    return {
        "output_dir": folder,
        "use_cpu": job.device == "cpu",
        "bf16": job.bf16,
        "gradient_checkpointing": job.checkpointing,
        "learning_rate": LR,
        "per_device_train_batch_size": micro_batch,
        "gradient_accumulation_steps": rows_per_update // micro_batch,
        "max_steps": len(job.batches),
        "shuffle_dataset": False,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        **job.peer_settings["options"],
    }


class Timing(TrainerCallback):
    def __init__(self, watch: Stopwatch) -> None:
        self.watch = watch

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.watch.mark()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.watch.mark()


def sft(job: Job, watch: Stopwatch) -> None:
    tokenizer = AutoTokenizer.from_pretrained(job.model)
    chat = ChatRenderer(tokenizer)
    rows = []
    for batch in job.batches:
        pairs = [(chat.prompt(job.messages(example)), chat.completion(example.text)) for example in batch]
        pairs.sort(key=lambda pair: len(pair[0] + pair[1]))  # so that micro-batches need little padding
        rows += [{"input_ids": p + c, "completion_mask": [0] * len(p) + [1] * len(c)} for p, c in pairs]
        watch.tokens.append(sum(len(completion) for _, completion in pairs))
    lora = LoraConfig.from_pretrained(job.adapter)
    lora.inference_mode = False
    with TemporaryDirectory() as folder:
        arguments = training_arguments(job, len(job.batches[0]), folder)
        config = SFTConfig(
            max_length=None, completion_only_loss=True, train_sampling_strategy="sequential", **arguments
        )
        options = {"processing_class": tokenizer, "peft_config": lora, "callbacks": [Timing(watch)]}
        SFTTrainer(base_model(job), config, train_dataset=Dataset.from_list(rows), **options).train()


def grpo(job: Job, watch: Stopwatch) -> None:
    def reward(completions: list[Any], completion_ids: list[list[int]], **_: Any) -> list[float]:
        watch.tokens[trainer.state.global_step] += sum(map(len, completion_ids))
        return [cheap_reward(completion[0]["content"]) for completion in completions]

    class ExactLengths(TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            length = job.tokens_in(trainer.state.global_step)
            if trainer.use_vllm:
                trainer.vllm_generation.generation_kwargs.update(min_tokens=length, max_tokens=length)
            else:
                trainer.generation_config.update(min_new_tokens=length, max_new_tokens=length)
                trainer.generation_kwargs.update(min_new_tokens=length, max_new_tokens=length)
            watch.tokens.append(0)

    model = PeftModel.from_pretrained(base_model(job), job.adapter, is_trainable=True)
    prompts = Dataset.from_list([{"prompt": job.messages(example)} for batch in job.batches for example in batch])
    with TemporaryDirectory() as folder:
        config = GRPOConfig(
            num_generations=GROUP_SIZE,
            beta=BETA,
            max_completion_length=job.new_tokens,
            disable_dropout=True,
            **training_arguments(job, len(job.batches[0]) * GROUP_SIZE, folder),
        )
        tokenizer = AutoTokenizer.from_pretrained(job.model, padding_side="left")
        trainer = GRPOTrainer(model, reward, config, prompts, processing_class=tokenizer, callbacks=[Timing(watch)])
        trainer.add_callback(ExactLengths())
        trainer.train()


@torch.no_grad()
def generate(job: Job, watch: Stopwatch) -> None:
    """On merged weights, with prompts of like length batched together."""
    model = PeftModel.from_pretrained(base_model(job), job.adapter).merge_and_unload()
    tokenizer = AutoTokenizer.from_pretrained(job.model, padding_side="left")
    chat, chosen = ChatRenderer(tokenizer), job.peer_settings
    watch.mark()
    for number, batch in enumerate(job.batches):
        pools = sorted(by_task(batch).values(), key=lambda pool: len(chat.prompt(job.messages(pool[0]))))
        parts = (
            pools
            if chosen["micro_batch"] == "task"
            else chunks([e for pool in pools for e in pool], chosen["micro_batch"])
        )
        count, length = 0, job.tokens_in(number)
        for part in parts:
            prompts = {"input_ids": [list(chat.prompt(job.messages(example))) for example in part]}
            inputs = tokenizer.pad(prompts, return_tensors="pt").to(job.device)
            output = model.generate(
                **inputs,
                do_sample=True,
                top_k=0,
                top_p=1.0,
                min_new_tokens=length,
                max_new_tokens=length,
                **chosen["options"],
            )[:, inputs["input_ids"].shape[1] :]
            tokenizer.batch_decode(output)
            count += output.numel()
        watch.mark()
        watch.tokens.append(count)


@torch.no_grad()
def score(job: Job, watch: Stopwatch) -> None:
    """Length-sorted greedy `generate` of the whole target. The encoder's share is timed, since swim runs it too."""
    chosen = job.peer_settings
    model = T5ForConditionalGeneration.from_pretrained(
        job.verifier, dtype=job.dtype, attn_implementation=chosen["attention"]
    )
    model.to(job.device)
    tokenizer = AutoTokenizer.from_pretrained(job.verifier)
    targets = {task: Target(job.rubric, task, tokenizer) for task in job.rubric.tasks}
    watch.mark()
    for batch in job.batches:
        watch.extra["encoder_seconds"] = 0
        for part in chunks(sorted(batch, key=lambda e: len(tokenizer.tokenize(e.text))), chosen["micro_batch"]):
            inputs = tokenizer([input_text(example) for example in part], padding=True, return_tensors="pt").to(
                job.device
            )
            length = max(len(targets[example.task].tokens(example.scores)[0]) for example in part)
            start = perf_counter()
            encoded = model.encoder(inputs["input_ids"], inputs["attention_mask"])
            encoded.last_hidden_state[0, 0, 0].item()  # waits for a GPU
            watch.extra["encoder_seconds"] += perf_counter() - start
            options = {"attention_mask": inputs["attention_mask"], "min_new_tokens": length, "max_new_tokens": length}
            tokenizer.batch_decode(model.generate(encoder_outputs=encoded, do_sample=False, **options))
        watch.mark()
        watch.tokens.append(len(batch))
