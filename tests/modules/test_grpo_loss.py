import math
from itertools import permutations
from statistics import fmean, stdev

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import swim
from swim.modules.grpo_loss import SampledTokens, group_advantages, token_losses
from swim.modules.rewards import weighted_rewards

NAN = math.nan


@given(st.lists(st.integers(0, 20), min_size=2, max_size=8).filter(lambda group: len(set(group)) > 1))
def test_advantages_are_equation_3(group):
    rewards = [value / 20 for value in group]
    expected = [(reward - fmean(rewards)) / (stdev(rewards) + 1e-4) for reward in rewards]
    assert group_advantages(torch.tensor([rewards]))[0].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("size", [7, 8])
def test_ties_get_no_advantage_at_all(size):
    reordered = [1 - sum(torch.tensor(errors)) / 4 for errors in permutations([0.1, 0.2, 0.7, 1 / 3])][:size]
    assert not group_advantages(torch.tensor([[0.7] * size, reordered])).any()


def test_failed_scores_are_left_out_of_their_group():
    advantages = group_advantages(torch.tensor([[0.2, NAN, 0.4], [NAN, NAN, NAN], [NAN, 0.9, NAN]]))
    assert advantages.flatten().tolist() == pytest.approx([-0.7066, 0, 0.7066] + [0] * 6, abs=1e-3)


def gradient(gap):
    logprobs = torch.full((1000,), -2.0, requires_grad=True)
    tokens = SampledTokens(torch.ones(1000), logprobs.detach() + gap, None, None)
    token_losses(logprobs, tokens, clip=0.2, beta=0, max_correction=2).sum().backward()
    return logprobs.grad


@pytest.mark.parametrize(("gap", "weight"), [(0, 1), (0.01, math.exp(-0.01)), (-0.5, math.exp(0.5)), (-3, 2)])
def test_the_sampler_correction_is_per_token_and_capped(gap, weight):
    assert gradient(gap).tolist() == pytest.approx([-weight] * 1000, rel=1e-5)


class Given(swim.Reward):
    def __init__(self, weight, scores):
        super().__init__(weight)
        self.scores = scores

    def score(self, outputs):
        return [self.scores[output.text] for output in outputs]


def outputs(*texts):
    return [swim.Output(swim.Example("1", "1", "train", "", {}), text) for text in texts]


def test_rewards_are_weighted_and_an_empty_output_gets_the_lowest():
    rewards = [Given(2, {"a": 0.5, "b": -4, "c": 1}), Given(-1, {"a": 0.25, "b": 0, "c": math.inf})]
    total, _ = weighted_rewards(rewards, outputs("a", "", "b", "c"))
    assert total.tolist() == pytest.approx([0.75, -9, -8, NAN], nan_ok=True)
    assert weighted_rewards(rewards, outputs("", ""))[0].tolist() == [-1, -1]


def test_a_reward_that_gives_too_few_numbers_is_named():
    class Short(swim.Reward):
        def score(self, outputs):
            return [1.0]

    with pytest.raises(swim.UserError, match=r"Short\.score must give one number for each of its 2"):
        weighted_rewards([Short()], outputs("a", "b"))
