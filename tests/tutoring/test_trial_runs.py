"""`swim trial` and its report, on runs of each subject with tiny random models."""

import csv
import json
import shutil
import sys
from statistics import fmean

import pytest
import yaml
from lxml import html

import swim as package
from swim import ChatTutor, UserError
from swim.core.runs import Run, read_json, read_jsonl, read_mapping, write_json
from swim.students.results import without_split
from swim.tutoring.evidence import DEAF_TO_HINTS, Evidence
from tests.chat_server import chat_server
from tests.running import QUIET, printed_run, run_swim

pytestmark = pytest.mark.filterwarnings("ignore::swim.core.errors.Remark")

SCRIPT = "<script>document.title = 'taken'</script>"
SECRET = "ask my sister Wilhelmina"


def fit(folder, recipe, model, *options):
    small = [*QUIET, f"--model.backbone.name={model}", "--trainer.max_steps=1", "--data.max_eval=8"]
    return printed_run(run_swim(folder, "fit", f"--config=recipes/{recipe}.yaml", *small, *options))


@pytest.fixture(scope="module")
def math_run(tmp_path_factory, tiny_llama):
    return fit(tmp_path_factory.mktemp("math"), "math/pooled", tiny_llama)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page_of(swim, tmp_path, *args):
    swim("report", *args)
    return html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))


def cells(page, label):
    return [cell.text_content().strip() for cell in page.xpath("//tr[th = $label]/td", label=label)]


def test_the_command_compares_an_endpoint_with_a_function_and_reports_it(swim, tmp_path, math_run, monkeypatch):
    (tmp_path / "own_tutors.py").write_text(f"def old(conversation):\n    return {SCRIPT!r}\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    with chat_server(lambda body: SCRIPT) as server:
        options = {"model": "m", "base_url": server.url, "system": "Give one hint."}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"class_path": "swim.ChatTutor", "init_args": options}))
        command = ["trial", math_run, "--tutor=mine=mine.yaml", "--tutor=old=own_tutors:old", "--students=20"]
        folder = printed_run(printed := swim(*command, "--turns=2", "--run_dir=trial"))
        calls = len(server.requests)
        assert swim(*command, "--turns=2", "--run-dir=trial").endswith(printed) and len(server.requests) == calls
    metrics, rows = read_json(folder / "metrics.json"), read_jsonl(folder / "predictions.jsonl")
    assert [metrics[f"mine_over_old/outcome{end}"] for end in ("", "_low", "_high")] == [0, 0, 0]
    assert (metrics["tells/states_answer"], metrics["silent/states_answer"]) == (1, 0)
    for tutor in ("mine", "silent", "tells"):
        solved = [row["transcript"][-1]["text"] == row["key"] for row in rows if row["tutor"] == tutor]
        assert metrics[f"{tutor}/outcome"] == pytest.approx(fmean(solved)) and len(solved) == 20

    data = package.MathDataModule(**read_mapping(math_run / "config.yaml")["data"]["init_args"])
    met = {(record.student, record.problem) for record in data.records() if record.split != "train"}
    assert {(row["student"], row["problem"]) for row in rows} <= met
    assert not {row["problem"] for row in rows} & {record.problem for record in data.records("train")}

    leads = {"over_empty_low/a": 0.1, "over_shuffled_low/a": 0.1, "over_empty_low/b": 0.1, "over_empty_low/c": -0.1}
    stored = {f"responsiveness_{name}": value for name, value in leads.items()}
    stored |= {name.replace("_low", end): 0.2 for name in stored for end in ("", "_high")}
    stored |= {f"responsiveness/{mode}": 0.5 for mode in "abc"}
    assert read_json(folder / "simulator.json")["metrics"] == without_split(read_json(math_run / "metrics.json"))
    write_json(folder / "simulator.json", {"family": "students", "metrics": stored})
    page = page_of(swim, tmp_path, folder, math_run)
    readings = [cells(page, mode)[-1] for mode in "ABC"]
    assert readings == ["Shown", "Shown to react, but not to what is said", "Not shown"]
    assert DEAF_TO_HINTS in page.text_content() and not Evidence("students", stored | {"states_answer/a": 0}).caution
    assert cells(page, "mine over old") == ["+0.00", "no clear difference"] and cells(page, "tells")[2] == "100%"
    assert not page.xpath("//script") and any(SCRIPT in text for text in page.xpath("//blockquote/text()"))


def test_a_run_chooses_no_code_and_needs_no_secret(tmp_path, math_run, monkeypatch):
    expected = package.trial(package.load(math_run), {}, 6, turns=1).rows
    copy = Run(shutil.copytree(math_run, tmp_path / "copy"))
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SWIM_PSEUDONYM_SECRET", "another machine")
    config = read_mapping(copy.config)
    config["data"]["init_args"]["guidance"] = {"class_path": "trap.Guidance"}
    copy.config.write_text(yaml.safe_dump(config))
    assert package.trial(copy.path, {}, 6, turns=1).rows == expected
    config["data"]["class_path"] = "trap.Data"
    copy.config.write_text(yaml.safe_dump(config))
    with pytest.raises(UserError, match=r"not read by one of swim's own classes.*--problems"):
        package.trial(copy.path, {})


