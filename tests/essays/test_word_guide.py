import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

import swim
from swim.domains.essays.word_guide import WordGuide
from tests.running import printed_run, run_swim

TASK = swim.Task("90", {"ideas": swim.Scale(0, 4), "style": swim.Scale(1, 3)}, passage="91")


def numbers(text):
    return [int(word) for word in text.split()]


def test_slopes_are_near_a_poisson_regressions_and_a_rare_tokens_is_small():
    rng, essays = np.random.default_rng(0), []
    for i in range(600):
        scores = {"ideas": int(rng.integers(5)), "style": int(rng.integers(1, 4))}
        rates = [3 * np.exp(0.8 * scores["ideas"] / 4), 3 * np.exp(-0.6 * (scores["style"] - 1) / 2), 80]
        tokens = [*np.repeat([0, 1, 2], rng.poisson(rates)), *[3] * (i == 0)]
        essays.append(swim.Example(str(i), "1", "train", " ".join(map(str, tokens)), scores))
    guide = WordGuide.fit(essays, TASK, numbers)
    assert guide.tokens.tolist() == [0, 1, 2, 3, 90, 91]
    profiles, lengths = [TASK.fractions(e.scores) for e in essays], np.array([len(numbers(e.text)) for e in essays])
    for token in range(3):
        counts = np.array([numbers(essay.text).count(token) for essay in essays])
        exact = PoissonRegressor(alpha=0, tol=1e-9).fit(profiles, counts / lengths, sample_weight=lengths).coef_
        assert guide.slopes[token] == pytest.approx(exact, abs=0.05)
    assert abs(guide.slopes[3]).max() < 0.3
    strong, weak = (guide.bias({"ideas": ideas, "style": 2}, TASK, 2, 5).values for ideas in (4, 0))
    assert strong[0] - weak[0] == pytest.approx(2 * guide.slopes[0, 0])
    assert strong[-1] == weak[-1] == 5


def test_rollouts_may_be_guided_more_firmly_than_finished_essays():
    prompter, rubric = swim.EssayPrompter(topic_guidance=1, rollout_topic_guidance=3), swim.Rubric({"1": TASK})
    essay = swim.Example("a", "1", "train", "4 5", {"ideas": 2})
    prompter.fit_guidance([essay], rubric, numbers)
    assert set(prompter.for_rollouts().token_bias(essay, rubric).values) == {3}
    assert set(prompter.token_bias(essay, rubric).values) == {1}


def test_a_stored_run_is_guided_on_its_own_tasks_and_not_on_a_new_one(tiny_chain, tmp_path):
    run = printed_run(run_swim(tmp_path, "fit", *tiny_chain.sft_args, "--data.prompt.topic_guidance=20"))
    simulator, drawn = swim.Simulator.load(run, "cpu"), []
    task, sampler = next(iter(simulator.rubric.tasks)), simulator.writer.sampler

    class Recorder(swim.Sampler):
        def sample(self, lm, requests, temperature):
            completions = sampler.sample(lm, requests, temperature)
            drawn.append({token for completion in completions for token in completion.tokens})
            return completions

    simulator.writer.sampler = Recorder()
    known = set(simulator.writer.prompter.guides[task].tokens.tolist())
    simulator.simulate(task=task, n=8)
    assert drawn[0] <= known
    simulator.simulate(task=task, n=8, task_text="Describe your street.")
    assert drawn[-1] - known
