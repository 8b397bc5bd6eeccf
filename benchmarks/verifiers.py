"""What verifiers make of junk: `python -m benchmarks.verifiers ASAP RUN...`, on the validation essays of tasks 3-6."""

import sys
from statistics import fmean

from benchmarks.junk import junk
from swim.core.paths import Location
from swim.domains.essays.asap.data import AsapDataModule
from swim.domains.essays.scorers.loading import load_scorer
from swim.domains.essays.spreadsheet.data import PracticeDataModule

FROM_EACH_TASK = 15


def main(asap: str, *runs: str) -> None:
    data = AsapDataModule(path=Location(asap), tasks=[3, 4, 5, 6])
    answers = [example.text for example in PracticeDataModule().corpus.examples]
    foreign = [" ".join(answers[start : start + 4]) for start in range(0, len(answers), 4)]
    kinds = junk(data.rubric, data.examples("val"), foreign, FROM_EACH_TASK)
    for run in runs:
        scorer = load_scorer(run)
        for kind, texts in kinds.items():
            pairs = zip(texts, scorer.score(texts), strict=True)
            print(f"{run}, {kind}: {fmean(data.rubric.strength(text.task, scores) for text, scores in pairs):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
