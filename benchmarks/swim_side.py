"""swim's half of each row: its LightningModules, sampler and scorer with their defaults."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint

from benchmarks.arithmetic import sft_flops
from benchmarks.job import BETA, GROUP_SIZE, LR, Job, Stopwatch, cheap_reward
from swim.core.data import Batches, SwimDataModule
from swim.core.paths import Source
from swim.core.records import Corpus, Output
from swim.core.rewards import Reward
from swim.domains.essays.prompts import EssayPrompter
from swim.domains.essays.scorers.arts import ArTS
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.writer import Writer
from swim.modules.generator import Generator
from swim.modules.grpo import GRPO
from swim.modules.sft import SFT


class NeverStops(EssayPrompter):
    """Plans more than the limit allows, so that every output has exactly `max_new_tokens`."""

    def planned_length(self, *_: Any) -> int:
        return 10**6


class FixedBatches(SwimDataModule):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.prompter = NeverStops()
        self.job = job

    def read(self) -> Corpus:
        return Corpus(self.job.rubric, [example for batch in self.job.batches for example in batch])

    def examples(self, split: str) -> Any:
        return self.corpus.examples

    def train_dataloader(self) -> Batches:
        return Batches(len(self.job.batches), self.job.batches.__iter__)


class CheapReward(Reward):
    def score(self, outputs: Sequence[Output]) -> list[float]:
        return [cheap_reward(output.text) for output in outputs]


class Timing(Callback):
    def __init__(self, job: Job, watch: Stopwatch) -> None:
        self.job = job
        self.watch = watch

    def on_train_start(self, *_: Any) -> None:
        self.watch.mark()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        module.writer.max_new_tokens = self.job.tokens_in(batch_idx)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.watch.mark()
        logged = trainer.callback_metrics
        tokens = logged["train/tokens"] if self.job.kind == "sft" else logged["train/length"] * len(batch) * GROUP_SIZE
        self.watch.tokens.append(round(float(tokens)))
        if batch_idx:
            for name in (name for name in logged if name.startswith("seconds/")):
                self.watch.extra[name] = self.watch.extra.get(name, 0) + float(logged[name])


def quiet_trainer(device: str, bf16: bool, *callbacks: Callback, **limits: Any) -> Trainer:
    return Trainer(
        accelerator=device,
        devices=1,
        precision="bf16-mixed" if bf16 else "32-true",
        limit_val_batches=0,
        logger=False,
        callbacks=list(callbacks),
        enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
        enable_progress_bar=False,
        enable_model_summary=False,
        **limits,
    )


def fit(job: Job, watch: Stopwatch, module: Generator) -> None:
    quiet_trainer(job.device, job.bf16, Timing(job, watch), max_epochs=1).fit(module, datamodule=FixedBatches(job))


def sft(job: Job, watch: Stopwatch) -> None:
    module = SFT(Backbone(Source(job.model)), lr=LR, activation_checkpointing=job.checkpointing)
    fit(job, watch, module)
    batches = ([module.writer.sequence(example) for example in batch] for batch in job.batches[1:])
    watch.extra["useful_flops"] = sum(sft_flops(module.lm, sequences) for sequences in batches)


def grpo(job: Job, watch: Stopwatch, sampler: Sampler | None = None) -> None:
    options: dict[str, Any] = {"sampler": sampler or BuiltinSampler(), "activation_checkpointing": job.checkpointing}
    fit(job, watch, GRPO(Source(job.adapter), [CheapReward()], GROUP_SIZE, beta=BETA, lr=LR, **options))


def generate(job: Job, watch: Stopwatch, sampler: Sampler | None = None) -> None:
    lm = LanguageModel(Backbone(Source(job.model)), torch.device(job.device), job.dtype, job.adapter)
    writer = Writer(lm, NeverStops(), job.rubric, sampler or BuiltinSampler(), job.new_tokens)
    watch.mark()
    for number, batch in enumerate(job.batches):
        writer.max_new_tokens = job.tokens_in(number)
        rollouts = writer.write(batch, range(len(batch)))
        watch.mark()
        watch.tokens.append(sum(len(rollout.sequence.completion) for rollout in rollouts))


def score(job: Job, watch: Stopwatch) -> None:
    scorer = ArTS()
    scorer.load(Path(job.verifier), job.rubric, torch.device(job.device))
    scorer.freeze()
    watch.mark()
    for batch in job.batches:
        watch.tokens.append(len(scorer.score(batch)))
        watch.mark()
