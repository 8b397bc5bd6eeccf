"""What SFT and GRPO share: an adapted language model, and its evaluation on held-out targets."""

from collections import defaultdict
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

import torch
from lightning.pytorch.utilities import rank_zero_warn

from swim.core.batches import by_task
from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.records import Output
from swim.core.rewards import Evaluator
from swim.core.runs import GENERATOR, Manifest, find_model_dir
from swim.lm.answers import answer
from swim.lm.backbone import Backbone
from swim.lm.blend import Blend
from swim.lm.chat import ChatRenderer
from swim.lm.lengths import check_lengths, text_lengths
from swim.lm.logprobs import backpropagate
from swim.lm.model import LanguageModel
from swim.lm.samplers.auto import AutoSampler
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.trial import start_checked
from swim.lm.samplers.workload import Workload, is_guided, longest_prompt
from swim.lm.sequences import Request, TokenSequence
from swim.lm.stored import stored_backbone
from swim.lm.writer import Writer
from swim.modules.base import SwimModule, require
from swim.students.data import StudentDataModule
from swim.students.forecast import Forecast

TOKEN_BUDGET = {"cpu": 1024, "cuda": 8192}


class Generator(SwimModule):
    """Trains a LoRA adapter to write for targets.

    Args:
        evaluator: Measures the held-out outputs. Without one they are only written.
        sampler: Draws outputs. The default is vLLM where it can serve the run on a GPU, else the built-in sampler.
        max_new_tokens: The longest output.
        eval_samples: Outputs for each held-out target.
        eval_temperature: The temperature for held-out targets; 0 is greedy.
        token_budget: Tokens in one forward pass: 1024 on a CPU and 8192 on a GPU by default. Lower it to save
            memory; the gradient does not change.
        activation_checkpointing: Recompute activations in the backward pass, to save memory.
    """

    generates = True
    incidental = ("sampler", "token_budget", "activation_checkpointing")
    evaluation_only: ClassVar[tuple[str, ...]] = ("evaluator", "eval_samples", "eval_temperature")
    lm: LanguageModel
    writer: Writer

    def __init__(
        self,
        evaluator: Evaluator | None = None,
        sampler: Sampler | None = None,
        max_new_tokens: int = 1024,
        eval_samples: int = 1,
        eval_temperature: float = 1.0,
        token_budget: int | None = None,
        activation_checkpointing: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(max_new_tokens > 0, "max_new_tokens", "at least 1")
        require(eval_samples > 0, "eval_samples", "at least 1")
        require(eval_temperature >= 0, "eval_temperature", "0 or more")
        require(token_budget is None or token_budget > 0, "token_budget", "at least 1")
        self.evaluator = evaluator
        self.sampler = sampler or AutoSampler()
        self.max_new_tokens = max_new_tokens
        self.eval_samples = eval_samples
        self.eval_temperature = eval_temperature
        self.token_budget = token_budget
        self.activation_checkpointing = activation_checkpointing
        self.earlier_hashes: list[str] = []
        self.outputs: list[Output] = []
        self.blend: Blend | None = None
        """How the data's knowledge model and this model share the say among choices. None leaves it all to this one."""

    @property
    def forecast(self) -> Forecast | None:
        return self.data.forecast if isinstance(self.data, StudentDataModule) else None

    @property
    def budget(self) -> int:
        return self.budget_on(self.root_device)

    def budget_on(self, device: torch.device) -> int:
        return self.token_budget or TOKEN_BUDGET.get(device.type, TOKEN_BUDGET["cpu"])

    def check(self) -> None:
        self.sampler.check()
        if self.evaluator:
            self.evaluator.check()

    def workload(
        self, data: SwimDataModule, backbone: Backbone, chat: ChatRenderer, device: torch.device, dtype: torch.dtype
    ) -> Workload:
        request = Request(longest_prompt(chat, data), 0, self.max_new_tokens)
        workload = Workload(backbone, chat, device, dtype, request, is_guided(data))
        if not (self.trains and workload.footprint):
            return workload
        shape = self.budget_on(device), workload.longest, self.activation_checkpointing
        return replace(workload, training=workload.footprint.training(*shape, device.type))

    def load_lm(self) -> LanguageModel:
        """The model as training begins or, if `self.trained` is set, as it ended."""
        raise NotImplementedError

    def load_adapter(self, source: str | Path) -> LanguageModel:
        """The model with the adapter of a run, a PEFT folder or a Hub repository."""
        if model_dir := find_model_dir(source):
            manifest = Manifest.read(model_dir)
            backbone = stored_backbone(manifest, source)
            manifest.refuse_overlap(str(source), self.data.corpus.examples)
            manifest.require_layout(source, self.data.prompter.layout())
            self.earlier_hashes = manifest.training_hashes
            self.blend = Blend.stored(manifest) if self.forecast else None
        else:
            backbone = Backbone.under_adapter(str(source))
            rank_zero_warn(f"{source}: overlap unknown. It may have been trained on this run's test examples.")
        return LanguageModel(backbone, self.root_device, self.compute_dtype, model_dir or source)

    def configure_model(self) -> None:
        if self.network is not None:
            return
        if self.evaluator and self.trainer.state.fn != "predict":
            self.evaluator.setup(self.data, self.root_device)
        self.data.prompter.setup(self.data)
        self.load_writer()

    def load_writer(self) -> None:
        torch.manual_seed(self.seed)  # a new adapter does not depend on what was loaded before it
        self.lm = self.load_lm()
        self.network = self.lm.network
        if self.activation_checkpointing:
            self.lm.checkpoint_activations()
        self.writer = Writer(self.lm, self.data.prompter, self.data.rubric, self.sampler, self.max_new_tokens)
        self.lengths = counts = text_lengths(self.lm.chat, self.data)
        if self.trains:
            check_lengths(self.lm.chat, self.data, counts)
        train = self.data.examples("train")
        self.data.prompter.fit(train, [counts[example.id] - 1 for example in train])
        self.data.prompter.fit_guidance(train, self.data.rubric, self.lm.chat.completion)
        self.start_sampler()

    def start_sampler(self) -> None:
        workload = self.workload(self.data, self.lm.backbone, self.lm.chat, self.root_device, self.compute_dtype)
        if self.trainer.state.fn != "fit":
            workload = replace(workload, training=0)
        sampler = self.sampler.settle(workload)
        if self.trainer.is_global_zero:
            print(f"Sampler: {self.sampler}", flush=True)
        start_checked(sampler, self.lm, workload)

    def longest_text(self, example: Episode) -> int:
        """The most tokens that training scores after this example's prompt."""
        return self.lengths[example.id]

    def rehearse(self) -> None:
        """On a CPU this costs seconds, so there it is kept for a sequence far beyond an ordinary pass."""
        longest = (max(pool, key=self.longest_text) for pool in by_task(self.data.examples("train")).values())
        sizes = [(self.writer.prompt(example), self.longest_text(example)) for example in longest]
        prompt, text = max(sizes, key=lambda size: len(size[0]) + size[1], default=((), 0))
        if (text := min(text, self.lm.chat.context_length - len(prompt))) < 1:
            return
        if self.root_device.type == "cuda" or len(prompt) + text > 2 * self.budget:
            sequences = [TokenSequence(prompt, (row,) * text) for row in range(max(1, self.budget // text))]
            backpropagate(self.lm, sequences, lambda logprobs, _: logprobs.sum(), self.budget)

    def held_out_seed(self, target: Episode) -> int:
        return derive_seed(self.seed, "held out", target.id)

    def write_held_out(self, batch: list[Episode]) -> list[Output]:
        targets = self.informed(self.shard(batch))
        outputs = self.answers(targets, self.blend)
        if (forecast := self.forecast) and self.blend and not self.trainer.predicting:
            chosen = [target for target in targets if target.prior]
            outputs += self.answers(forecast.swapped(chosen), self.blend, "swapped")
            outputs += self.answers(forecast.without_history(chosen), self.blend, "pooled")
        return self.gather(in_order(outputs, targets))

    def informed(self, examples: list[Episode]) -> list[Episode]:
        return forecast.informed(examples) if self.blend and (forecast := self.forecast) else examples

    def answers(self, targets: list[Episode], blend: Blend | None, method: str = "") -> list[Output]:
        seeds = [self.held_out_seed(target) for target in targets]
        outputs = answer(
            self.writer, targets, seeds, self.eval_samples, self.eval_temperature, self.budget, blend=blend
        )
        return [replace(output, method=method) for output in outputs]

    def validation_step(self, batch: list[Episode], batch_idx: int) -> None:
        self.outputs += self.write_held_out(batch)

    def test_step(self, batch: list[Episode], batch_idx: int) -> None:
        self.outputs += self.write_held_out(batch)

    def predict_step(self, batch: list[Episode], batch_idx: int) -> None:
        self.outputs += self.write_held_out(batch)

    def on_validation_epoch_end(self) -> None:
        self.report(*self.results("val"))

    def on_test_epoch_end(self) -> None:
        self.report(*self.results("test"))

    def on_predict_epoch_end(self) -> None:
        self.predictions = self._rows(self.take_outputs())

    def take_outputs(self) -> list[Output]:
        """All that was written since the last call."""
        outputs, self.outputs = self.outputs, []
        return outputs

    def results(self, split: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        """The metrics and rows of the evaluation that has just ended."""
        return self.evaluate(self.take_outputs(), split)

    def evaluate(self, outputs: list[Output], prefix: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        if not outputs:
            return {}, []
        metrics = {"unfinished": fmean(not output.finished for output in outputs)}
        rows = self._rows(outputs)
        if self.evaluator:
            evaluation = self.evaluator.evaluate(outputs)
            metrics = evaluation.metrics | metrics
            rows = [row | judged for row, judged in zip(rows, evaluation.rows, strict=True)]
        return {f"{prefix}/{name}": value for name, value in metrics.items()}, rows

    def _rows(self, outputs: list[Output]) -> list[dict[str, Any]]:
        samples: dict[str, count[int]] = defaultdict(count)
        return [
            {
                "id": output.target.id,
                "sample": next(samples[output.target.id]),
                "task": output.target.task,
                "target": output.target.scores,
                "text": output.text,
                "finished": output.finished,
            }
            for output in outputs
        ]

    def showcase(self) -> str:
        return self.evaluator.showcase(self.predictions) if self.evaluator and self.predictions else ""

    def save(self, model_dir: Path) -> None:
        self.lm.save_adapter(model_dir)
        self.data.save(model_dir)
        if self.evaluator:
            self.evaluator.save(model_dir)
        settings = {
            "backbone": asdict(self.lm.backbone),
            "prompt": self.data.prompter.layout(),
            "max_new_tokens": self.max_new_tokens,
            "sampler": str(self.sampler),
        }
        if arguments := self.data.prompter.own_arguments():
            settings["prompt_arguments"] = arguments
        settings |= {"blend": asdict(self.blend)} if self.blend else {}
        self.manifest(GENERATOR, settings, self.earlier_hashes).write(model_dir)


def in_order(outputs: list[Output], targets: list[Episode]) -> list[Output]:
    """Each target's outputs together, so that their order does not depend on how the targets were shared out."""
    places = {(target.id, target.control): place for place, target in enumerate(targets)}
    return sorted(outputs, key=lambda output: places[output.target.id, output.target.control])
