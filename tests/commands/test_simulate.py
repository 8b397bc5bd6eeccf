import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from swim import EssayPrompter, PracticeDataModule, Simulator, UserError, load_scorer
from swim.core.runs import read_json, read_jsonl, write_json
from swim.lm.writer import Writer

TRAITS = ("ideas", "organization", "conventions")


class Terse(EssayPrompter):
    def messages(self, target, rubric):
        return [{"role": "user", "content": f"Write at {target.scores}."}]


@pytest.fixture(scope="module")
def simulator(tiny_chain):
    return Simulator.load(tiny_chain.grpo)


@pytest.fixture(scope="module")
def training_texts():
    return [example.text for example in PracticeDataModule().examples("train")]


def script(monkeypatch, *calls):
    """Make each call of the writer give these texts, or raise this exception."""
    write, calls = Writer.write, iter(calls)

    def scripted(self, *args):
        if isinstance(texts := next(calls), BaseException):
            raise texts
        pairs = zip(write(self, *args), texts, strict=True)
        return [replace(r, output=replace(r.output, text=text, finished=True)) for r, text in pairs]

    monkeypatch.setattr(Writer, "write", scripted)


def test_one_profile_from_a_moved_run(swim, tiny_chain, tmp_path, training_texts):
    shutil.copytree(tiny_chain.grpo / "model", tmp_path / "moved" / "model")
    said = swim("simulate", "moved", "--task", 2, "--profile", "ideas=4,conventions=1", "-n", 5, "--out", "class.xlsx")
    assert "Wrote 5 of 5" in said
    table = pd.read_excel(tmp_path / "class.xlsx")
    fixed = table[["simulated", "task", "target_ideas", "target_conventions", "filled_traits"]]
    assert fixed.to_numpy().tolist() == [[True, "learning", 4, 1, "organization"]] * 5
    assert table.text.nunique() == 5
    stored = b"".join(file.read_bytes() for file in (tmp_path / "moved").rglob("*") if file.is_file())
    assert not any(text[:40].encode() in stored for text in training_texts[:50])


def test_a_cohort_is_seeded_scored_and_the_same_from_python(swim, tiny_chain, tmp_path, simulator):
    swim("simulate", tiny_chain.grpo, "--cohort", "-n", 6, "--seed", 3, "--out", "class.jsonl")
    rows, verifier = read_jsonl(tmp_path / "class.jsonl"), load_scorer(tiny_chain.verifier)
    assert [row["text"] for row in rows] == [essay.text for essay in simulator.simulate(n=6, seed=3)]
    assert {row["text"] for row in rows}.isdisjoint(essay.text for essay in simulator.simulate(n=6, seed=4))
    real = [(example.task, example.scores) for example in PracticeDataModule().examples("train")]
    for row in rows:
        assert row["real_essays"] == real.count((row["task"], {t: row[f"target_{t}"] for t in TRAITS})) > 0
        assert [{t: row[f"predicted_{t}"] for t in TRAITS}] == verifier.score_texts([row["text"]], row["task"])


def test_a_profile_that_no_essay_had_is_noted(simulator, monkeypatch):
    monkeypatch.setitem(simulator.planner.book.tasks, "otters", [])
    (essay,) = simulator.simulate({"ideas": 1, "organization": 2, "conventions": 3}, task="otters")
    assert essay.notes[0].startswith("No real training essay")


def test_best_of_keeps_the_closest(simulator, monkeypatch):
    script(monkeypatch, ["1", "3", "4", "4", "1", "2"])
    monkeypatch.setattr(simulator.verifier, "score", lambda batch: [dict.fromkeys(TRAITS, int(e.text)) for e in batch])
    essays = simulator.simulate(dict.fromkeys(TRAITS, 2.0) | {"ideas": 3}, task="recess", n=2, best_of=3)
    assert [essay.text for essay in essays] == ["3", "2"]


def test_copies_and_empty_texts_are_drawn_again(simulator, monkeypatch, training_texts):
    copy = training_texts[0]
    script(monkeypatch, [copy, "First.", "", copy], ["Second.", "Third.", copy], *[[copy]] * 7)
    essays = simulator.simulate(n=4)
    assert [essay.text for essay in essays] == ["Second.", "First.", "Third.", ""]
    assert essays[3].notes == ["No essay: every draw was empty or copied a training essay."]
    (kept,) = simulator.simulate(allow_copies=True)
    assert (kept.text, kept.notes) == (copy, ["Copies a training essay."])


