"""`swim fit`, `validate`, `test` and `predict`."""

import torch

from swim.core.hardware import keep_freed_memory
from swim.runs.console import quiet_lightning
from swim.runs.fitting import evaluate, explained_stops, fit, testing_makes_the_run
from swim.runs.plan import make_plan
from swim.runs.stages import end_with_caller


def main(verb: str, args: list[str]) -> None:
    end_with_caller()
    quiet_lightning()
    keep_freed_memory()
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN's attention plans anew for every length
    plan = make_plan(verb, args)
    with explained_stops(plan):
        if verb == "fit" or (verb == "test" and testing_makes_the_run(plan)):
            fit(plan)
        else:
            evaluate(plan, verb)
