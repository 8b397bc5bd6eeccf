"""Finished runs, as the report sees them: plain values, from which nothing is imported or unpickled."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

from swim.core.episode import Split
from swim.core.runs import Manifest


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run, a later evaluation of one, or a plain file of outputs, which has `rows` and nothing else.

    Attributes:
        name: Its label, shared by runs that differ only in fold or seed.
        path: Its folder or file.
        rows: predictions.jsonl.
        metrics: metrics.json.
        config: config.yaml.
        settings: The same under the names that the command line uses, such as `model.lr`.
        identity: identity.json, which names data and earlier runs by their content.
        model_dir: The model that wrote the rows, if it is at hand.
        manifest: That model's swim.json.
        family: Whose sections report on it. A run without one gets a table of its metrics.
    """

    name: str
    path: Path
    rows: list[dict[str, Any]] = field(repr=False)
    metrics: dict[str, float] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    identity: dict[str, Any] = field(default_factory=dict)
    model_dir: Path | None = None
    manifest: Manifest | None = None
    family: str = "essays"

    @property
    def fingerprint(self) -> str | None:
        """Of its data and split."""
        return self.identity.get("data")

    @property
    def kind(self) -> str:
        """The name of its module's class, such as GRPO."""
        return str(self.settings.get("model.class_path", "File")).rpartition(".")[2]

    @property
    def rewards(self) -> list[str]:
        """The names of its rewards' classes."""
        classes = (
            value for key, value in self.settings.items() if re.fullmatch(r"model\.rewards\.\d+\.class_path", key)
        )
        return [str(name).rpartition(".")[2] for name in classes]

    @property
    def split(self) -> Split:
        """Where its rows come from."""
        return "val" if self.metrics and not any(name.startswith("test/") for name in self.metrics) else "test"


class Named(Protocol):
    @property
    def name(self) -> str: ...


def by_method[N: Named](runs: Iterable[N]) -> dict[str, list[N]]:
    """The folds and seeds of each method, in the order that the user gave."""
    methods = defaultdict(list)
    for run in runs:
        methods[run.name].append(run)
    return dict(methods)


def short_name(path: str | Path) -> str:
    """A run folder's name without the hash that swim gave it."""
    return re.sub(r"-[0-9a-f]{8}$|\.(jsonl|csv|tsv|xlsx|parquet)(\.gz)?$", "", Path(path).name)


def shared_name(names: Iterable[str]) -> str:
    """`sft` for `sft-fold0` and `sft-fold1`."""
    first, *others = dict.fromkeys(names)
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(first, *others, strict=False))
    start = "".join(letter for letter, *_ in same)
    return re.sub(r"[-_. ]*(fold|seed)?[-_. ]*\d*$", "", start) if others else first


def numbered(name: str, taken: Iterable[str]) -> str:
    """`name`, or if that is taken, the first of `name (2)`, `name (3)` ... that is not."""
    taken = set(taken)
    return next(n for n in (name, *(f"{name} ({i})" for i in range(2, len(taken) + 2))) if n not in taken)
