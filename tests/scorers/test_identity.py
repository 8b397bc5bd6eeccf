"""A stored model is used only as its own class, and only for its own tasks."""

from dataclasses import replace

import pytest
import torch

from swim import EssayPrompter, LinearScorer, PracticeDataModule, Rubric, UserError, load_scorer, score_table
from swim.core.runs import Manifest, read_jsonl, write_json
from swim.core.stored import stored_prompter
from swim.domains.essays.profiles import ProfileBook
from swim.domains.essays.scorers.loading import KINDS, verifier_for
from swim.domains.essays.simulated import SimulatedEssay, write_essays
from swim.domains.essays.targets import Target
from swim.tables.writing import write_table
from tests.running import QUIET, printed_run, run_swim

SWAP = {"recess": "learning", "learning": "recess", "otters": "otters"}


class Lenient(LinearScorer):
    def expected(self, examples):
        return [dict.fromkeys(scores, 4) for scores in super().expected(examples)]


def fit(folder, *args):
    args = ["--config=recipes/asap-small/linear.yaml", "--data=swim.PracticeDataModule", "--data.path=null", *args]
    return printed_run(run_swim(folder, "fit", *args, *QUIET))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("linear"))


@pytest.fixture
def data():
    return PracticeDataModule()


def test_a_scorers_subclass_is_never_replaced_by_its_parent(tmp_path):
    run = fit(tmp_path, f"--model.scorer={__name__}.Lenient")
    with pytest.raises(UserError, match="--scorer-class"):
        load_scorer(run)
    assert set(load_scorer(run, scorer_class=Lenient).score_texts(["no"], "recess")[0].values()) == {4}
    assert not {type("Mine", (parent,), {"__module__": "mine"}).kind for parent in KINDS.values()} & set(KINDS)


@pytest.mark.parametrize("method", ["messages", "_line", "planned_length", "token_bias", "choices", "decoding"])
def test_a_prompters_subclass_is_never_replaced_by_its_parent(tmp_path, method):
    mine = type("Mine", (EssayPrompter,), {method: lambda self, *args: {}})
    write_json(tmp_path / "decoding.json", mine().decoding())
    Manifest("generator", Rubric({}), {"prompt": mine().layout()}, []).write(tmp_path)
    ProfileBook().save(tmp_path)
    with pytest.raises(UserError, match="--prompter-class"):
        stored_prompter(tmp_path)
    assert type(stored_prompter(tmp_path, mine)) is mine


def test_tasks_named_otherwise_are_matched_by_their_wording_or_refused(run, data, tmp_path):
    essays, table = data.examples("test"), tmp_path / "new.csv"
    right = load_scorer(run).score(essays)
    write_table(table, ["task", "text"], [(e.task, e.text) for e in essays])
    assert score_table(run, table).scores == right
    for names in (SWAP, {"recess": 3, "learning": 1, "otters": 2}):
        rows = [(names[e.task], data.rubric.tasks[e.task].text, e.text) for e in essays]
        write_table(table, ["task", "assignment", "text"], rows)
        assert score_table(run, table).scores == right
    write_table(table, ["task", "text"], [(SWAP[e.task], e.text) for e in essays])
    with pytest.raises(UserError, match="those given task recess read like the run's task learning"):
        score_table(run, table)


@pytest.mark.parametrize("worded", [True, False])
def test_a_verifier_refuses_data_whose_tasks_are_named_otherwise(run, data, worded):
    tasks = {SWAP[name]: task if worded else replace(task, text="") for name, task in data.rubric.tasks.items()}
    essays = [] if worded else [replace(e, task=SWAP[e.task]) for e in data.corpus.examples]
    data.corpus = replace(data.corpus, rubric=replace(data.rubric, tasks=tasks), examples=essays)
    with pytest.raises(UserError, match="Task learning of this data is task recess of the verifier"):
        verifier_for(run, data, torch.device("cpu"))


def test_essays_on_a_new_assignment_are_scored_as_simulate_scored_them(swim, run, data, tmp_path):
    new = replace(data.rubric.tasks["otters"], text="What do sea animals need?")
    essays = [replace(e, task="recess") for e in data.examples("test") if e.task == "otters"]
    right = load_scorer(run).for_new_tasks({"recess": new}).score(essays)
    assert right != load_scorer(run).score(essays)
    written = [SimulatedEssay(Target("recess", e.scores, 0, (), 1, new_task=new), e.text, {}) for e in essays]
    write_essays(tmp_path / "simulated.csv", written, data.rubric)
    assert "has not seen" in swim("score", run, "simulated.csv", "--out", "scored.jsonl")
    assert [row["predicted_ideas_2"] for row in read_jsonl(tmp_path / "scored.jsonl")] == [s["ideas"] for s in right]
