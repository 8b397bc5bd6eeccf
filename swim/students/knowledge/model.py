"""Fitting, asking, saving and loading the knowledge model."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import expit

from swim.core.errors import UserError
from swim.students.knowledge.design import Design
from swim.students.knowledge.log import Attempt, Choice, Log
from swim.students.knowledge.logit import Decisions, Weights, fit_path
from swim.students.knowledge.terms import TERMS
from swim.students.knowledge.traits import Traits

FORMAT = 1
SETTINGS, ARRAYS = "knowledge.json", "knowledge.safetensors"
PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
USUAL_PENALTY = 3.0
BLOCK_ROWS = 10_000

Choices = Sequence[Sequence[Choice]]
"""The candidates in each row of a log. Rows that only serve as history need none."""


class _Question(NamedTuple):
    problem: str
    skill: str
    time: float
    answer: str = ""
    right: bool | None = None


@dataclass(frozen=True)
class KnowledgeModel:
    """The odds of each answer. It holds nothing about any one student: what they know is read from their history.

    A model that is fitted without choices tells right from wrong (`chance`, `chances`). One that is fitted with them
    tells candidates apart (`ask`, `log_probs`). An unseen problem falls back on its skill, and an unseen skill on the
    student's record. A pause longer than any in training counts as the longest there was.

    A simulated student who starts with no history should be given an `ability`, which is added to the log-odds of a
    right answer. Draw it from a normal distribution whose deviation is `spread`, which `with_real_spread` sets.
    """

    design: Design
    weights: Weights
    penalty: float
    spread: float = 0.0

    @classmethod
    def fit(
        cls,
        log: Log,
        train: np.ndarray,
        val: np.ndarray | None = None,
        choices: Choices | None = None,
        terms: Literal["full", "published"] = "full",
        penalties: Sequence[float] | None = None,
        rank: int = 4,
    ) -> Self:
        """Every row of the log serves as history for its student's later rows.

        Args:
            log: Everyone's attempts.
            train: A mask of the rows to learn from.
            val: A mask of the rows that choose the penalty. Without any, a usual one is taken.
            choices: Each row's candidates, the given answer among them. They must not depend on which was given, or
                the model learns that a rare answer is only ever offered to the student who gives it.
            terms: `published` is the baseline: Best-LR with recency, and an intercept for each answer.
            penalties: Those to choose among, the strongest first.
            rank: The number of traits that sum up a student's earlier choices.
        """
        if not (train := train & log.answered).any():
            raise UserError("No answer is left to train on. Give more data, or hold out less of it.")
        spans = log.time - log.time[np.arange(len(log)) - log.step]
        traits = Traits.fit(log[train if choices else slice(0)], rank if terms == "full" else 0)
        design = Design(terms, float(spans[train].max()), traits)
        training = list(_blocks(design, log, train, choices))
        checking = [] if val is None else list(_blocks(design, log, val & log.answered, choices))
        if any((np.add.reduceat(block.chosen, block.starts) != 1).any() for block in training + checking):
            raise ValueError("A row's choices must hold the answer that was given, once.")
        penalties = penalties or (PENALTIES if checking else (USUAL_PENALTY,))
        tried: list[tuple[float, Self]] = []
        for penalty, weights in zip(penalties, fit_path(training, penalties), strict=True):
            loss = sum(block.loss(weights) for block in checking)
            if tried and loss > tried[-1][0] * (1 - 1e-4):
                break
            tried.append((loss, cls(design, weights, penalty)))
        return tried[-1][1]

    def chances(self, log: Log, rows: np.ndarray, ability: float | np.ndarray = 0.0) -> np.ndarray:
        """The probability of a right answer in each row of the mask, from the rows before it."""
        log_odds = (flat[1::2] - flat[::2] for _, flat in self._predict(log, rows, None))
        return expit(np.concatenate([[], *log_odds]) + ability)

    def log_probs(self, log: Log, rows: np.ndarray, choices: Choices) -> list[np.ndarray]:
        """Those of the candidates in each row of the mask, from the rows before it."""
        return [some for block, flat in self._predict(log, rows, choices) for some in np.split(flat, block.starts[1:])]

    def chance(
        self, history: Sequence[Attempt], problem: str, time: float, skill: str = "", ability: float = 0.0
    ) -> float:
        """The probability that a student's next answer is right."""
        return float(self.chances(*_next(history, _Question(problem, skill, time)), ability)[0])

    def ask(
        self, history: Sequence[Attempt], problem: str, time: float, choices: Sequence[Choice], skill: str = ""
    ) -> np.ndarray:
        """The log-probability of each choice being a student's next answer."""
        return self.log_probs(*_next(history, _Question(problem, skill, time)), [choices] * (len(history) + 1))[0]

    def save(self, folder: Path) -> None:
        design = self.design
        settings = {"format": FORMAT, "terms": design.terms, "longest_gap": design.longest_gap}
        settings |= {"penalty": self.penalty, "spread": self.spread}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ARRAYS).write_bytes(save(vars(self.weights) | vars(design.traits)))
        (folder / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            settings, arrays = json.loads((folder / SETTINGS).read_bytes()), load_file(folder / ARRAYS)
            if settings["format"] != FORMAT or settings["terms"] not in TERMS:
                raise UserError(f"The knowledge model in {folder} is from another version of swim. Upgrade swim.")
            traits = Traits(arrays["answers"], arrays["loadings"])
            design = Design(settings["terms"], float(settings["longest_gap"]), traits)
            return cls(design, Weights(arrays["names"], arrays["values"]), settings["penalty"], settings["spread"])
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise UserError(
                f"The knowledge model in {folder} is missing or damaged ({error}). Fit it again."
            ) from error

    def _predict(self, log: Log, rows: np.ndarray, choices: Choices | None) -> Iterator[tuple[Decisions, np.ndarray]]:
        for block in _blocks(self.design, log, rows, choices):
            yield block, block.log_probs(self.weights.of(block.names))


def _blocks(design: Design, log: Log, mask: np.ndarray, choices: Choices | None) -> Iterator[Decisions]:
    """A few students at a time, so that the cost of a row does not grow with the log."""
    for block in log.blocks(BLOCK_ROWS):
        if len(rows := np.flatnonzero(mask[block])):
            offered = None if choices is None else [choices[row] for row in rows + block.start]
            if offered and not all(offered):
                raise ValueError("Every row that is predicted needs choices.")
            yield design.decisions(log[block], rows, offered)


def _next(history: Sequence[Attempt], question: _Question) -> tuple[Log, np.ndarray]:
    return Log.of([[*history, question]]), np.arange(len(history) + 1) == len(history)
