from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import energy_distance

from swim import Corpus, EssayDataModule, Example, Output, Realism, Rubric, Scale, Task
from swim.domains.essays.realism_reward import energy_scores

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


def test_the_policy_gradient_is_that_of_the_energy_distance():
    values, real, chance = np.array([0.0, 3.0]), np.array([0.0, 0.0, 1.0, 3.0]), 0.4
    gradient = 0
    for pair in product([0, 1], repeat=2):
        likelihood = np.prod([[1 - chance, chance][i] for i in pair])
        reward = energy_scores(values[list(pair), None], real[:, None])[0, 0]
        gradient += likelihood * reward * (1 / chance if pair[0] else -1 / (1 - chance))

    def distance(p):
        return energy_distance(values, real, [1 - p, p]) ** 2

    assert gradient == pytest.approx(-(distance(chance + 1e-4) - distance(chance - 1e-4)) / 4e-4)