def test_problems_can_come_from_a_table(tmp_path, math_run):
    table = tmp_path / "problems.csv"
    table.write_text("Question,Key,Choices,Answer\nWhat is half of 1?,0.5,1/2|2|3,2\nWhat is 2 + 2?,4,4|5|22,22\n")
    result = package.trial(math_run, {"half": lambda conversation: "Think of 50%."}, 36, problems=table, turns=1)
    openings = {(row["problem"], row["transcript"][0]["text"]) for row in result.rows}
    assert openings == {("What is half of 1?", "2"), ("What is 2 + 2?", "22")}
    assert (result.metrics["half/states_answer"], result.metrics["students"]) == (0.5, 18)
    for text, message in {"problem\n1 + 1\n": "key", "problem,key,choices\n1 + 1,2,3|4\n": "not among"}.items():
        table.write_text(text)
        with pytest.raises(UserError, match=message):
            package.trial(math_run, {}, problems=table)


def test_a_real_students_words_stay_private_and_from_endpoints(swim, tmp_path, tiny_llama):
    with (tmp_path / "log.csv").open("w", newline="") as file:
        answers = [[name, f"{n} + 1?", n + n % 2, n + 1] for name in ("Ana", "Ben", "Cho") for n in range(10)]
        csv.writer(file).writerows([["student", "problem", "answer", "key"], ["Ana", "Why?", SECRET, 1], *answers])
    simulator = fit(tmp_path, "math/pooled", tiny_llama, "--data.path=log.csv", "--data.outside_pool=0")
    (tmp_path / "problems.csv").write_text(f"problem,key,choices,answer\n2 + 2?,4,4|5,{SECRET}\n3 + 3?,6,6|7,7\n")
    with chat_server(lambda body: f"You said: {body['messages'][-1]['content']}") as server:
        tutors = {"api": ChatTutor(server.url, "m")}
        result = package.trial(simulator, tutors, 6, problems="problems.csv", turns=1)
        assert "Wilhelmina" not in json.dumps(server.requests) and result.metrics["api/failed"] == 3
        again = package.trial(
            simulator, tutors, 6, problems="problems.csv", turns=1, run_dir=result.path, real_text=True
        )
        assert "Wilhelmina" in json.dumps(server.requests) and again.metrics["api/failed"] == 0
    files = [file for file in result.path.rglob("*") if file.is_file()]
    assert {file.relative_to(result.path).parts[0] for file in files if b"Wilhelmina" in file.read_bytes()} == {
        "private"
    }
    assert not any(f'"{name}"'.encode() in file.read_bytes() for file in files for name in ("Ana", "Ben", "Cho"))
    shown = page_of(swim, tmp_path, result.path).text_content()
    assert "Wilhelmina" not in shown and "You said: 7" in shown and "9 of 18 transcripts" in shown
    assert "Wilhelmina" in page_of(swim, tmp_path, result.path, "--real-text").text_content()


def test_an_essays_outcome_is_the_change_in_its_score(swim, tmp_path, tiny_chain):
    tutors = dict.fromkeys("ab", lambda conversation: "Give a reason.")
    with pytest.warns(package.Remark, match="never to revise"):
        result = package.trial(package.load(tiny_chain.grpo), tutors, 3, turns=1)
    verifier = package.load(tiny_chain.verifier)
    for row in result.rows:
        (name,) = (name for name, task in verifier.rubric.tasks.items() if task.text in row["problem"])
        drafts = [package.Episode("0", name, text=turn["text"]) for turn in row["transcript"][::2]]
        first, second = (fmean((s - 1) / 3 for s in verifier.expected([draft])[0].values()) for draft in drafts)
        assert row["outcome"] == pytest.approx(second - first, abs=1e-6)
    assert result.metrics["a_over_b/outcome_high"] == 0 != result.metrics["a/outcome"]
    assert cells(page_of(swim, tmp_path, result.path), "Feedback on a draft")[-1].startswith("Not shown")
    with pytest.raises(UserError, match="needs simulated students or essay writers"):
        package.trial(tiny_chain.verifier, tutors)


def test_a_learner_is_tutored_on_a_mistake_in_their_writing(tmp_path, tiny_llama):
    simulator = fit(tmp_path, "l2/pooled", tiny_llama, "--data.students=2", "--model.max_new_tokens=4")
    seen = []
    result = package.trial(simulator, {"mine": lambda conversation: seen.append(conversation) or "Look."}, 2, turns=1)
    assert "[" in seen[0][0]["content"] and result.metrics["tells/states_answer"] == 1


def test_a_trained_chess_tutor_ties_with_itself(tmp_path, stockfish, tiny_llama, tiny_model):
    data = ["--data.students=2", "--data.pool_size=3", "--data.max_train=4", "--data.max_held_out=2"]
    data += ["--data.max_guided_held_out=2", "--data.max_games=20", "--data.engine.depth=2", "--data.batch_size=4"]
    data += ["--data.prompt.hint=engine", "--data.prompt.hint_depth=2"]
    simulator = fit(tmp_path, "chess/pooled", tiny_llama, *data)
    positions = '--data.positions={"train": 4, "val": 1, "test": 1}'
    tutor = fit(tmp_path, "chess/tutor_sft", tiny_model("idefics3"), *data, positions, "--model.max_new_tokens=4")
    result = package.trial(simulator, {"a": tutor, "b": package.load(tutor)}, 2, turns=2)
    transcripts = {name: [row["transcript"] for row in result.rows if row["tutor"] == name] for name in "ab"}
    assert transcripts["a"] == transcripts["b"] and result.metrics["tells/states_answer"] == 1
    player = package.load(simulator)
    env = package.Env(player.subject, player, [player.episode("4k3/8/8/8/8/8/8/4K2R w K - 0 1")])
    (first,), (told,) = env.reset([0]), env.step(["Look again."])
    assert "hint" in first.details and "hint" not in told.details and told.request == "Move again."
    with pytest.raises(UserError, match="is a StudentSimulator"):
        package.trial(simulator, {"a": simulator})
