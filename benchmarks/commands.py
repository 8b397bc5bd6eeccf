"""Time every command and its Python equivalent in each domain, on a usual input and on one ten times as large.

The model is tiny and random, and training is two updates, so that what shows is swim's own work. A command's time
includes starting Python; the equivalent's does not.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from lightning.pytorch import Trainer

import swim
from benchmarks import inputs
from benchmarks.models import QWEN3_4B, Shape, write_random_model
from swim.core.runs import write_json
from swim.runs.console import quiet_lightning
from swim.runs.recipe import TRAINER_DEFAULTS, Recipe
from swim.students.stored import Question
from swim.tables.writing import write_table

USUAL = {"essays": 1000, "chess": 300, "l2": 200, "math": 4000, "table": 4000, "tutor": 10}
"""Essays, games, writings, answers, and a tutor's positions in each split."""
ASKED = 20
TINY_TEXT = {"vocab_size": 2000, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
TINY_TEXT |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
TINY = Shape(QWEN3_4B.architecture, QWEN3_4B.text | TINY_TEXT)
BRIEF = ["--wandb.mode=disabled", "--trainer.max_steps=2", "--trainer.limit_val_batches=0"]
EVALUATIONS = ("validate", "test", "predict")
ENGINE = ["--data.engine.depth=2", "--data.prompt.hint_depth=2", "--data.max_train=40"]
FEN = "r1bqkbnr/pppp1ppp/2n5/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R w KQkq - 2 3"
PROBLEMS = {"chess": FEN, "l2": "Topic 1", "math": "What is 3 times 4?", "table": "What is 3 times 4?"}


class Timings:
    """One domain at one size, in the working directory."""

    def __init__(self, domain: str, scale: int, model: Path) -> None:
        self.domain, self.size, self.asked = domain, USUAL[domain] * scale, ASKED * scale
        self.writing = [f"--data.max_eval={self.asked}", "--model.max_new_tokens=16"]
        self.backbone = f"--model.backbone.name={model}"
        self.seconds: dict[str, dict[str, float]] = {}

    def time(self, name: str, arguments: list[Any], python: Callable[[], object] | None = None) -> None:
        start = perf_counter()
        command = [sys.executable, "-m", "swim.cli", *map(str, arguments)]
        if (process := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            raise RuntimeError(process.stderr[-3000:])
        self.seconds[name] = {"command": perf_counter() - start}
        if python:
            start = perf_counter()
            python()
            self.seconds[name]["python"] = perf_counter() - start
        print(self.domain, self.size, name, {k: round(v, 1) for k, v in self.seconds[name].items()}, flush=True)

    def inspect(self, args: list[str]) -> None:
        self.time("inspect", ["inspect", *args], lambda: Recipe("inspect", args).instantiate("data").corpus)

    def fit(self, run: str, args: list[str], also: tuple[str, ...] = ()) -> None:
        args, built = [*args, *BRIEF, f"--run_dir={run}"], []

        def by_trainer(verb: str) -> None:
            recipe = Recipe("fit", args)
            quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
            options: dict[str, Any] = {**TRAINER_DEFAULTS, **quiet, "max_steps": 2, "default_root_dir": f"{run}-python"}
            if verb == "fit":
                built.extend([recipe.instantiate("model"), recipe.instantiate("data")])
                Trainer(limit_val_batches=0, **options).fit(built[0], datamodule=built[1])
            silent = {} if verb == "predict" else {"verbose": False}
            getattr(Trainer(**options), "test" if verb == "fit" else verb)(built[0], datamodule=built[1], **silent)

        for verb in ("fit", *also):
            self.time(f"fit {run}" if verb == "fit" else verb, [verb, *args], lambda: by_trainer(verb))  # noqa: B023

    def essays(self) -> None:
        table = inputs.essays(Path(), self.size)
        self.time("init", ["init", table, "--out=study"])
        self.inspect(["--config=study/sft.yaml"])
        self.fit("verifier", ["--config=study/verifier.yaml"])
        writing = ["--stages.verifier=verifier", *self.writing]
        self.fit("sft", ["--config=study/sft.yaml", *writing, self.backbone], also=EVALUATIONS)
        reward = {"class_path": "swim.PAR", "init_args": {"verifier": "verifier", "allow_weak_verifier": True}}
        rewards = f"--model.rewards={json.dumps([reward, {'class_path': 'swim.Realism'}])}"
        self.fit("grpo", ["--config=study/grpo.yaml", *writing, "--stages.sft=sft", rewards])
        cohort = ["simulate", "grpo", "--cohort", "-n", self.asked, "--out=class.xlsx"]
        self.time("simulate", cohort, lambda: swim.Simulator.load("grpo").simulate(n=self.asked, out="python.xlsx"))
        self.time(
            "score", ["score", "grpo", table, "--out=a.csv"], lambda: swim.score_table("grpo", table, out="b.csv")
        )
        self.time("report", ["report", "sft", "grpo"])

    def students(self) -> None:
        write = {"chess": inputs.games, "l2": inputs.writings}.get(self.domain, inputs.answers)
        data = [f"--data.path={write(Path(), self.size)}", "--data.students=4", "--data.outside_pool=0", *self.writing]
        data += (
            ["--data.pool_size=null"] if self.domain != "chess" else [f"--data.pool_size={self.size // 50}", *ENGINE]
        )
        self.inspect(pooled := [f"--config=recipes/{self.domain}/pooled.yaml", *data])
        self.fit("pooled", [*pooled, self.backbone], also=EVALUATIONS)
        self.fit("students", [f"--config=recipes/{self.domain}/students.yaml", *data, "--stages.pooled=pooled"])
        student, problem = min(Path("students/model/students").iterdir()).name, PROBLEMS[self.domain]
        write_table("problems.csv", ["problem", "student"], [[problem, student]] * self.asked)
        questions = [Question(problem, student)] * self.asked
        command = ["simulate", "students", "--problems=problems.csv", "--out=answers.xlsx"]
        self.time("simulate", command, lambda: swim.StudentSimulator.load("students").ask(questions))
        self.time("report", ["report", "pooled", "students"])

    def tutor(self) -> None:
        data = [f"--data.path={inputs.games(Path(), USUAL['chess'])}", "--data.students=2", *ENGINE]
        self.fit("simulator", ["--config=recipes/chess/pooled.yaml", *data, self.backbone, "--data.max_eval=2"])
        data.append(f"--data.positions={json.dumps(dict.fromkeys(('train', 'val', 'test'), self.size))}")
        tutor = [*data, *self.writing, "--data.tutor_prompt.image_size=null"]
        self.inspect(sft := ["--config=recipes/chess/tutor_sft.yaml", *tutor])
        self.fit("sft", [*sft, self.backbone])
        simulator = "--stages.simulator=simulator"
        self.fit("probes", ["--config=recipes/chess/probes.yaml", *data, simulator, "--data.max_positions=null"])
        stages = [simulator, "--stages.sft=sft", "--stages.probes=probes", "--model.evaluator.other_students=null"]
        self.fit("grpo", ["--config=recipes/chess/tutor_grpo.yaml", *tutor, *stages], also=EVALUATIONS)
        command = ["advise", "grpo", "--fen", FEN, "--move=Nxe5", "-n", self.asked]
        self.time(
            "advise", command, lambda: swim.ChessTutor.load("grpo").advise(FEN, "Nxe5", n=self.asked, temperature=1)
        )
        self.time("report", ["report", "grpo"])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=list(USUAL))
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--keep", type=Path, help="Work in this folder, and leave it.")
    options = parser.parse_args(argv)
    quiet_lightning()
    rows = []
    with TemporaryDirectory() as name:
        root = (options.keep or Path(name)).resolve()
        write_random_model(root / "model", inputs.sentences(), TINY, "cpu")
        for domain in options.only or USUAL:
            for scale in options.scales:
                (folder := root / f"{domain}-{scale}").mkdir()
                os.environ["XDG_CACHE_HOME"] = str(folder / "cache")  # the first command fills it, as a user's would
                with chdir(folder):
                    timings = Timings(domain, scale, root / "model")
                    getattr(timings, domain, timings.students)()
                rows.append({"domain": domain, "size": timings.size, "seconds": timings.seconds})
                write_json(options.json, rows)


if __name__ == "__main__":
    main()
