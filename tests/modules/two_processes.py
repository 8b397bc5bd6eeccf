"""Train and test each module for a moment on the number of nodes given, and save what came of it."""

import sys
import traceback
from dataclasses import replace
from pathlib import Path

import torch
import torch.distributed as dist

import swim
from swim.lm import stored
from tests.modules.training import STEADY, Gradients, grpo, practice, sft, trainer

stored.fastest_dtype = lambda _: torch.float32  # in bfloat16, a hidden state depends on what it is batched with
COLLECTIVES = ("all_reduce", "all_gather_object", "broadcast", "broadcast_object_list", "barrier")


class Labelled(swim.PracticeDataModule):
    classes, flags = ("even", "odd"), ("long", "comma")

    def read(self):
        corpus = super().read()
        return replace(corpus, examples=[replace(e, scores=e.scores | self.labels(e.text)) for e in corpus.examples])

    def labels(self, text):
        return {self.classes[len(text) % 2]: 1.0, "long": float(len(text) > 300), "comma": float("," in text)}


def cases(model, t5, adapter, folder):
    """With batches of three the work is uneven. With one, and in the last round of students, a process has none."""
    for size in (3, 1):
        options = {"batch_size": size, "max_eval": 7 if size > 1 else 1, "tasks": ["recess"]}
        yield f"sft {size}", lambda: sft(model), practice(**options)
        yield f"grpo {size}", lambda: grpo(adapter, minibatches=2), practice(**options)
        yield f"verifier {size}", lambda: swim.Verifier(swim.ArTS(t5, dropout=0), lr=1e-9), practice(**options)
        yield f"probes {size}", lambda: swim.Probes(str(folder / "sft 3" / "model"), lr=1e-9), Labelled(**options)
    roster = swim.MathDataModule(students=3, max_held_out=1, max_guided_held_out=0, batch_size=1)
    yield "students", lambda: swim.Students(str(adapter), **STEADY), roster


def outcomes(model, t5, adapter, folder, nodes):
    results = {}
    for name, make, data in cases(model, t5, adapter, Path(folder)):
        torch.manual_seed(0)
        module, gradients = make(), Gradients()
        processes = {"devices": 1, "num_nodes": nodes, "strategy": "ddp" if nodes > 1 else "auto"}
        run = trainer(
            gradients,
            max_steps=2,
            limit_val_batches=1,
            val_check_interval=1,
            default_root_dir=Path(folder, name),
            **processes,
        )
        run.fit(module, datamodule=data)
        if name == "sft 3" and run.is_global_zero:
            module.save(Path(folder, name, "model"))
        run.test(module, datamodule=data, verbose=False)
        gradient = gradients.flat() if gradients.named else students_weights(module)
        results[name] = {"gradient": gradient, "metrics": module.metrics, "rows": module.predictions}
    return results


def students_weights(module):
    """They have no shared gradient, so what they learnt stands for it."""
    weights = []
    for student in module.personal:
        module.lm.load_policy(module.shelf.folder(student))
        weights += [(now - start).detach().flatten() for now, start in zip(module.weights, module.start, strict=True)]
    return torch.cat(weights)


def record_collectives(calls):
    """Each call, with the lines of swim that led to it."""

    def recording(name, collective):
        def call(*args, **kwargs):
            frames = traceback.walk_stack(sys._getframe())
            calls.append(
                [name, *(f"{f.f_code.co_name}:{n}" for f, n in frames if f.f_globals["__name__"].startswith("swim."))]
            )
            return collective(*args, **kwargs)

        return call

    for name in COLLECTIVES:
        setattr(dist, name, recording(name, getattr(dist, name)))


if __name__ == "__main__":
    record_collectives(calls := [])
    found = outcomes(*sys.argv[1:], nodes=2)
    torch.save({"outcomes": found, "calls": calls}, Path(sys.argv[-1], f"{dist.get_rank()}.pt"))
