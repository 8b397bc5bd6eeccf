import json
import re
import shutil
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import cohen_kappa_score

from swim import PAR, Example, LengthScorer, LinearScorer, Rubric, Scale, TableDataModule, Task, UserError, load_scorer
from swim.core.runs import read_json, read_jsonl
from swim.domains.essays.scorers import linear
from swim.domains.essays.scorers.ridge import PENALTIES, inner_products, solve_ridge
from swim.tables.writing import write_table
from tests.running import QUIET, printed_run, run_swim

CPU = torch.device("cpu")
TRAITS = {"style": Scale(1, 3, 0.5), "size": Scale(0, 2)}
RUBRIC = Rubric({"a": Task("", TRAITS), "b": Task("", TRAITS)})


def essays(count, seed, task="a"):
    """`style` is the share of one word, and `size` is the length."""
    rng = Random(seed)
    examples = []
    for number in range(count):
        level, size = rng.randrange(5), rng.randrange(3)
        words = (["splendid"] * level + ["nice"] * (4 - level)) * (2 + 3 * size)
        words += rng.choices(["the", "dog", "ran", "over", "a", "hill", "and", "we", "saw", "it"], k=len(words))
        rng.shuffle(words)
        scores = {"style": 1 + level / 2, "size": size}
        examples.append(Example(f"{task}{seed}-{number}", task, "train", " ".join(words), scores))
    return examples


def fitted(train, scorer_class=LinearScorer, rubric=RUBRIC, val=()):
    scorer = scorer_class()
    scorer.setup(rubric, CPU)
    scorer.fit(train, val)
    return scorer


def accuracy(scorer, examples, trait):
    return np.mean([s[trait] == e.scores[trait] for s, e in zip(scorer.score(examples), examples, strict=True)])


def test_ridge_matches_refitting_without_each_example():
    rows = sparse.random_array((30, 200), density=0.05, rng=0, format="csr")
    kernel = inner_products(rows)
    np.testing.assert_allclose(kernel, rows.toarray() @ rows.toarray().T, atol=1e-12)
    targets = rows @ np.random.default_rng(0).normal(size=(200, 2))
    targets[:5, 1] = np.nan
    duals, held_out = solve_ridge(kernel, targets)
    x, y = rows.toarray()[5:], targets[5:, 1]

    def left_out(penalty):
        models = (KernelRidge(penalty).fit(np.delete(x, i, 0), np.delete(y, i)) for i in range(len(y)))
        return np.array([model.predict(x[i : i + 1])[0] for i, model in enumerate(models)])

    best = min(PENALTIES, key=lambda penalty: np.square(left_out(penalty) - y).sum())
    np.testing.assert_allclose(held_out[5:, 1], left_out(best), atol=1e-8)
    np.testing.assert_allclose(duals[:, 1], [0] * 5 + list(KernelRidge(best).fit(x, y).dual_coef_), atol=1e-8)


@pytest.mark.parametrize("most_in_one_fit", [3000, 100])
def test_learns_half_points_despite_blanks_and_for_a_task_without_essays(monkeypatch, most_in_one_fit):
    monkeypatch.setattr(linear, "MOST_IN_ONE_FIT", most_in_one_fit)
    train = [replace(e, scores={"size": e.scores["size"]}) if i % 3 else e for i, e in enumerate(essays(400, 0))]
    scorer = fitted(train)
    unseen = essays(50, 1) + essays(50, 2, "b")
    assert accuracy(scorer, unseen, "style") > 0.85
    assert accuracy(scorer, unseen, "size") > 0.95
    assert scorer.score_texts(["", " \n"], "a") == [{"style": 1, "size": 0}] * 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scorer_class", [LinearScorer, LengthScorer])
@given(st.lists(st.text(max_size=20), min_size=1, max_size=4), st.text(min_size=1, max_size=40).filter(str.strip))
def test_tiny_data_gives_its_only_score_and_the_middle_of_an_unscored_trait(scorer_class, texts, unseen):
    train = [Example(str(i), "a", "train", text, {"style": 2.5}) for i, text in enumerate(texts)]
    assert fitted(train, scorer_class).score_texts([unseen], "a") == [{"style": 2.5, "size": 1}]


def test_a_task_that_nothing_can_be_learnt_for_is_named():
    rubric = Rubric({"a": Task("", TRAITS), "odd": Task("", {"voice": Scale(1, 6)})})
    with pytest.raises(UserError, match="Task odd has no training essays"):
        fitted(essays(5, 0), rubric=rubric)


@pytest.mark.parametrize("scorer_class", [LinearScorer, LengthScorer])
def test_saved_scorer_scores_alike_and_holds_no_words(tmp_path, scorer_class):
    scorer, unseen = fitted(essays(60, 0), scorer_class), essays(40, 1)
    scorer.save(tmp_path)
    loaded = scorer_class()
    loaded.load(tmp_path, RUBRIC, CPU)
    assert loaded.score(unseen) == scorer.score(unseen)
    assert not any(b"splendid" in file.read_bytes() for file in tmp_path.iterdir())


