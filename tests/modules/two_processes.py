"""Train and test each module for a moment on the number of nodes given, and save what came of it."""

import sys

import torch

import swim
from tests.modules.training import Gradients, grpo, practice, sft, trainer


def outcomes(model, t5, adapter, nodes):
    results = {}
    for kind in ("sft", "grpo", "verifier"):
        torch.manual_seed(0)
        module = {
            "sft": lambda: sft(model),
            "grpo": lambda: grpo(adapter, minibatches=2),
            "verifier": lambda: swim.Verifier(swim.ArTS(t5, dropout=0), lr=1e-9),
        }[kind]()
        # Three examples leave one process of two with nothing to do in GRPO's first minibatch.
        gradients, data = Gradients(), practice(batch_size=3)
        run = trainer(gradients, max_steps=2, devices=1, num_nodes=nodes, strategy="ddp" if nodes > 1 else "auto")
        run.fit(module, datamodule=data)
        run.test(module, datamodule=data, verbose=False)
        results[kind] = {"gradient": gradients.flat(), "metrics": module.metrics, "rows": module.predictions}
    return results


if __name__ == "__main__":
    *folders, output = sys.argv[1:]
    found = outcomes(*folders, nodes=2)
    if torch.distributed.get_rank() == 0:
        torch.save(found, output)
