"""The base of every DataModule: subclasses read a corpus, and this serves it in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, ClassVar, Protocol, runtime_checkable

import torch
from lightning.pytorch import LightningDataModule

from swim.core.batches import by_task, chunks, shuffled_batches, stratified_subset
from swim.core.episode import Episode, Split
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed, digest
from swim.core.paths import Location
from swim.core.prompter import Prompter
from swim.core.records import Corpus
from swim.core.rubric import Rubric

EVAL_BATCH_SIZE = 128


class Batches:
    """A loader of known length. Lightning reads no further ahead in such a loader than the batch it runs."""

    def __init__(self, count: int, iterate: Callable[[], Iterator[list[Any]]]) -> None:
        self.count = count
        self.iterate = iterate

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[list[Any]]:
        return self.iterate()


class SwimDataModule(LightningDataModule):
    """Serves lists of `Episode`. Every process gets the whole batch; modules divide it among themselves.

    Args:
        path: Where the data is.
        tasks: Keep only these tasks.
        batch_size: Examples in a training batch, over all devices.
        tasks_per_batch: Draw each training batch from about this many tasks, so that its prompts share their
            beginnings. Null shuffles freely.
        max_eval: Evaluate generators on this many held-out examples, stratified by task.
        split_seed: Seeds the split and the `max_eval` subset, apart from the training seed.
    """

    prompter: Prompter
    family: ClassVar[str] = ""
    """The family of the runs on this data, among `FAMILIES`. It decides how they are loaded and reported."""
    serves: ClassVar[str] = "students"
    """Whom the examples train. An earlier stage takes its caller's class only if its own serves the same."""
    own_options: ClassVar[tuple[str, ...]] = ("batch_size", "tasks_per_batch")
    """The options that an earlier stage does not inherit."""
    incidental: ClassVar[tuple[str, ...]] = ()
    evaluation_only: ClassVar[tuple[str, ...]] = ("max_eval",)
    for_generators: ClassVar[tuple[str, ...]] = ("prompt", "tutor_prompt", "max_eval")
    """The options that only a model which writes reads."""

    def __init__(
        self,
        path: Location | None = None,
        tasks: list[int | str] | int | str | None = None,
        batch_size: int = 8,
        tasks_per_batch: int | None = 2,
        max_eval: int | None = None,
        split_seed: int = 0,
    ) -> None:
        super().__init__()
        for option, value in {
            "batch_size": batch_size,
            "tasks_per_batch": tasks_per_batch,
            "max_eval": max_eval,
        }.items():
            if value is not None and value < 1:
                raise UserError(f"--data.{option} must be at least 1, not {value}.")
        self.path = Path(path) if path else None
        names = str(tasks).split(",") if isinstance(tasks, int | str) else tasks or []
        self.tasks = [str(name).strip() for name in names]
        self.batch_size = batch_size
        self.tasks_per_batch = tasks_per_batch
        self.max_eval = max_eval
        self.split_seed = split_seed
        self.batches_served = 0

    def read(self) -> Corpus:
        """Read all of the data, with ids that are unique and every example's split decided."""
        raise NotImplementedError

    def save(self, model_dir: Path) -> None:
        """Leave in a generator's `model/` what is needed to use it without the data."""

    def public_row(self, row: dict[str, Any]) -> dict[str, Any]:
        """A row of predictions without any name or words of a real student."""
        return row

    @cached_property
    def corpus(self) -> Corpus:
        corpus = self.read()
        if not self.tasks:
            return corpus
        known = corpus.rubric.tasks
        if unknown := [name for name in self.tasks if name not in known]:
            raise UserError(f"--data.tasks names {name_some(unknown)}, but the tasks are {name_some(known)}.")
        rubric = replace(corpus.rubric, tasks={name: task for name, task in known.items() if name in self.tasks})
        return replace(corpus, rubric=rubric, examples=[e for e in corpus.examples if e.task in rubric.tasks])

    @property
    def rubric(self) -> Rubric:
        return self.corpus.rubric

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the content of the data, and not with where it lies."""
        return digest(self.rubric.to_dict(), [example.whole() for example in self.corpus.examples])

    def examples(self, split: Split) -> list[Episode]:
        return [example for example in self.corpus.examples if example.split == split]

    def train_dataloader(self) -> Batches:
        assert self.trainer is not None
        seed = self.trainer.lightning_module.seed
        examples = self.examples("train")
        count = ceil(len(examples) / self.batch_size)

        def remaining_batches() -> Iterator[list[Episode]]:
            epoch, start = divmod(self.batches_served, count)
            order = shuffled_batches(examples, self.batch_size, self.tasks_per_batch, derive_seed(seed, epoch))
            for batch in order[start:]:
                self.batches_served += 1
                yield batch

        return Batches(count, remaining_batches)

    def val_dataloader(self) -> Batches:
        return self._held_out("val")

    def test_dataloader(self) -> Batches:
        return self._held_out("test")

    def predict_dataloader(self) -> Batches:
        return self._held_out("test")

    def evaluated(self, split: Split) -> list[Episode]:
        """The targets that a generator writes for."""
        examples = self.examples(split)
        return stratified_subset(examples, self.max_eval, self.split_seed) if self.max_eval else examples

    def _held_out(self, split: Split) -> Batches:
        assert self.trainer is not None
        examples = self.evaluated(split) if self.trainer.lightning_module.generates else self.examples(split)
        batches = chunks(self.evaluation_order(examples), EVAL_BATCH_SIZE)
        return Batches(len(batches), batches.__iter__)

    def evaluation_order(self, examples: list[Episode]) -> list[Episode]:
        return [example for task in by_task(examples).values() for example in task]

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {"batches_served": self.batches_served}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.batches_served = state_dict["batches_served"]


@runtime_checkable
class LabelledData(Protocol):
    """Data for probes: an example's `scores` hold a 1 for its one class, and for each flag that it raises."""

    classes: Sequence[str]
    flags: Sequence[str]


@runtime_checkable
class RosterTrainer(Protocol):
    """A module whose batches are students."""

    def rounds(self) -> list[list[str]]:
        """The students left to train, one for each process at a time."""


class PersonalDataModule(SwimDataModule):
    """Data from which each student on a roster can get an adapter. `examples("train")` is the pool."""

    pool: list[str] | None = None
    """The students whom the pooled adapter saw, or None if that is not known."""

    def personal_examples(self) -> dict[str, list[Episode]]:
        """The training examples of each student on the roster."""
        raise NotImplementedError

    def owner(self, example: Episode) -> str:
        raise NotImplementedError

    def label(self, example: Episode) -> str:
        """Stands for the owner in seeds and orders. Unlike a pseudonym, it is the same on every machine."""
        return self.owner(example)

    def as_known_to(self, model_dir: Path) -> list[Episode]:
        """The corpus's examples, with their owners under the pseudonyms that an earlier run gave them."""
        return self.corpus.examples

    def train_dataloader(self) -> Batches:
        assert self.trainer is not None
        if isinstance(module := self.trainer.lightning_module, RosterTrainer):
            rounds = module.rounds()
            return Batches(len(rounds), rounds.__iter__)
        return super().train_dataloader()

    def evaluation_order(self, examples: list[Episode]) -> list[Episode]:
        assert self.trainer is not None
        by_student = isinstance(self.trainer.lightning_module, RosterTrainer)
        return sorted(examples, key=self.label) if by_student else super().evaluation_order(examples)
