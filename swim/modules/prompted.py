"""A model that is only prompted: the baseline that training has to beat."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.records import Output
from swim.core.rewards import Evaluator
from swim.core.runs import PROMPTED, Manifest
from swim.lm.agents import ApiAgent
from swim.lm.api import ChatAPI
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from swim.lm.replies import FAILED, REFUSED
from swim.lm.samplers.base import Sampler
from swim.lm.samplers.workload import is_guided
from swim.modules.generator import Generator


class Prompted(Generator):
    """Writes for held-out targets with a local or an API model as it is. `swim test` runs it with no `fit`.

    Args:
        backbone: The local model.
        api: A model at an OpenAI-compatible endpoint, in place of the local one. Prompts are sent there.
        evaluator: Measures the outputs. Without one they are only written.
        sampler: Draws the local model's outputs.
        max_new_tokens: The longest output.
        eval_samples: Outputs for each held-out target.
        eval_temperature: The temperature; 0 is greedy.
    """

    trains = False

    def __init__(
        self,
        backbone: Backbone | None = None,
        api: ChatAPI | None = None,
        evaluator: Evaluator | None = None,
        sampler: Sampler | None = None,
        max_new_tokens: int = 1024,
        eval_samples: int = 1,
        eval_temperature: float = 1.0,
    ) -> None:
        super().__init__(evaluator, sampler, max_new_tokens, eval_samples, eval_temperature)
        self.backbone = backbone or Backbone()
        self.api = api
        self.waiting: list[Episode] = []
        self.counts: dict[str, int] = {}

    def check(self) -> None:
        super().check()
        if self.api:
            self.api.check_temperature(self.eval_temperature)
        else:
            self.backbone.pinned()

    def load_lm(self) -> LanguageModel:
        return LanguageModel(self.backbone, self.root_device, self.compute_dtype)  # a new adapter adds exactly zero

    def load_writer(self) -> None:
        if not self.api:
            super().load_writer()
            return
        prompter, train = self.data.prompter, self.data.examples("train")
        prompter.fit(train, [len(example.text.split()) for example in train])
        if train and prompter.planned_length(train[0], self.data.rubric, Random(0)):
            raise UserError("An API model cannot be held to a planned length. Set --data.prompt.plan_length false.")
        if is_guided(self.data):
            raise UserError("An API model cannot be guided. Set --data.prompt.level_guidance and topic_guidance to 0.")

    def write_held_out(self, batch: list[Episode]) -> list[Output]:
        if not self.api:
            return super().write_held_out(batch)
        self.waiting += batch  # asked together, so that the whole count is shown before the first request
        return []

    def take_outputs(self) -> list[Output]:
        if not self.api:
            return super().take_outputs()
        asked = [(target, sample) for target in self.waiting for sample in range(self.eval_samples)]
        self.waiting, own = [], self.shard(asked)
        agent = ApiAgent(self.api, self.data.prompter, self.data.rubric, self.max_new_tokens, self.eval_temperature)
        seeds = [derive_seed(self.held_out_seed(target), sample) for target, sample in own]
        replies = self.gather(agent.ask([target for target, _ in own], seeds))

        problems = Counter(reply.problem for reply in replies)
        self.counts = {"requested": len(replies), FAILED: problems[FAILED], REFUSED: problems[REFUSED]}
        if replies and not problems[None]:
            raise UserError(
                f"None of the {len(replies)} replies of {self.api.model} can be used: {replies[0].detail}. "
                "Try another model or prompt, or, for a model that reasons first, a higher --model.max_new_tokens."
            )
        pairs = zip(asked, replies, strict=True)
        return [Output(target, reply.text, reply.finished) for (target, _), reply in pairs if not reply.problem]

    def results(self, split: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        metrics, rows = super().results(split)
        return metrics | {f"{split}/{name}": count for name, count in self.counts.items()}, rows

    def save(self, model_dir: Path) -> None:
        """There are no weights: this says what was asked, and keeps what judged the answers."""
        settings: dict[str, Any] = {"prompt": self.data.prompter.layout(), "max_new_tokens": self.max_new_tokens}
        if self.api:
            settings["api"] = {"base_url": self.api.base_url, "model": self.api.model}
        else:
            settings |= {"backbone": asdict(self.lm.backbone), "sampler": str(self.sampler)}
        Manifest(PROMPTED, self.data.rubric, settings, [], self.data.family).write(model_dir)
        if self.evaluator:
            self.evaluator.save(model_dir)
