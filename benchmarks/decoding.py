"""Write validation essays with one adapter under several ways of decoding, for `swim report` to compare.

    python -m benchmarks.decoding RUN --data ASAP --out FOLDER 'guided={"plan_length": true, "level_guidance": 1}'

Weak profiles are rare and their essays short, so half of the profiles are drawn from the bottom third of the scale.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from swim.core.batches import stratified_subset
from swim.core.episode import Episode
from swim.core.hardware import keep_freed_memory
from swim.core.hashing import derive_seed
from swim.core.runs import write_jsonl
from swim.domains.essays.asap.data import AsapDataModule
from swim.domains.essays.prompts import EssayPrompter
from swim.domains.essays.report.essay_sets import LOW, strength
from swim.domains.essays.simulator import Simulator


def profiles(data: AsapDataModule, count: int) -> list[Episode]:
    weak = [essay for essay in data.examples("val") if strength(essay.scores, essay.task, data.rubric) <= LOW]
    others = [essay for essay in data.examples("val") if essay not in weak]
    return stratified_subset(weak, count // 2, seed=0) + stratified_subset(others, count - count // 2, seed=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("arms", nargs="+", metavar="NAME=JSON", help="Options of the prompter, and `temperature`.")
    parser.add_argument("--data", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--profiles", type=int, default=128)
    options = parser.parse_intermixed_args()
    keep_freed_memory()
    writer = Simulator.load(options.run).writer
    stored = writer.prompter
    assert isinstance(stored, EssayPrompter)
    data = AsapDataModule(path=options.data, tasks=list(writer.rubric.tasks))
    targets = profiles(data, options.profiles)
    for name, _, text in (arm.partition("=") for arm in options.arms):
        settings = json.loads(text)
        temperature = settings.pop("temperature", 1)
        prompter = EssayPrompter(stored.order, stored.levels, stored.passage, **settings)
        prompter.profiles = stored.profiles
        prompter.fit_guidance(data.examples("train"), data.rubric, writer.lm.chat.completion)
        seeds = [derive_seed(target.id) for target in targets]
        outputs = [r.output for r in replace(writer, prompter=prompter).write(targets, seeds, 1, temperature)]
        write_jsonl(options.out / f"{name}.jsonl", ({"id": o.target.id, "text": o.text} for o in outputs))


if __name__ == "__main__":
    main()
