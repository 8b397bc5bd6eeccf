"""Linear probes on what a frozen simulator makes of the last turn of a chat."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torchmetrics.functional.classification import multiclass_f1_score, multilabel_f1_score

from swim.core.data import LabelledData
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.paths import Source
from swim.core.runs import PROBES, Manifest, require_model_dir
from swim.lm.choices import pick_and_read
from swim.lm.model import LanguageModel
from swim.lm.probe_heads import ProbeHeads, adapter_digest
from swim.lm.stored import frozen_generator
from swim.modules.base import SwimModule

TOKEN_BUDGET = 2048
NO_REPLY = ("",)


@runtime_checkable
class OverlapAware(Protocol):
    """Data whose examples differ in kind from the simulator's, so that only it can tell whether they overlap."""

    def refuse_overlap(self, simulator: str) -> None: ...


class Probes(SwimModule):
    """Trains one head for the data's classes and one for its flags, and calibrates the flags on validation data.

    Args:
        simulator: The run whose hidden states are read. Each example goes through it once.
    """

    lm: LanguageModel
    network: ProbeHeads
    source: Path
    positive_weight: Tensor

    def __init__(self, simulator: Source, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.simulator = simulator
        self.states: dict[str, Tensor] = {}
        self.held_out: list[Episode] = []

    def configure_model(self) -> None:
        if self.network is not None:
            return
        if not isinstance(data := self.data, LabelledData):
            raise UserError("swim.Probes needs labelled messages, such as those of swim.ProbeDataModule.")
        self.source = require_model_dir(self.simulator)
        manifest = Manifest.read(self.source)
        manifest.require_layout(self.simulator, self.data.prompter.layout())
        manifest.refuse_overlap(self.simulator, self.data.corpus.examples)
        if isinstance(data, OverlapAware):
            data.refuse_overlap(self.simulator)
        self.lm = frozen_generator(self.source, self.root_device)
        if self.trained:
            self.network = ProbeHeads.load(self.trained, self.source)
            return
        states = self.read(train := self.data.examples("train"))
        self.network = ProbeHeads(states.shape[1], data.classes, data.flags).to(self.root_device)
        self.network.centre, self.network.spread = states.mean(0), states.std(0).clamp(min=1e-6)
        raised = self.labels(train)[1].sum(0)
        self.positive_weight = (len(train) - raised) / raised.clamp(min=1)

    def read(self, examples: Sequence[Episode]) -> Tensor:
        if new := [example for example in examples if example.id not in self.states]:
            chats = [self.data.prompter.messages(example, self.data.rubric) for example in self.shard(new)]
            states = list(pick_and_read(self.lm, chats, [NO_REPLY] * len(chats), TOKEN_BUDGET)[1]) if chats else []
            self.states.update(zip((e.id for e in new), self.gather([s.clone() for s in states]), strict=True))
        return torch.stack([self.states[example.id] for example in examples]).to(self.root_device)

    def labels(self, examples: Sequence[Episode]) -> tuple[Tensor, ...]:
        """One-hot classes, and flags."""
        groups = self.network.classes, self.network.flags
        rows = [[example.scores.get(name, 0.0) for group in groups for name in group] for example in examples]
        return torch.tensor(rows, device=self.root_device).split(list(map(len, groups)), 1)

    def training_step(self, batch: list[Episode], batch_idx: int) -> None:
        loss = torch.zeros(())
        if examples := self.shard(batch):
            (classes, flags), (true_classes, true_flags) = self.network(self.read(examples)), self.labels(examples)
            loss = F.cross_entropy(classes, true_classes)
            loss = loss + F.binary_cross_entropy_with_logits(flags, true_flags, pos_weight=self.positive_weight)
            loss = loss * len(examples) / len(batch)
            loss.backward()
        self.record({"train/loss": self.total(loss.detach())})
        self.update()

    def on_fit_end(self) -> None:
        self.calibrate()

    def on_test_start(self) -> None:
        if self.trainer.ckpt_path:  # a checkpoint holds only the weights
            self.calibrate()

    @torch.no_grad()
    def calibrate(self) -> None:
        network, examples = self.network.to(self.root_device), self.data.examples("val")
        logits, truth = network(self.read(examples))[1], self.labels(examples)[1]
        network.f1 = _flag_f1(logits, truth)
        for flag, (column, raised) in enumerate(zip(logits.T.cpu(), truth.T.cpu(), strict=True)):
            if 0 < raised.sum() < len(raised):
                fitted = LogisticRegression().fit(column[:, None].numpy(), raised.numpy())
                network.slope[flag], network.shift[flag] = fitted.coef_.item(), fitted.intercept_.item()

    def validation_step(self, batch: list[Episode], batch_idx: int) -> None:
        self.read(batch)
        self.held_out += batch

    test_step = predict_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self.report(*self.results("val"))

    def on_test_epoch_end(self) -> None:
        self.report(*self.results("test"))

    def on_predict_epoch_end(self) -> None:
        self.predictions = self.results("test")[1]

    def results(self, split: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        examples, self.held_out, network = self.held_out, [], self.network
        states, (true_classes, true_flags) = self.read(examples), self.labels(examples)
        classes, flags = network(states)
        f1, share = _flag_f1(flags, true_flags), true_flags.mean(0)
        metrics = {
            "class_f1": multiclass_f1_score(classes.argmax(1), true_classes.argmax(1), len(network.classes)),
            "flag_f1": f1.mean(),
            "flag_f1_always_raised": (2 * share / (1 + share)).mean(),
            **{f"flag_f1/{name}": value for name, value in zip(network.flags, f1, strict=True)},
        }
        names, probabilities = network.classes + network.flags, torch.cat(network.probabilities(states), 1).tolist()
        rows = [
            {"id": e.id, "message": e.text, "labels": list(e.scores), "predicted": dict(zip(names, p, strict=True))}
            for e, p in zip(examples, probabilities, strict=True)
        ]
        return {f"{split}/{name}": float(value) for name, value in metrics.items()}, rows

    def save(self, model_dir: Path) -> None:
        self.network.save(model_dir)
        names = {"classes": self.network.classes, "flags": self.network.flags}
        self.manifest(PROBES, {"simulator": adapter_digest(self.source), **names}).write(model_dir)


def _flag_f1(logits: Tensor, truth: Tensor) -> Tensor:
    return multilabel_f1_score((logits > 0).long(), truth.long(), truth.shape[1], average="none")
