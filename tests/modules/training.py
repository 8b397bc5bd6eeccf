"""Small trainers and data for testing modules without the command line."""

import torch
from lightning.pytorch import Callback, Trainer

import swim
from swim.runs.recipe import TRAINER_DEFAULTS
from tests.lm.oracle import adapted


class Letters(swim.Reward):
    def score(self, outputs):
        return [output.text.count("e") / len(output.text) for output in outputs]


class Gradients(Callback):
    """The gradient of each update, by parameter name and as one vector."""

    def __init__(self):
        self.named = []

    def on_before_optimizer_step(self, trainer, module, optimizer):
        self.named.append({name: p.grad.clone() for name, p in module.network.named_parameters() if p.grad is not None})

    def flat(self, update=0):
        return torch.cat([grad.flatten() for grad in self.named[update].values()])


def trainer(*callbacks, **options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "limit_val_batches": 0}
    return Trainer(
        **TRAINER_DEFAULTS | quiet | {"accelerator": "cpu", "max_epochs": 1, "callbacks": list(callbacks)} | options
    )


def practice(**options):
    return swim.PracticeDataModule(**{"batch_size": 4, "max_eval": 7} | options)


STEADY = {"schedule": "constant", "warmup": 0, "max_grad_norm": 1e9, "max_new_tokens": 16, "lr": 1e-2}


def sft(model, dropout=0.0, **options):
    torch.manual_seed(0)
    return swim.SFT(swim.Backbone(str(model), lora_rank=8, lora_dropout=dropout), **STEADY | options)


def grpo(adapter, rewards=None, **options):
    torch.manual_seed(0)
    return swim.GRPO(str(adapter), rewards or [Letters()], **STEADY | options)


def write_adapter(model, folder):
    """A trained-looking adapter, with dropout that GRPO has to switch off."""
    adapted(model, lora_dropout=0.5).save_adapter(folder)
    return folder
