"""Stop each kind of run at random moments, give the same command again, and compare with an unbroken run.

    python -m tests.soak --stops 4 --seed 0

The models are tiny and random. Commands start from a process that has already imported swim, so that the moments fall
in the work and not in the imports.
"""

import argparse
import json
import multiprocessing
import os
import signal
import sys
from itertools import count, cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic

from swim import cli
from tests.running import QUIET, printed_run
from tests.tiny_models import write_chat_model, write_t5, write_vision_model

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT)
KINDS = ("verifier", "sft", "grpo", "chain", "roster", "probes", "tutor")
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["tests.tiny_models", "swim.runs.fitting", "swim.modules.grpo", "swim.modules.verifier"]
)


def command_line(folder, args):
    os.chdir(folder)
    os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    sys.modules["torch"].set_num_threads(1)
    with Path("log").open("a") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    sys.argv = ["swim", "fit", *QUIET, "--checkpoint_steps=1", *args]
    cli.main()


def fit(folder, args, seconds=None, stop=None):
    """Whether the command was stopped before it ended."""
    folder.mkdir(exist_ok=True)
    (process := PROCESSES.Process(target=command_line, args=(folder, args))).start()
    process.join(seconds)
    if stopped := process.is_alive():
        os.kill(process.pid, stop)
        process.join()
    assert stopped or process.exitcode == 0, (folder / "log").read_text()[-4000:]
    return stopped and process.exitcode != 0


def results(folder):
    patterns = ("model/**/*.safetensors", "predictions.jsonl", "metrics.json")
    return {
        str(f.relative_to(folder)): f.read_bytes() for pattern in patterns for f in folder.glob(f"runs/*/{pattern}")
    }


class Commands:
    """The arguments of each kind of run. Its stages are trained once, except in the chain."""

    def __init__(self, folder):
        self.folder = folder
        self.llama, self.t5 = write_chat_model(folder / "llama"), write_t5(folder / "t5")
        self.backbone = [f"--model.backbone.name={self.llama}", "--model.backbone.lora_dropout=0.1"]

    def trained(self, name, args):
        if not (folder := self.folder / f"stage-{name}").exists():
            fit(folder, args)
        return printed_run((folder / "log").read_text())

    def verifier(self):
        return ["--config=recipes/verifier.yaml", f"--model.scorer.name={self.t5}", "--trainer.max_steps=45"]

    def essays(self):
        linear = self.trained("linear", ["--config=recipes/asap-small/linear.yaml", "--data=swim.PracticeDataModule"])
        return [f"--stages.verifier={linear}", "--data.max_eval=5", "--model.max_new_tokens=12"]

    def sft(self):
        return ["--config=recipes/sft.yaml", *self.essays(), *self.backbone, "--trainer.max_steps=45"]

    def rollouts(self):
        return ["--config=recipes/grpo.yaml", *self.essays(), "--model.minibatches=2", "--trainer.max_steps=24"]

    def grpo(self):
        return [*self.rollouts(), f"--stages.sft={self.trained('sft', self.sft())}"]

    def chain(self):
        settings = [f"verifier:model.scorer.name={self.t5}", "verifier:model.lr=0.01"]
        settings += [f"sft:model.backbone.name={self.llama}", "sft:trainer.max_steps=60", "sft:model.max_new_tokens=8"]
        args = [arg for arg in self.rollouts() if not arg.startswith("--stages")]
        return [*args, *(f"--stage_args+={setting}" for setting in settings)]

    def roster(self):
        data = ["--data.students=8", "--data.max_eval=7"]
        pooled = self.trained("math", ["--config=recipes/math/pooled.yaml", *data, *self.backbone])
        return ["--config=recipes/math/students.yaml", *data, f"--stages.pooled={pooled}", "--trainer.max_epochs=2"]

    def games(self):
        data = ["--data.students=2", "--data.pool_size=3", "--data.max_train=8", "--data.max_games=20"]
        data += ["--data.engine.depth=2", "--data.prompt.hint_depth=2", f"--data.engine.cache={self.folder / 'cache'}"]
        simulator = self.trained("chess", ["--config=recipes/chess/pooled.yaml", *data, *self.backbone])
        return [
            *data,
            f"--data.positions={json.dumps({'train': 8, 'val': 3, 'test': 3})}",
            f"--stages.simulator={simulator}",
        ]

    def probes(self):
        return ["--config=recipes/chess/probes.yaml", *self.games(), "--trainer.max_epochs=100"]

    def tutor(self):
        model = f"--model.backbone.name={write_vision_model(self.folder / 'vision', 'idefics3')}"
        sft = self.trained("tutor", ["--config=recipes/chess/tutor_sft.yaml", *self.games()[:-1], model])
        stages = [f"--stages.sft={sft}", f"--stages.probes={self.trained('probes', self.probes())}"]
        short = ["--model.max_new_tokens=6", "--model.evaluator.other_students=null", "--data.batch_size=2"]
        return ["--config=recipes/chess/tutor_grpo.yaml", *self.games(), *stages, *short]


def soak(folder, kinds, stops, seed):
    """For each kind, the signals that stopped it and how many of the next commands found work to go on from."""
    rng, signals, commands, found = Random(seed), cycle(SIGNALS), Commands(folder), {}
    for kind in kinds:
        args = getattr(commands, kind)()
        start = monotonic()
        fit(folder / kind, args)
        whole, expected, sent, resumed = monotonic() - start, results(folder / kind), [], 0
        assert any(name.endswith(".safetensors") for name in expected)
        for attempt in count():
            broken = folder / f"{kind}-{attempt}"
            while len(sent) < stops and fit(broken, args, rng.uniform(0.1, 0.9) * whole, stop := next(signals)):
                sent.append(stop.name)
            fit(broken, args)
            assert results(broken) == expected, f"{broken} differs from the unbroken run"
            log = (broken / "log").read_text()
            resumed += log.count("Resuming from") + log.count("students are already trained")
            if len(sent) == stops:
                break
        found[kind] = {"stops": sent, "resumed": resumed}
        print(kind, found[kind], flush=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--stops", type=int, default=4, help="For each kind.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        soak(Path(name), options.kinds, options.stops, options.seed)
    print("Every run ended with the unbroken run's weights, predictions and metrics.")
