"""The pooled adapter, continued once for each student, on one base model in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import count, islice
from math import ceil
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor

from swim.core.batches import chunks, shuffled_batches
from swim.core.data import PersonalDataModule, SwimDataModule
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed, digest, example_hash
from swim.core.paths import Source
from swim.core.records import Output
from swim.core.runs import Manifest, Run, find_model_dir
from swim.lm.blend import Blend, Case, cases_of
from swim.lm.model import LanguageModel
from swim.modules.generator import Generator, in_order
from swim.modules.optimisation import clipped_step
from swim.modules.sft import SFT
from swim.modules.shelf import Shelf

T = TypeVar("T")
Control = Literal["pooled", "swapped", "untuned"]


class Students(SFT):
    """Trains one student after another, each with an optimiser and a schedule of their own.

    The trainer's `max_epochs` and `max_steps` count for each student. Lightning's own step is a round in which every
    process trains one student. A finished adapter goes straight into the run, which is all that resuming needs.

    Args:
        pooled: The stage-1 run or adapter. Given a finished run of this module, its students are kept and only new
            or changed ones are trained. Null starts each student from `backbone`: the no-pooling ablation.
        controls: What else answers each held-out record: the pooled adapter, the next student's, the bare model.
    """

    evaluation_only = ("controls",)

    def __init__(
        self,
        pooled: Source | None = None,
        controls: tuple[Control, ...] = ("pooled", "swapped", "untuned"),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pooled = pooled
        self.controls = controls
        self.own_adapters = True
        self.pooled_blend: Blend | None = None
        self.pending: list[str] = []
        self.limits: tuple[int, int] | None = None

    @property
    def data(self) -> PersonalDataModule:
        if not isinstance(data := super().data, PersonalDataModule):
            raise UserError("swim.Students needs students' answers, such as those of swim.MathDataModule.")
        return data

    @cached_property
    def personal(self) -> dict[str, list[Episode]]:
        return self.data.personal_examples()

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.trained or Run(Path(self.trainer.default_root_dir)).model)

    def check(self) -> None:
        (Generator if self.pooled else SFT).check(self)

    def require_splits(self, data: SwimDataModule, stage: str, validates: bool) -> None:
        super().require_splits(data, "test" if stage == "fit" else stage, validates)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and self.limits is None:
            trainer = self.trainer
            self.limits = trainer.max_epochs or -1, trainer.max_steps
            trainer.fit_loop.max_epochs, trainer.fit_loop.epoch_loop.max_steps, trainer.limit_val_batches = 1, -1, 0

    def load_lm(self) -> LanguageModel:
        source = self.trained or self.pooled
        lm = self.load_adapter(source) if source else super().load_lm()
        self.weights: list[Tensor] = list(lm.adapter_parameters().values())
        self.start = [weight.detach().clone() for weight in self.weights]
        self.data.pool = None
        if source and (model_dir := find_model_dir(source)):
            self._recognise_students(model_dir)
            manifest = Manifest.read(model_dir)
            self.pooled_blend = self.blend and (Blend.stored(manifest, "pooled_blend") or self.blend)
            if self.trained:
                self.own_adapters = manifest.settings.get("personal", True)
            else:
                self.blend = self.pooled_blend
        return lm

    def configure_optimizers(self) -> None:
        """Each student's is made in `train_student`."""

    def on_fit_start(self) -> None:
        stamps = {student: self._stamp(student) for student in self.personal}
        if not self._has_same_pseudonyms(self.shelf.model_dir):
            raise UserError(f"{self.shelf.model_dir} has students under other pseudonyms. Choose another --run_dir.")
        model_dir = find_model_dir(self.pooled) if self.pooled else None
        if self.trainer.is_global_zero and model_dir and self._has_same_pseudonyms(model_dir):
            here = self.shelf.stamps()
            for student, stamp in Shelf(model_dir).stamps().items():
                if student not in here and stamps.get(student, stamp) == stamp:
                    self.shelf.copy(student, Shelf(model_dir))
        done = self.trainer.strategy.broadcast(self.shelf.stamps())
        self.pending = [student for student, stamp in stamps.items() if done.get(student) != stamp]
        self.pending.sort(key=lambda student: -len(self.personal[student]))  # so that a round's students end together
        if kept := len(stamps) - len(self.pending):
            self.print(f"{kept} of {len(stamps)} students are already trained.")

    def rounds(self) -> list[list[str]]:
        return chunks(self.pending, self.trainer.world_size)

    def training_step(self, batch: list[str], batch_idx: int) -> None:  # type: ignore[override]
        for student in batch[self.global_rank :: self.trainer.world_size]:
            self.train_student(student)
            self.shelf.put(student, self.lm, self._stamp(student))

    def train_student(self, student: str) -> None:
        batches = self._batches(student)
        self._set_weights(self.start)
        self.optimizer, self.scheduler = self.optimizer_for(len(batches))
        for step, batch in enumerate(batches):
            torch.manual_seed(derive_seed(self.seed, self.data.label(batch[0]), step))
            super().training_step(batch, step)

    def update(self) -> None:
        clipped_step(self.optimizer, self.scheduler, self.max_grad_norm)

    def shard(self, items: Sequence[T]) -> list[T]:
        return list(items) if self.trainer.training else super().shard(items)

    def gather(self, items: list[T]) -> list[T]:
        return items if self.trainer.training else super().gather(items)

    def validation_step(self, batch: list[Episode], batch_idx: int) -> None:
        Generator.validation_step(self, batch, batch_idx)

    def follow(self, cases: list[Case]) -> None:
        """The blend stays the pooled one, so that no student's training depends on another's."""

    def settle_blend(self, targets: list[Episode]) -> None:
        """The students' own adapters are used unless the pooled one predicts their validation answers better."""
        assert self.blend
        own: list[Case] = []
        for student, theirs in self._by_student(targets).items():
            self._use(student)
            own += cases_of(self.writer, theirs, self.budget)
        self._use(self.start)
        own, pooled = self.gather(own), self.gather(cases_of(self.writer, targets, self.budget) if self.pooled else [])
        blend = self.blend.refitted(own)
        self.own_adapters = not pooled or blend.loss(own) < self.blend.refitted(pooled).loss(pooled)
        if self.own_adapters:
            self.blend = blend
        elif self.trainer.is_global_zero:
            print("The students' own adapters do no better on validation records, so all answer with the pooled one.")

    def write_held_out(self, batch: list[Episode]) -> list[Output]:
        targets, roster = self.informed(self.shard(batch)), list(self.personal)
        controls = () if self.trainer.predicting else self.controls
        compared = [target for target in targets if not target.control]
        outputs = []
        for student, theirs in self._by_student(targets).items():
            self._use(student if self.own_adapters else self.start)
            outputs += self.answers(theirs, self.blend)
            if "swapped" in controls and (other := roster[roster.index(student) - 1]) != student:
                self._use(other if self.own_adapters else self.start)
                swapped = [target for target in theirs if not (target.control or target.prior)]
                swapped += self.forecast.swapped([target for target in theirs if target.prior]) if self.forecast else []
                outputs += self.answers(swapped, self.blend, "swapped")
        if "pooled" in controls and self.pooled:
            self._use(self.start)
            outputs += self.answers(compared, self.pooled_blend, "pooled")
        if "untuned" in controls:
            self._use([torch.zeros_like(weight) for weight in self.start])
            outputs += self.answers(compared, None, "untuned")
        return self.gather(in_order(outputs, targets))

    def save(self, model_dir: Path) -> None:
        """The pooled adapter, with the students' under it."""
        if model_dir.resolve() != self.shelf.model_dir.resolve():
            for student in self.shelf.stamps():
                Shelf(model_dir).copy(student, self.shelf)
        self._set_weights(self.start)
        super().save(model_dir)

    def manifest(self, kind: str, settings: dict[str, Any], earlier_hashes: Iterable[str] = ()) -> Manifest:
        hashes = {*earlier_hashes, *(example_hash(e) for own in self.personal.values() for e in own)}
        settings = settings | {"pool": self.data.pool, "personal": self.own_adapters}
        settings |= {"pooled_blend": asdict(self.pooled_blend)} if self.pooled_blend else {}
        return Manifest(kind, self.data.rubric, settings, sorted(hashes), self.data.family)

    def on_train_end(self) -> None:
        self.trainer.strategy.barrier()  # every adapter is on the shelf before any process reads it

    def _by_student(self, targets: list[Episode]) -> dict[str, list[Episode]]:
        return {
            s: [t for t in targets if self.data.owner(t) == s] for s in dict.fromkeys(map(self.data.owner, targets))
        }

    def _use(self, adapter: str | list[Tensor]) -> None:
        if not isinstance(adapter, str):
            self._set_weights(adapter)
        elif self.shelf.folder(adapter).is_dir():
            self.lm.load_policy(self.shelf.folder(adapter))
        else:
            raise UserError(f"{self.shelf.model_dir} has no adapter for {adapter}. Run `swim fit` to the end.")

    @torch.no_grad()
    def _set_weights(self, values: list[Tensor]) -> None:
        torch._foreach_copy_(self.weights, values)

    def _batches(self, student: str) -> list[list[Episode]]:
        assert self.limits is not None
        (epochs, steps), data, examples = self.limits, self.data, self.personal[student]
        each = ceil(len(examples) / data.batch_size)
        total = min(limit for limit in (epochs * each if epochs > 0 else -1, steps) if limit >= 0) if each else 0
        seeds = (derive_seed(self.seed, data.label(examples[0]), epoch) for epoch in count())
        orders = (shuffled_batches(examples, data.batch_size, data.tasks_per_batch, seed) for seed in seeds)
        return list(islice((batch for order in orders for batch in order), total))

    def _stamp(self, student: str) -> str:
        optimiser = self.lr, self.schedule, self.warmup, self.weight_decay, self.max_grad_norm
        settings = *optimiser, self.opening_weight, self.mean_over
        chats = [
            (self.data.prompter.messages(e, self.data.rubric), self.data.prompter.reply(e))
            for e in self.personal[student]
        ]
        return digest(settings, chats, [[example.id for example in batch] for batch in self._batches(student)])

    def _has_same_pseudonyms(self, model_dir: Path) -> bool:
        return self.data.as_known_to(model_dir) == self.data.corpus.examples

    def _recognise_students(self, model_dir: Path) -> None:
        """Find whom pooled training really saw, and which records, even if it knew the students by other pseudonyms."""
        manifest, data = Manifest.read(model_dir), self.data
        known, seen = data.as_known_to(model_dir), set(manifest.training_hashes)
        manifest.refuse_overlap(str(model_dir.parent), known)
        pairs = list(zip(data.corpus.examples, known, strict=True))
        trained_on = [ours for ours, theirs in pairs if example_hash(theirs) in seen]
        renamed = {data.owner(theirs): data.owner(ours) for ours, theirs in pairs}
        pool = manifest.settings.get("pool", list(self.personal.keys() & set(map(data.owner, trained_on))))
        if known != data.corpus.examples:  # nothing made from the other pseudonyms may enter this run
            self.earlier_hashes = list(map(example_hash, trained_on))
            if pool and "pool" in manifest.settings:
                pool = [renamed[student] for student in pool if student in renamed]
        data.pool = pool and sorted(pool)
