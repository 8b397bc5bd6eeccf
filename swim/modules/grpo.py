"""Group relative policy optimisation (Shao et al., 2024), starting from an SFT adapter and anchored to it.

Beyond the paper's description: tied groups get exactly no advantage, the loss is a mean over the update's tokens, and
each token is weighted by its capped ratio of trainer to sampler probability.

A batch has P prompts, each with a group of G rollouts. Per-token tensors are flat, in the order of the rollouts.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.paths import Source
from swim.core.records import Output
from swim.core.rewards import Reward
from swim.eval.intervals import paired_difference
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.model import POLICY, LanguageModel
from swim.lm.rollouts import roll_out
from swim.lm.sequences import TokenSequence
from swim.lm.writer import Rollout, Writer
from swim.modules.base import require
from swim.modules.generator import Generator
from swim.modules.grpo_loss import SampledTokens, group_advantages, token_diagnostics, token_losses
from swim.modules.rewards import weighted_rewards

REFERENCE = "reference"
TARGET_FIELDS = ("id", "sample", "task", "target")


class GRPO(Generator):
    """Samples a group for each prompt and moves towards the better rewarded of it.

    Args:
        start: The SFT run, or PEFT adapter, to start from and stay near.
        rewards: What to maximise.
        group_size: Rollouts for each prompt.
        minibatches: Divide each batch of rollouts into this many updates.
        passes: Go over each batch of rollouts this many times.
        beta: The weight of the KL term.
        clip: How far a token's probability ratio may move from 1 and still earn gradient.
        max_correction: The cap on a token's ratio of trainer to sampler probability.
        temperature: For rollouts, and for every log-probability of them.
    """

    def __init__(
        self,
        start: Source,
        rewards: list[Reward],
        group_size: int = 4,
        minibatches: int = 1,
        passes: int = 1,
        beta: float = 0.04,
        clip: float = 0.2,
        max_correction: float = 2.0,
        temperature: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(bool(rewards), "rewards", "a list of at least one reward")
        require(group_size > 1, "group_size", "at least 2")
        require(minibatches > 0, "minibatches", "at least 1")
        require(passes > 0, "passes", "at least 1")
        require(beta >= 0, "beta", "0 or more")
        require(temperature > 0, "temperature", "above 0")
        self.start = start
        self.rewards = rewards
        self.group_size = group_size
        self.minibatches = minibatches
        self.passes = passes
        self.updates_per_batch = minibatches * passes
        self.beta = beta
        self.clip = clip
        self.max_correction = max_correction
        self.temperature = temperature
        self.start_outputs: list[Output] = []

    def advantages(self, rewards: Tensor) -> Tensor:
        """From rewards of shape (P, G), NaN where a rollout could not be judged, to advantages of that shape."""
        return group_advantages(rewards)

    def token_losses(self, logprobs: Tensor, tokens: SampledTokens) -> Tensor:
        """One loss for each token. An update's tokens come in several calls, so no token may depend on another."""
        return token_losses(logprobs, tokens, self.clip, self.beta, self.max_correction)

    def loss_divisor(self, rollouts: int, tokens: int) -> float:
        """What the sum of an update's token losses is divided by. The counts are over all processes."""
        return tokens

    @classmethod
    def rollout_options(cls, data: SwimDataModule) -> dict[str, Any]:
        return data.prompter.for_rollouts().decoding()

    def check(self) -> None:
        super().check()
        for reward in self.rewards:
            reward.check()

    def longest_text(self, example: Episode) -> int:
        return self.max_new_tokens

    def load_lm(self) -> LanguageModel:
        if self.trainer.state.fn != "predict":
            for reward in self.rewards:
                reward.setup(self.data, self.root_device)
        lm = self.load_adapter(self.start)
        lm.copy_adapter(REFERENCE)
        if self.trained:
            lm.load_policy(self.trained)
        for module in lm.network.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0  # a fresh mask in each pass would enter the ratio and the KL
        return lm

    def stored_names(self) -> set[str]:
        return {f"network.{name}" for adapter in (POLICY, REFERENCE) for name in self.lm.adapter_parameters(adapter)}

    def training_step(self, batch: list[Episode], batch_idx: int) -> None:
        with self.timed("sample"):
            rollouts = self.sample(batch)
        with self.timed("reward"):
            rewards, figures = weighted_rewards(self.rewards, [rollout.output for rollout in rollouts])
        advantages = self.advantages(rewards.view(-1, self.group_size)).float()
        with self.timed("reference"):
            minibatches = self.prepare(rollouts, advantages.flatten(), batch)
        with self.timed("update"):
            steps_left = self.total_updates - self.global_step
            diagnostics = [self.learn(*minibatch) for minibatch in (minibatches * self.passes)[:steps_left]]
        self.record({f"train/{name}": fmean(d[name] for d in diagnostics) for name in diagnostics[0]})
        self.record_rollouts(rollouts, rewards, advantages, figures)

    def local_parts(self, batch: list[Episode]) -> list[list[Episode]]:
        """This process's prompts in each minibatch. The minibatches do not depend on the number of processes."""
        count = min(self.minibatches, len(batch))
        return [self.shard(batch[len(batch) * i // count : len(batch) * (i + 1) // count]) for i in range(count)]

    @property
    def rollout_writer(self) -> Writer:
        return replace(self.writer, prompter=self.writer.prompter.for_rollouts())

    def sample(self, batch: list[Episode]) -> list[Rollout]:
        targets = [target for part in self.local_parts(batch) for target in part]
        seeds = [derive_seed(self.seed, self.global_step, target.id) for target in targets]
        return roll_out(self.rollout_writer, targets, seeds, self.group_size, self.temperature, self.budget)

    def prepare(
        self, rollouts: list[Rollout], advantages: Tensor, batch: list[Episode]
    ) -> list[tuple[list[TokenSequence], SampledTokens]]:
        """Divide the rollouts into minibatches, with the log-probabilities that must be taken before any update."""
        minibatches: list[tuple[list[TokenSequence], SampledTokens]] = []
        for rows in torch.arange(len(rollouts)).split([len(p) * self.group_size for p in self.local_parts(batch)]):
            sequences = [rollouts[row].sequence for row in rows]
            lengths = torch.tensor([len(sequence.completion) for sequence in sequences], dtype=torch.long)
            with self.lm.using(REFERENCE):
                reference = self.logprobs(sequences) if self.beta else None
            tokens = SampledTokens(
                advantage=advantages[rows].repeat_interleave(lengths).to(self.device),
                sampler=self.lm.tensor([value for row in rows for value in rollouts[row].logprobs], torch.float32),
                reference=reference,
                old=self.logprobs(sequences) if minibatches or self.passes > 1 else None,
            )
            minibatches.append((sequences, tokens))
        return minibatches

    def logprobs(self, sequences: Sequence[TokenSequence]) -> Tensor:
        return token_logprobs(self.lm, sequences, self.budget, self.temperature)

    def learn(self, sequences: list[TokenSequence], tokens: SampledTokens) -> dict[str, float]:
        """One update. Returns its loss, and the means over its tokens of the diagnostics."""
        count = int(self.total(len(tokens.advantage)))
        divisor = self.loss_divisor(int(self.total(len(sequences))), count)

        def loss_of(logprobs: Tensor, places: Tensor | slice) -> Tensor:
            return self.token_losses(logprobs, tokens[places]).sum() / divisor

        logprobs = backpropagate(self.lm, sequences, loss_of, self.budget, self.temperature)
        self.update()
        diagnostics = token_diagnostics(logprobs, tokens, self.clip)
        means = {name: self.total(values.sum()) / count for name, values in diagnostics.items()}
        return {"loss": self.total(loss_of(logprobs, slice(None))), **means}

    def record_rollouts(
        self, rollouts: list[Rollout], rewards: Tensor, advantages: Tensor, figures: dict[str, float]
    ) -> None:
        everyone: dict[str, list[Any]] = {
            "reward": rewards.tolist(),
            "failed_share": rewards.isnan().tolist(),
            "tied_share": (advantages == 0).all(1).tolist(),
            "length": [len(rollout.sequence.completion) for rollout in rollouts],
            "empty_share": [not rollout.output.text for rollout in rollouts],
            "unfinished_share": [not rollout.output.finished for rollout in rollouts],
        }
        everyone = {name: self.gather(values) for name, values in everyone.items()}
        for own in self.gather([figures] * len(rollouts)):  # a process counts for as many rollouts as it had
            for name, value in own.items():
                everyone.setdefault(name, []).append(value)
        self.record({f"train/{name}": torch.tensor(values).double().nanmean() for name, values in everyone.items()})

    def write_held_out(self, batch: list[Episode]) -> list[Output]:
        """Outside training, the starting policy writes for the same targets with the same seeds.

        It writes as the first rollouts did. Under decoding that suits the trained policy, it would be handicapped.
        """
        if self.trainer.state.fn in ("validate", "test"):
            own, self.writer = self.writer, self.rollout_writer
            with self.lm.using(REFERENCE):
                self.start_outputs += super().write_held_out(batch)
            self.writer = own
        return super().write_held_out(batch)

    def results(self, split: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        metrics, rows = super().results(split)
        outputs, self.start_outputs = self.start_outputs, []
        start_metrics, start_rows = self.evaluate(outputs, "start")
        for row, start in zip(rows, start_rows, strict=False):  # there are none while training
            row["start"] = {key: value for key, value in start.items() if key not in TARGET_FIELDS}
        judged = [row for row in rows if start_rows and None not in (row["reward"], row["start"]["reward"])]
        after, before = [row["reward"] for row in judged], [row["start"]["reward"] for row in judged]
        if gain := paired_difference(after, before, [row["id"] for row in judged]):
            metrics |= {f"{split}/{name}": value for name, value in gain.metrics("reward_over_start").items()}
        return metrics | start_metrics, rows

    def evaluate(self, outputs: list[Output], prefix: str) -> tuple[dict[str, float], list[dict[str, Any]]]:
        metrics, rows = super().evaluate(outputs, prefix)
        rewards = weighted_rewards(self.rewards, outputs)[0]
        if rewards.isfinite().any():
            metrics[f"{prefix}/reward"] = float(rewards.nanmean())
        values = [float(reward) if reward.isfinite() else None for reward in rewards]
        return metrics, [row | {"reward": value} for row, value in zip(rows, values, strict=True)]
