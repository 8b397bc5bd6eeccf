import runpy
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from swim import GRPO
from swim.lm.model import LanguageModel
from tests.modules.training import STEADY, Gradients, Letters, practice, trainer

EXAMPLES = Path(__file__).parents[2] / "examples"
DR_GRPO, DAPO = runpy.run_path(EXAMPLES / "dr_grpo.py")["DrGRPO"], runpy.run_path(EXAMPLES / "dapo.py")["DAPO"]


@pytest.mark.parametrize(
    ("variant", "shared", "in_trl"),
    [
        (GRPO, {"beta": 0.5, "temperature": 1.0}, {}),
        (GRPO, {"beta": 0.5, "temperature": 0.7}, {}),
        (DR_GRPO, {"beta": 0.01}, {"loss_type": "dr_grpo", "scale_rewards": "none", "max_completion_length": 16}),
        (DAPO, {"beta": 0.0}, {"loss_type": "dapo", "epsilon_high": 0.28}),
    ],
)
def test_loss_and_gradient_equal_trls(tiny_llama, adapter, tmp_path, monkeypatch, variant, shared, in_trl):
    """Two passes over one batch: in the second the ratio is not 1, some tokens are clipped and the KL is not 0."""
    torch.manual_seed(0)
    module = variant(
        start=str(adapter), rewards=[Letters()], passes=2, token_budget=100, **STEADY | shared | {"lr": 3e-3}
    )
    rollouts, updates, gradients = [], [], Gradients()
    sample, learn, initialise = module.sample, module.learn, LanguageModel.__init__

    def with_frequent_stops(lm, *args):
        initialise(lm, *args)
        lm.chat.stop_ids = list(range(700, 768))

    monkeypatch.setattr(LanguageModel, "__init__", with_frequent_stops)
    monkeypatch.setattr(module, "sample", lambda batch: rollouts.extend(sample(batch)) or rollouts)
    monkeypatch.setattr(module, "learn", lambda *args: updates.append(learn(*args)) or updates[-1])
    trainer(gradients, max_steps=2).fit(module, datamodule=practice())
    assert len({len(rollout.sequence.completion) for rollout in rollouts}) > 3
    assert updates[1]["clip_share"] > 0.02 and (updates[1]["kl"] > 1e-3) == bool(shared["beta"])

    expected = []

    class Record(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            expected.append({name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None})

    def same_rollouts(*_):
        return {
            "prompt_ids": [list(rollout.sequence.prompt) for rollout in rollouts],
            "completion_ids": [list(rollout.sequence.completion) for rollout in rollouts],
            "logprobs": [list(rollout.logprobs) for rollout in rollouts],
        }

    def same_rewards(**_):
        return [Letters().score([rollout.output])[0] if rollout.output.text else 0 for rollout in rollouts]

    config = GRPOConfig(
        tmp_path,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
        per_device_train_batch_size=4,
        gradient_accumulation_steps=4,
        num_generations=4,
        num_iterations=2,
        max_steps=2,
        logging_steps=1,
        learning_rate=3e-3,
        lr_scheduler_type="constant",
        max_grad_norm=1e9,
        disable_dropout=True,
        **shared | in_trl,
    )
    peer = GRPOTrainer(
        PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny_llama), adapter, is_trainable=True),
        same_rewards,
        config,
        Dataset.from_list([{"prompt": "unused"}] * 4),
        processing_class=AutoTokenizer.from_pretrained(tiny_llama),
        rollout_func=same_rollouts,
        callbacks=[Record()],
    )
    peer.train()

    for step in range(2):
        assert updates[step]["loss"] == pytest.approx(peer.state.log_history[step]["loss"], abs=2e-4)
        theirs = torch.cat([expected[step][name].flatten() for name in gradients.named[step]])
        assert (gradients.flat(step) - theirs).norm() < 2e-3 * theirs.norm()
