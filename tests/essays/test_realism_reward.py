from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import energy_distance, norm

from swim import Corpus, EssayDataModule, Example, Output, Realism, Rubric, Scale, Task
from swim.domains.essays.realism_reward import RealEssays, energy_scores
from swim.modules.grpo_loss import group_advantages

WEAK = "The dog ran to the park becuase it was hot and he wanted to swim in the lake."
STRONG = "The dog ran to the park because it was hot and he wanted to swim in the lake."


class TwoLevels(EssayDataModule):
    def read(self):
        essays = [(WEAK, 0)] * 40 + [(STRONG, 1)] * 40
        examples = [Example(str(i), "1", "train", text, {"overall": score}) for i, (text, score) in enumerate(essays)]
        return Corpus(Rubric({"1": Task("Why?", {"overall": Scale(0, 1)})}), examples)


@pytest.fixture(scope="module")
def score():
    reward = Realism()
    reward.setup(TwoLevels(), torch.device("cpu"))
    return lambda text, level: reward.score([Output(Example("t", "1", "val", "", {"overall": level}), text)])[0]


def test_a_misspelling_is_rewarded_at_the_level_that_makes_it_and_only_there(score):
    assert score(WEAK, 0) == score(STRONG, 1) == pytest.approx(0)
    # One of six measures is off, by the two standard deviations that lie between two equal halves.
    assert score(STRONG, 0) == score(WEAK, 1) == pytest.approx(-2 / 6)


@pytest.mark.parametrize(
    "text",
    [
        "The dog ran to the park and the dog ran to the park and the dog ran to.",
        "The senate ran to the reactor because it was liquid and he wanted to swim in the lake.",
        "The dog ran.",
    ],
    ids=["loop", "off topic", "short"],
)
def test_unreal_text_scores_lower(score, text):
    assert score(text, 1) < -0.5


@pytest.mark.parametrize(("size", "rivals"), [(2, 1), (3, 0), (3, 2), (4, 0), (6, 0)])
def test_the_centred_policy_gradient_is_that_of_the_energy_distance(size, rivals):
    values, real, chance = np.array([0.0, 3.0]), np.array([0.0, 0.0, 1.0, 3.0]), 0.4
    gradient = 0
    for drawn in map(list, product([0, 1], repeat=size + rivals)):
        likelihood = np.prod([[1 - chance, chance][i] for i in drawn])
        rewards = energy_scores(values[drawn[:size], None], real[:, None], values[drawn[size:], None])[:, 0]
        gradient += likelihood * (rewards[0] - rewards.mean()) * (1 / chance if drawn[0] else -1 / (1 - chance))

    def distance(p):
        return energy_distance(values, real, [1 - p, p]) ** 2

    slope = (distance(chance + 1e-4) - distance(chance - 1e-4)) / 2e-4
    assert gradient == pytest.approx(-slope / 2 * (size - 1) / size)


class UnitNormal(Realism):
    """Each text is a number, and real ones follow the unit normal."""

    def __init__(self):
        super().__init__()
        self.rubric, self.real = Rubric({"1": Task("", {"overall": Scale(0, 1)})}), {}
        self.all_real = RealEssays(np.zeros(200), norm.ppf((np.arange(200) + 0.5) / 200)[:, None])

    def _measure(self, texts, in_training=False):
        return np.array(texts, float)[:, None]

    def of(self, groups):
        outputs = [Output(Example(str(n), "1", "val", "", {}), str(x)) for n, row in enumerate(groups) for x in row]
        return np.reshape(self.score(outputs), groups.shape)


@pytest.mark.parametrize("size", [2, 3, 4, 6, 8])
def test_grpo_on_a_unit_normal_ends_at_the_unit_normal(size):
    reward, rng, mean, log_std, path = UnitNormal(), np.random.default_rng(0), 0.5, -0.7, []
    for _ in range(600):
        noise = rng.standard_normal((8, size))
        advantages = group_advantages(torch.tensor(reward.of(mean + np.exp(log_std) * noise))).numpy()
        mean += 0.05 * np.mean(advantages * noise)
        log_std += 0.05 * np.mean(advantages * (noise**2 - 1))
        path.append((mean, np.exp(log_std)))
    assert np.mean(path[200:], 0) == pytest.approx([0, 1], abs=0.05)


@pytest.mark.parametrize("samples", [1, 2, 4])
def test_the_held_out_reward_is_highest_for_the_real_spread(samples):
    noise = np.random.default_rng(0).standard_normal((240 // samples, samples))
    rewards = {std: UnitNormal().of(std * noise).mean() for std in (0, 0.6, 1, 1.5)}
    assert max(rewards, key=rewards.get) == 1
