"""Plant names and sentences in the data, and search every byte of the runs, their shared copies and the reports."""

import csv
import gzip
import json
import re
import shutil
import tarfile
import zipfile
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.numpy import load_file

import swim as package
from swim import UserError
from swim.core.episode import Example
from swim.core.hashing import digest
from swim.core.rubric import Scale, Task
from swim.core.runs import Manifest, Run, read_json, read_jsonl
from swim.core.spelling import fold, person_key
from swim.domains.essays.spreadsheet.data import PRACTICE_TABLE
from swim.domains.essays.word_guide import GUIDE_FILE, WordGuide, save_guides
from swim.modules import generator
from swim.students.pseudonyms import SECRET_VARIABLE, pseudonym
from swim.students.stored import StoredRoster
from tests.running import QUIET, printed_run, run_swim

NAMES = ["Quillfeather", "Okonkwo-Brandt", "Vasquezzi", "Thistlewood"]
HOME = "Marjoribanks"
SENTENCE = "My aunt Zebedina keeps seven purple goats behind the old bakery"
PLANTED = ["Zebedina", "purple goats"]
ON_ROSTER = f"--data.students=[{', '.join(NAMES[:3])}]"


def contents(folder):
    """The name and the bytes of every file, and of whatever is packed in one."""
    for file in sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()):
        name, data = str(file.relative_to(folder)), file.read_bytes()
        yield name, name.encode() + data
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                yield from ((name, archive.read(member)) for member in archive.namelist())
        elif file.suffix == ".gz":
            yield name, gzip.decompress(data)


def holding(folder, words):
    wanted = [word.lower().encode(encoding) for word in words for encoding in ("utf-8", "utf-16-le")]
    return {name for name, data in contents(folder) if any(word in data.lower() for word in wanted)}


def guessable(name):
    """What a class list gives: the format-1 pseudonym, and the unkeyed digest."""
    return [digest("", fold(name))[:10], digest("tests", fold(name))[:10], digest(person_key(name))[:10]]


