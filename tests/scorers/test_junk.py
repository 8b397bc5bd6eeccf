from statistics import fmean

import torch

import swim
from benchmarks.junk import junk
from tests.tiny_models import practice_texts


def test_the_linear_verifier_finds_no_kind_of_junk_strong(real_data):
    data, scorer = swim.AsapDataModule(path=real_data / "asap", tasks=[3, 5]), swim.LinearScorer()
    scorer.setup(data.rubric, torch.device("cpu"))
    scorer.fit(data.examples("train"), data.examples("val"))
    foreign = [" ".join(practice_texts()[start : start + 4]) for start in range(0, 80, 4)]
    levels = {
        kind: fmean(data.rubric.strength(t.task, scores) for t, scores in zip(texts, scorer.score(texts), strict=True))
        for kind, texts in junk(data.rubric, data.examples("val"), foreign, 15).items()
    }
    assert levels.pop("real") > 0.75
    assert levels.keys() == {"repeated", "shuffled", "copied", "off topic", "foreign"}
    assert max(levels.values()) < 0.35
