import math
from collections import Counter

import pytest
import torch
from lightning.pytorch import Callback

import swim
from swim.lm.choices import choice_logprobs
from swim.lm.logprobs import token_logprobs
from swim.lm.rollouts import roll_out
from tests.modules.training import Gradients, Letters, grpo, practice, trainer


class Logged(Callback):
    def __init__(self):
        self.steps = []

    def on_train_batch_end(self, trainer, *_):
        self.steps.append({name: float(value) for name, value in trainer.callback_metrics.items()})


def test_the_anchor_is_the_starting_adapter_and_only_the_policy_moves(adapter):
    class Snapshot(Callback):
        def on_train_start(self, trainer, module):
            self.weights = {name: p.clone() for name, p in module.network.named_parameters()}

    module, logged, start = grpo(adapter), Logged(), Snapshot()
    trainer(logged, start, max_steps=3).fit(module, datamodule=practice())
    first, *_, last = logged.steps
    assert (first["train/kl"], first["train/clip_share"]) == pytest.approx((0, 0), abs=1e-8)  # despite dropout 0.5
    assert first["train/sampler_gap"] < 1e-4 and last["train/sampler_gap"] < 1e-4
    assert last["train/kl"] > 1e-3
    moved = {name for name, p in module.network.named_parameters() if not torch.equal(p, start.weights[name])}
    assert moved == set(module.lm.adapter_parameters())

    sequences = [module.writer.sequence(module.data.examples("train")[0])]
    with module.lm.using("reference"):
        reference = token_logprobs(module.lm, sequences, 500)
    with module.network.disable_adapter():
        assert (reference - token_logprobs(module.lm, sequences, 500)).abs().mean() > 0.05


def test_training_raises_the_reward(adapter):
    module = grpo(adapter, group_size=8, eval_samples=8, beta=0)
    run, data = trainer(max_steps=20), practice()
    run.fit(module, datamodule=data)
    run.test(module, datamodule=data, verbose=False)
    assert module.metrics["test/reward"] > module.metrics["start/reward"] + 0.02
    assert len(module.predictions) == 7 * 8


def test_forbidden_stops_are_forbidden_to_the_trainer_too(adapter):
    class StopsOften(Callback):
        def on_train_start(self, trainer, module):
            module.lm.chat.stop_ids = list(range(400, 768))

    logged = Logged()
    data = practice(prompt=swim.EssayPrompter(plan_length=True))
    trainer(logged, StopsOften(), max_steps=1).fit(grpo(adapter, max_new_tokens=200), datamodule=data)
    assert logged.steps[0]["train/length"] > 20
    assert logged.steps[0]["train/sampler_gap"] < 1e-4


def test_one_batch_of_rollouts_serves_several_updates(adapter):
    logged, gradients = Logged(), Gradients()
    run = trainer(logged, gradients, max_steps=7)
    run.fit(grpo(adapter, minibatches=2, passes=2), datamodule=practice())
    assert (len(logged.steps), len(gradients.named), run.global_step) == (2, 7, 7)
    assert logged.steps[0]["train/clip_share"] > 0


@pytest.mark.parametrize("checkpointing", [False, True])
def test_every_policy_weight_gets_a_float32_gradient_in_mixed_precision(adapter, checkpointing):
    module, gradients = grpo(adapter, activation_checkpointing=checkpointing), Gradients()
    trainer(gradients, max_steps=1, precision="bf16-mixed").fit(module, datamodule=practice())
    assert set(gradients.named[0]) == set(module.lm.adapter_parameters())
    assert all(grad.dtype == torch.float32 and grad.any() for grad in gradients.named[0].values())


def test_failed_and_tied_groups_are_counted_and_leave_the_gradient_finite(adapter):
    class Unreliable(Letters):
        def score(self, outputs):
            return [math.nan] * 4 + [0.7] * 4 + [math.nan, *super().score(outputs[9:])]

    logged, gradients = Logged(), Gradients()
    trainer(logged, gradients, max_steps=1).fit(grpo(adapter, [Unreliable()]), datamodule=practice())
    assert (logged.steps[0]["train/failed_share"], logged.steps[0]["train/tied_share"]) == (5 / 16, 2 / 4)
    assert gradients.flat().isfinite().all() and gradients.flat().any()