def write_rows(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return f"--data.path={path}"


def subject_arguments(subject, folder):
    days = [(name, day) for name in NAMES for day in range(8)]
    if subject == "l2":
        essays = [(name, day, f"{SENTENCE} and go there {day + 9 * len(name)} times.") for name, day in days]
        rows = [(*row, row[2].replace(" go ", " goes ")) for row in essays]
        path = write_rows(folder / "essays.csv", "learner time essay corrected", rows)
        return [path, "--data.short_profile=false", "--data.outside_pool=1"]
    rows = [(name, day, f"What is {day} + 0?", SENTENCE if (day + len(name)) % 3 else day, day) for name, day in days]
    path = write_rows(folder / "answers.csv", "student time problem answer key", rows)
    return [
        path,
        "--data.outside_pool=1",
        *(["--data.history=full", "--data.held_out_problems=0"] * (subject == "math")),
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_llama):
    runs = {}

    def both_stages(subject):
        if subject not in runs:
            (folder := tmp_path_factory.mktemp(subject) / HOME).mkdir()
            options = [*QUIET, *subject_arguments(subject, folder), ON_ROSTER]
            options += ["--trainer.max_steps=2", "--model.max_new_tokens=4", "--data.max_eval=6"]
            first = [f"--config=recipes/{subject}/pooled.yaml", *options, f"--model.backbone.name={tiny_llama}"]
            pooled = printed_run(run_swim(folder, "fit", *first, *["--wandb.mode=offline"] * (subject == "l2")))
            second = [f"--config=recipes/{subject}/students.yaml", *options]
            run = printed_run(run_swim(folder, "fit", *second, f"--stages.pooled={pooled}"))
            runs[subject] = SimpleNamespace(folder=folder, pooled=pooled, run=run, first=first, second=second)
        return runs[subject]

    return both_stages


@pytest.mark.parametrize("subject", ["l2", "math", "table"])
def test_names_are_nowhere_and_sentences_only_in_private(subject, trained, swim, tmp_path, tiny_llama):
    runs = trained(subject)
    evaluation = printed_run(swim("predict", "--config", runs.run / "config.yaml"))
    assert evaluation.is_relative_to(runs.run)
    names = [*NAMES, *(guess for name in NAMES for guess in guessable(name))]
    assert holding(runs.folder / "runs", names) == set()
    quoting = holding(runs.folder / "runs", PLANTED)
    assert quoting and all("private" in Path(name).parts for name in quoting)

    swim("share", runs.run, "--out", "copy")
    swim("share", runs.pooled, "--out", "pooled")
    swim("report", runs.run, runs.pooled, "--out", "own.html")
    swim("report", "copy", "--out", "copy.html")
    assert holding(tmp_path, [*names, *PLANTED, HOME]) == set()
    assert (tmp_path / "copy" / evaluation.relative_to(runs.run) / "predictions.jsonl").exists()
    _, figures = read_json(tmp_path / "copy.json").values()
    assert figures["copy"] == read_json(runs.run / "metrics.json")

    (tmp_path / tiny_llama.name).symlink_to(tiny_llama)
    ask = ["--student", NAMES[0], "--problem", "What is 2 + 0?"]
    own, shared = swim("simulate", runs.run, *ask), swim("simulate", "copy", *ask)
    assert f"{pseudonym(NAMES[0])}: " in shared and "no private/" not in own
    assert shared == own if subject == "table" else "no private/" in shared


def test_nothing_in_a_run_is_a_key_to_its_pseudonyms(trained, monkeypatch):
    run = trained("table").run
    students = set(StoredRoster.read(run).students)
    assert students == set(map(pseudonym, NAMES[:3]))
    texts = (data.decode(errors="ignore") for name, data in contents(run) if not name.endswith("safetensors"))
    for key in {word for text in texts for word in re.findall(r"[0-9a-f]{4,}", text)} | students:
        monkeypatch.setenv(SECRET_VARIABLE, key)
        guesses = [pseudonym(name)[-10:] for name in NAMES] + [
            sha256((key + n).encode()).hexdigest()[:10] for n in NAMES
        ]
        assert not any(guess in student for guess in guesses for student in students)


def test_another_machine_gets_the_same_figures_and_no_wrong_student(trained, swim, tmp_path, monkeypatch):
    runs, known = trained("l2"), pseudonym(NAMES[0])
    monkeypatch.setenv(SECRET_VARIABLE, "another machine's")
    pooled = printed_run(swim("fit", *runs.first))
    run = printed_run(swim("fit", *runs.second, f"--stages.pooled={pooled}"))
    assert read_json(run / "metrics.json") == read_json(runs.run / "metrics.json")
    ours, theirs = ([row | {"student": ""} for row in Run(path).read_predictions()] for path in (run, runs.run))
    assert ours == theirs

    ask = ["simulate", runs.run, "--problem", "Goats", "--student"]
    assert swim(*ask, known).startswith(known)
    for refused in (
        [*ask, NAMES[0]],
        ["test", "--config", runs.run / "config.yaml"],
        ["fit", *runs.second, f"--stages.pooled={runs.pooled}", "--run_dir=mixed"],
    ):
        with pytest.raises(UserError, match="another secret"):
            swim(*refused)


def test_nodes_with_different_secrets_are_refused():
    data = package.MathDataModule()
    data.trainer = SimpleNamespace(lightning_module=SimpleNamespace(gather=lambda own: [*own, "another node's"]))
    with pytest.raises(UserError, match="different secrets"):
        data.setup("fit")


def test_essays_that_quote_a_student_and_ids_that_name_one_are_private(swim, tmp_path, tiny_chain, monkeypatch):
    (folder := tmp_path / HOME).mkdir()
    shutil.copy(PRACTICE_TABLE.with_name("rubric.yaml"), folder)
    with PRACTICE_TABLE.open(newline="") as file:
        header, *rows = csv.reader(file)
    rows = [[f"{NAMES[i % 4]}_{i}.docx", *row[1:]] for i, row in enumerate(rows)]
    rows[0][2] += f" {SENTENCE}."
    path = write_rows(folder / "essays.csv", " ".join(header), rows)
    answer = generator.answer

    def from_memory(*args, **options):
        """Half of the essays are what a model that had learnt the sentence by heart would write."""
        outputs = answer(*args, **options)
        return [type(o)(o.target, f"Well. {SENTENCE}!") if i % 2 else o for i, o in enumerate(outputs)]

    monkeypatch.setattr(generator, "answer", from_memory)
    verifier = printed_run(
        swim("fit", "--config=recipes/asap-small/linear.yaml", "--data=swim.TableDataModule", path, *QUIET)
    )
    run = printed_run(swim("fit", *tiny_chain.sft_args, path, f"--stages.verifier={verifier}"))
    assert holding(run, PLANTED) == {"private/predictions.jsonl"}
    assert holding(run, NAMES) == holding(verifier, NAMES) == set()
    assert [row["text"] is None for row in read_jsonl(Run(run).predictions)] == [False, True] * 3

    swim("share", run, "--out", "out/copy")
    swim("report", run, "--out", "out/own.html")
    assert "3 of 6 essays" in swim("report", "out/copy", "--out", "out/copy.html")
    shutil.rmtree(folder)
    swim("report", run, "--out", "out/without_data.html")
    assert holding(tmp_path / "out", [*PLANTED, HOME]) == set()
    assert holding(tmp_path / "out", NAMES) == set()
    backbone = Path(read_json(run / "model" / "swim.json")["settings"]["backbone"]["name"])
    (tmp_path / backbone.name).symlink_to(backbone)
    assert "Wrote 2 of 2" in swim("simulate", "out/copy", "--cohort", "-n", 2, "--out", "essays.csv")


def test_a_word_that_few_essays_use_is_only_in_the_private_guide(tmp_path):
    essays = [Example(str(i), "t", "train", "1 2 77" if i == 0 else "1 2", {"ideas": i % 3}) for i in range(9)]
    guide = WordGuide.fit(essays, Task("3", {"ideas": Scale(0, 2)}), lambda text: list(map(int, text.split())))
    save_guides({"t": guide}, tmp_path / "model")
    assert list(load_file(tmp_path / "model" / GUIDE_FILE)["tokens/t"]) == [1, 2, 3]
    assert list(load_file(tmp_path / "private" / "model" / GUIDE_FILE)["tokens/t"]) == [1, 2, 3, 77]


def test_a_format_1_run_takes_names_and_serves_as_a_stage_but_is_not_shared(swim, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.delenv(SECRET_VARIABLE)
    monkeypatch.setattr("swim.students.pseudonyms.user_config_path", lambda name: tmp_path / "config")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    old = StoredRoster.read(tmp_path / "students")
    names = [name for name in package.MathDataModule().names if f"s{digest('', fold(name))[:10]}" in old.students]
    assert set(map(old.find, names)) == set(old.students) and len(names) == 2
    with pytest.raises(UserError, match="format 1"):
        swim("share", "students", "--out", "copy")

    fit = ["fit", "--config=recipes/math/students.yaml", *QUIET, "--stages.pooled=students", "--data.max_eval=3"]
    run = printed_run(swim(*fit, f"--data.students={json.dumps(names)}", "--data.pool_size=3", "--trainer.max_steps=1"))
    assert set(StoredRoster.read(run).students) == set(map(pseudonym, names))
    manifest = Manifest.read(old.model_dir)
    assert holding(run, [*old.students, *manifest.settings["pool"], *manifest.training_hashes]) == set()
    with pytest.raises(UserError, match="test examples"):
        swim(*fit, "--data.students=30", "--data.pool_size=30")


class Shouting(package.StudentPrompter):
    def question(self, record):
        return record.problem.upper()


def test_a_prompter_of_your_own_is_not_taken_for_its_parent(trained, swim):
    runs = trained("table")
    run = printed_run(swim("fit", *runs.first, f"--data.prompt={__name__}.Shouting"))
    with pytest.raises(UserError, match="subject of your own"):
        package.StudentSimulator.load(run)
    with pytest.raises(UserError, match="not trained with the prompter Shouting"):
        package.StudentSimulator.load(runs.pooled, prompter_class=Shouting)
    simulator = package.StudentSimulator.load(run, "cpu", Shouting)
    assert simulator.answer("Colour?", NAMES[0], "red|blue") in ("red", "blue")


@pytest.mark.parametrize("content", [None, b"", b"[1]"], ids=["cut", "empty", "other"])
def test_a_damaged_file_is_named_in_a_message(trained, swim, tmp_path, content):
    run = shutil.copytree(trained("math").run, tmp_path / "run")
    student = f"model/students/{pseudonym(NAMES[0])}/student.json"
    for name in ("metrics.json", "identity.json", "private/predictions.jsonl", "model/swim.json", f"private/{student}"):
        whole = (run / name).read_bytes()
        (run / name).write_bytes(whole[:50] if content is None else content)
        with pytest.raises(UserError, match=Path(name).name):
            swim(*(["simulate", run, "--problem=1"] if "model" in name else ["report", run]))
        (run / name).write_bytes(whole)