def test_length_scorer_sees_only_length():
    scorer, unseen = fitted(essays(300, 0), LengthScorer, val=essays(300, 3)), essays(100, 1)
    assert accuracy(scorer, unseen, "size") == 1
    assert accuracy(scorer, unseen, "style") < 0.4


def test_plain_strings_need_a_known_task():
    scorer = fitted(essays(5, 0))
    with pytest.raises(UserError, match="one of a, b"):
        scorer.score_texts(["Fine."])
    with pytest.raises(UserError, match="list of texts"):
        scorer.score_texts("Fine.", "a")


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """A table whose second rater is sometimes half a point higher, and a linear verifier trained on it."""
    folder, rng = tmp_path_factory.mktemp("rated"), Random(0)
    rows = [(e.id, e.text, s := e.scores["style"], min(s + rng.choice([0, 0, 0.5]), 3)) for e in essays(200, 0)]
    write_table(folder / "essays.csv", ["id", "text", "r1", "r2"], rows)
    (folder / "rubric.yaml").write_text("version: 1\ntraits: {style: {min: 1, max: 3, step: 0.5, raters: [r1, r2]}}")
    args = ["--config=recipes/asap-small/linear.yaml", "--data=swim.TableDataModule", "--data.path=essays.csv", *QUIET]
    return folder, args, printed_run(run_swim(folder, "fit", *args)), {row[0]: row[2:] for row in rows}


def kappa(pairs):
    return cohen_kappa_score(*(2 * np.array(pairs)).astype(int).T, labels=range(2, 7), weights="quadratic")


def test_fit_reports_the_verifier_beside_word_count_and_the_raters(rated):
    folder, args, run, ratings = rated
    metrics, rows = read_json(run / "metrics.json"), read_jsonl(run / "predictions.jsonl")
    assert metrics["test/qwk"] == pytest.approx(kappa([(r["target"]["style"], r["predicted"]["style"]) for r in rows]))
    assert metrics["test/rater_qwk"] == pytest.approx(kappa([ratings[row["id"]] for row in rows]))
    val = TableDataModule(path=folder / "essays.csv").examples("val")
    pairs = [(e.scores["style"], s["style"]) for e, s in zip(val, load_scorer(run).score(val), strict=True)]
    assert metrics["val/qwk"] == pytest.approx(kappa(pairs))
    assert max(metrics["val/length_qwk"], metrics["test/length_qwk"]) < 0.5 < metrics["test/qwk"]
    assert read_json(run / "model" / "validation.json") == {k: v for k, v in metrics.items() if k.startswith("val/")}
    assert read_json(printed_run(run_swim(folder, "test", *args)) / "metrics.json") == metrics


def test_par_refuses_a_verifier_that_word_count_beats(rated, tmp_path):
    folder, _, run, _ = rated
    data = TableDataModule(path=folder / "essays.csv")
    for file in (run / "model").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    PAR(tmp_path).setup(data, CPU)
    (tmp_path / "validation.json").write_text(json.dumps({"val/qwk": 0.31, "val/length_qwk": 0.52}))
    with pytest.raises(UserError, match=re.compile(r"before GRPO.*0\.310.*0\.520.*allow_weak_verifier")):
        PAR(tmp_path).setup(data, CPU)
    PAR(tmp_path, allow_weak_verifier=True).setup(data, CPU)
    (tmp_path / "validation.json").unlink()
    PAR(tmp_path).setup(data, CPU)


def test_the_chain_stops_before_grpo(swim, tiny_chain, tmp_path):
    weak = shutil.copytree(tiny_chain.verifier / "model", tmp_path / "weak")
    (weak / "validation.json").write_text(json.dumps({"val/qwk": 0.1, "val/length_qwk": 0.4}))
    rewards = json.dumps(
        [{"class_path": "swim.PAR", "init_args": {"verifier": str(weak), "allow_weak_verifier": False}}]
    )
    with pytest.raises(UserError, match="Stopped before GRPO"):
        swim("fit", *tiny_chain.grpo_args, f"--model.rewards={rewards}", "--run_dir=grpo")
    assert not (tmp_path / "grpo" / "model").exists()


def test_word_count_alone_learns_across_tasks_with_one_essay_each():
    essays = [Example(str(n), str(n), "train", "word " * 20 * (1 + n % 4), {"x": 1 + n % 4}) for n in range(60)]
    scorer = LengthScorer()
    scorer.setup(Rubric({e.task: Task("", {"x": Scale(1, 4)}) for e in essays}), torch.device("cpu"))
    scorer.fit(essays[:40], [])
    assert scorer.score(essays[40:]) == [essay.scores for essay in essays[40:]]