def test_rollouts_follow_the_seed_the_step_and_the_sample(adapter):
    def texts(seed):
        seen = []

        class Reader(Letters):
            def score(self, outputs):
                seen.extend(output.text for output in outputs)
                return [0] * len(outputs)

        module = grpo(adapter, [Reader()])
        module.seed = seed
        trainer(max_steps=2).fit(module, datamodule=practice())
        return seen

    first = texts(1)
    assert len(set(first)) == 32
    assert texts(1) == first
    assert not set(texts(2)) & set(first)


def test_the_verifier_stays_in_eval_mode(adapter, tiny_chain):
    reward = swim.PAR(str(tiny_chain.verifier), allow_weak_verifier=True)
    trainer(max_steps=1).fit(grpo(adapter, [reward]), datamodule=practice())
    assert not any(module.training for module in reward.verifier.network.modules())


def test_an_adapter_from_elsewhere_is_reported_as_of_unknown_overlap(adapter):
    with pytest.warns(UserWarning, match="overlap unknown"):
        trainer(max_steps=1).fit(grpo(adapter), datamodule=practice())


def test_guidance_enters_the_trainers_log_probabilities_too(adapter):
    logged, data = Logged(), practice(prompt=swim.EssayPrompter(level_guidance=2, topic_guidance=5))
    trainer(logged, max_steps=2).fit(grpo(adapter), datamodule=data)
    assert max(step["train/sampler_gap"] for step in logged.steps) < 1e-4
    assert logged.steps[0]["train/kl"] == pytest.approx(0, abs=1e-8)


def test_the_first_rollouts_are_learnt_from_during_warm_up(adapter):
    logged = Logged()
    trainer(logged, max_steps=4).fit(grpo(adapter, warmup=0.5, lr=0.03), datamodule=practice())
    assert [step["train/lr"] for step in logged.steps] == pytest.approx([0.01, 0.02, 0.03, 0.03])
    assert logged.steps[1]["train/kl"] > 1e-5


def test_two_rewards_of_one_class_are_logged_apart(adapter):
    class Constant(swim.Reward):
        def score(self, outputs):
            return [self.weight] * len(outputs)

    logged = Logged()
    trainer(logged, max_steps=1).fit(grpo(adapter, [Constant(0.25), Constant(0.5)]), datamodule=practice())
    assert (logged.steps[0]["train/reward/Constant"], logged.steps[0]["train/reward/Constant_2"]) == (0.25, 0.5)


def test_rollouts_are_drawn_among_a_records_choices_and_learn_the_rewarded_one(adapter):
    class Vowels(swim.EssayPrompter):
        def choices(self, target):
            return ("a", "e", "o")

    module = grpo(adapter, group_size=8, beta=0)
    trainer(max_steps=8).fit(module, datamodule=practice(prompt=Vowels()))
    target = module.data.examples("test")[0]

    def odds():
        return choice_logprobs(module.lm, [module.writer.prompt(target)], ["aeo"], 500)[0].exp().tolist()

    with module.lm.using("reference"):
        before = odds()
        drawn = Counter(rollout.output.text for rollout in roll_out(module.writer, [target], [0], 4000, 1.0, 500))
    assert [drawn[vowel] / 4000 for vowel in "aeo"] == pytest.approx(before, abs=0.03)
    assert odds()[1] > (1 + before[1]) / 2


def test_the_start_is_decoded_as_its_rollouts_were(adapter):
    def rows(**decoding):
        module = grpo(adapter)
        trainer().test(module, datamodule=practice(prompt=swim.EssayPrompter(**decoding)), verbose=False)
        return module.predictions

    weaker_afterwards, strong = rows(topic_guidance=0.5, rollout_topic_guidance=9), rows(topic_guidance=9)
    assert [row["start"]["text"] for row in weaker_afterwards] == [row["text"] for row in strong]
    assert [row["text"] for row in weaker_afterwards] != [row["text"] for row in strong]