def test_a_new_assignment_replaces_the_task_and_its_passage(simulator, monkeypatch, tmp_path):
    prompts, render = [], simulator.writer.lm.chat.prompt
    monkeypatch.setattr(simulator.writer.lm.chat, "prompt", lambda chat, _: prompts.append(str(chat)) or render(chat))
    simulator.simulate("ideas=1", task="otters", task_text="Describe {your} pet.", out=tmp_path / "new.jsonl")
    assert "Describe {your} pet." in prompts[0] and "kelp" not in prompts[0]
    (row,) = read_jsonl(tmp_path / "new.jsonl")
    assert (row["task"], row["task_text"]) == ("new", "Describe {your} pet.")
    simulator.simulate("ideas=1", task="otters")
    assert "kelp" in prompts[-1]


def test_an_interruption_leaves_a_whole_workbook(swim, tiny_chain, tmp_path, monkeypatch):
    script(monkeypatch, ["=1+1", "@CAPS1 said so."], ["c", "d"], KeyboardInterrupt())
    args = ["simulate", tiny_chain.sft, "--cohort", "-n", 6, "--batch-size", 2, "--out", "class.xlsx"]
    with pytest.raises(KeyboardInterrupt):
        swim(*args)
    with pytest.raises(UserError, match="already exists"):
        swim(*args)
    assert pd.read_excel(tmp_path / "class.xlsx").text.tolist() == ["=1+1", "@CAPS1 said so.", "c", "d"]


def test_saving_as_it_goes_writes_each_essay_only_a_few_times(tiny_chain, tmp_path, monkeypatch):
    script(monkeypatch, *[["One more."]] * 90)
    sizes = []
    monkeypatch.setattr("swim.domains.essays.simulator.write_essays", lambda _, essays, __: sizes.append(len(essays)))
    Simulator.load(tiny_chain.sft).simulate(n=90, batch_size=1, out=tmp_path / "class.csv")
    assert sizes[:3] == [1, 2, 3] and sizes[-1] == 90
    assert sum(sizes) < 6 * 90


def test_a_table_of_profiles_is_never_replaced(swim, tiny_chain, tmp_path):
    (tmp_path / "pupils.csv").write_text("id,task,ideas,age\n007,recess,1,9\n008,otters,4,9\n")
    args = ["simulate", tiny_chain.sft, "--profiles", "pupils.csv", "--overwrite", "--out"]
    with pytest.raises(UserError, match="never replaced"):
        swim(*args, "pupils.csv")
    assert "not used: 'age'" in swim(*args, "class.jsonl")
    rows = [(row["profile"], row["task"], row["target_ideas"]) for row in read_jsonl(tmp_path / "class.jsonl")]
    assert rows == [("007", "recess", 1), ("008", "otters", 4)]


def test_a_custom_prompter_must_be_named(swim, tiny_chain, tmp_path):
    model = shutil.copytree(tiny_chain.sft / "model", tmp_path / "model")
    shutil.rmtree(model / "verifier")
    manifest = read_json(model / "swim.json")
    manifest["settings"]["prompt"]["kind"] = "custom"
    write_json(model / "swim.json", manifest)
    with pytest.raises(UserError, match="--prompter-class"):
        Simulator.load(model)
    with pytest.raises(UserError, match="not trained with the prompter Terse"):
        Simulator.load(tiny_chain.sft, prompter_class=Terse)
    args = ["simulate", model, "--cohort", "--prompter-class", f"{__name__}:Terse", "--out", "class.jsonl"]
    with pytest.raises(UserError, match="needs a verifier"):
        swim(*args, "--best-of", 2)
    swim(*args)
    (row,) = read_jsonl(tmp_path / "class.jsonl")
    assert row["text"] and row["predicted_ideas"] is None


def test_a_verifier_run_cannot_write(swim, tiny_chain):
    with pytest.raises(UserError, match="holds a verifier"):
        swim("simulate", tiny_chain.verifier, "--cohort", "--out", "class.csv")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["simulate", "--task", "1", "--profile", "ideas=9"], "'9' is not on the scale"),
        (["score", "essays.csv"], "several tasks"),
    ],
)
def test_mistakes_do_not_wait_for_torch(tiny_chain, tmp_path, args, message):
    (tmp_path / "essays.csv").write_text("text\nRecess should be longer.\n")
    command = [sys.executable, "-X", "importtime", "-m", "swim.cli", args[0], tiny_chain.sft, *args[1:], "--out=o.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and message in result.stderr
    assert " torch\n" not in result.stderr and "Traceback" not in result.stderr
