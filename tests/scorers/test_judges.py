"""The scorers that judge a simulator without having rewarded it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

import swim as package
from swim import UserError
from swim.core.batches import by_task
from swim.core.hashing import example_hash
from swim.core.runs import Manifest, read_json, read_jsonl
from swim.eval.scoring.calibration import Calibrated
from swim.eval.scoring.stored import fitted_to
from tests.asap_sample import write_asap_sample
from tests.running import QUIET, printed_run

LINEAR = ["--config=recipes/verifier.yaml", '--model.scorer={"class_path": "swim.LinearScorer"}', *QUIET]


@pytest.fixture(scope="module")
def practice():
    return package.PracticeDataModule()


def test_an_encoder_learns_and_scores_alike_once_stored(swim, tiny_deberta, practice):
    scorer = {"class_path": "swim.EncoderScorer", "init_args": {"name": str(tiny_deberta), "window": 48}}
    options = [f"--model.scorer={json.dumps(scorer)}", "--model.lr=0.01", "--model.calibration=spread", *QUIET]
    run = printed_run(swim("fit", "--config=recipes/verifier.yaml", *options))
    assert read_json(run / "metrics.json")["test/qwk"] > 0.3
    stored, test = package.load_scorer(run, "cpu"), practice.examples("test")
    stored.scorer.fast = False
    predicted = {row["id"]: row["predicted"] for row in read_jsonl(run / "predictions.jsonl")}
    assert stored.score(test) == [predicted[essay.id] for essay in test]
    longer = replace(test[0], text=test[0].text * 5)
    first, second = stored.scorer._summaries([longer, replace(longer, text=longer.text + " The very end.")])
    assert not torch.allclose(first, second)


def test_calibration_gives_estimates_the_mean_and_spread_of_the_training_scores():
    rng, scorer = np.random.default_rng(0), package.LengthScorer()
    scorer.setup(package.Rubric({"1": package.Task("", {"ideas": package.Scale(0, 100)})}), torch.device("cpu"))
    real = rng.integers(30, 70, 50)
    essays = [package.Example(str(i), "1", "train", "", {"ideas": int(score)}) for i, score in enumerate(real)]
    estimates, calibrated = [{"ideas": value} for value in rng.normal(20, 6, 50)], Calibrated(scorer)
    calibrated.match(essays, essays, estimates)
    moved = [scores["ideas"] for scores in calibrated.moved(essays, estimates)]
    assert (np.mean(moved), np.std(moved)) == pytest.approx((real.mean(), real.std()))


def test_the_evaluation_only_verifier_learns_from_test_essays_and_never_rewards(swim, practice):
    run = printed_run(swim("fit", *LINEAR, "--model=swim.EvaluationOnlyVerifier"))
    assert set(Manifest.read(run / "model").training_hashes) == set(map(example_hash, practice.examples("test")))
    package.ProfileAlignment(run).setup(practice, torch.device("cpu"))
    with pytest.raises(UserError, match="fitted to test essays"):
        package.PAR(run).setup(practice, torch.device("cpu"))


def test_a_published_checkpoint_is_given_the_published_target(downloaded, tmp_path, practice):
    name = downloaded("google-t5/t5-small")
    asap = package.AsapDataModule(path=write_asap_sample(tmp_path / "asap"))
    evaluator = package.ProfileAlignment(name)
    with pytest.warns(UserWarning, match="overlap unknown"):
        evaluator.setup(asap, torch.device("cpu"))
    tokens, _, _ = evaluator.verifier.targets["7"].tokens(
        {"overall": 17, "content": 4, "organization": 5, "conventions": 3, "style": 4}
    )
    assert tokens == AutoTokenizer.from_pretrained(name).encode(
        "voice nan, style 4.0, sentence fluency nan, word choice nan, conventions 3, organization 5, narrativity nan, "
        "language nan, prompt adherence nan, content 4, overall 17"
    )
    essays = by_task(asap.examples("test"))["7"][:1]
    assert evaluator.verifier.score(essays)[0].keys() == asap.rubric.tasks["7"].traits.keys()
    evaluator.save(tmp_path / "model")
    assert package.load_scorer(tmp_path / "model" / "verifier", "cpu").score(essays) == evaluator.verifier.score(essays)
    assert fitted_to(tmp_path / "model" / "verifier") == "unknown"
    with pytest.raises(UserError, match="trained on ASAP, which has no task or trait"):
        package.load_scorer(name, "cpu", rubric=practice.rubric)
