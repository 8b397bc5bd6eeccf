"""Who is chosen, under what name, and that neither the secret nor a held-out answer has a say in it."""

import csv
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

import swim
from swim import Record, UserError
from swim.students import pseudonyms
from swim.students.pseudonyms import SECRET_VARIABLE, pseudonym, without_names


def write_answers(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("student", "time", "problem", "answer", "key"), *rows])
    return path


def skewed_class(held_out_answer=None):
    """A fifth are weak, and they practise the most."""
    rng = Random(0)
    for number in range(100):
        count, skill = (20, 0.3) if number % 5 == 0 else (10, 0.95)
        for day in range(count):
            answer = "yes" if rng.random() < skill else "no"
            late = held_out_answer and day >= 0.7 * count
            yield f"pupil {number}", day, f"Card {day}?", held_out_answer if late else answer, "yes"


def accuracy(data, students):
    histories = (data.selection.history(student).records for student in students)
    return fmean(fmean(record.answer == record.key for record in records) for records in histories)


def test_the_roster_and_the_pool_stand_for_their_class(tmp_path):
    path = write_answers(tmp_path / "class.csv", skewed_class())
    everyone = swim.StudentTableDataModule(path=path)
    drawn = [swim.StudentTableDataModule(path=path, pool_size=30, split_seed=seed) for seed in range(20)]
    population = accuracy(everyone, everyone.roster.pool)
    assert fmean(accuracy(data, data.roster.students) for data in drawn) == pytest.approx(population, abs=0.04)
    assert fmean(accuracy(data, data.roster.pool) for data in drawn) == pytest.approx(population, abs=0.04)
    keenest = swim.StudentTableDataModule(path=path, choose="most_records")
    assert accuracy(keenest, keenest.roster.students) < population - 0.4


def test_held_out_answers_change_neither_who_is_chosen_nor_what_they_train_on(tmp_path):
    one, other = (
        swim.StudentTableDataModule(
            path=write_answers(tmp_path / f"{answer}.csv", skewed_class(answer)), pool_size=30, outside_pool=4
        )
        for answer in ("yes", "no")
    )
    assert one.roster == other.roster
    assert one.personal_examples() == other.personal_examples()


@pytest.mark.parametrize("name", ["MathDataModule", "L2DataModule"])
def test_the_records_are_the_same_under_any_secret(name, monkeypatch):
    def read(secret):
        monkeypatch.setenv(SECRET_VARIABLE, secret)
        data = getattr(swim, name)(students=3, pool_size=4, outside_pool=1, max_eval=5)
        names = {student: name for name, student in data.names.items()}
        records = [replace(record, student=names[record.student]) for record in data.records() + data.evaluated("test")]
        return set(names), (records, [names[student] for student in data.roster.students], data.fingerprint)

    (here, ours), (there, theirs) = read("one"), read("another")
    assert here.isdisjoint(there)
    assert ours == theirs


def test_the_order_of_students_tells_nothing_of_their_names(quiz, tmp_path):
    swapped = tmp_path / "swapped.csv"
    swapped.write_text(quiz.read_text().replace("Chloe", "Zoe").replace("Devika", "Chloe").replace("Zoe", "Devika"))
    one, other = (swim.StudentTableDataModule(path=path, outside_pool=2).records() for path in (quiz, swapped))
    assert [replace(record, student="") for record in one] == [replace(record, student="") for record in other]


def test_one_name_in_two_spellings_is_one_student(tmp_path):
    rows = [(("Smith, Jr.", "smith jr")[day % 2], day, f"Card {day}?", "yes", "yes") for day in range(10)]
    data = swim.StudentTableDataModule(path=write_answers(tmp_path / "class.csv", rows), students="SMITH JR.")
    assert data.roster.students == [pseudonym("Smith, Jr.")]
    assert len(data.records()) == 10


def test_the_secret_is_made_once_and_only_its_owner_reads_it(tmp_path, monkeypatch):
    monkeypatch.delenv(SECRET_VARIABLE)
    monkeypatch.setattr(pseudonyms, "user_config_path", lambda name: tmp_path / name)
    with ThreadPoolExecutor(8) as threads:
        (made,) = set(threads.map(pseudonym, ["Ana"] * 8))
    (file,) = (tmp_path / "swim").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    monkeypatch.setenv(SECRET_VARIABLE, file.read_text())
    assert pseudonym("Ana") == made


def test_settings_lose_every_name_and_only_once():
    player = {"class_path": "swim.SimulatedPlayer", "init_args": {"run": "nowhere", "student": "Ana"}}
    options = {"students": ["Ana", 17, "s1234567890"], "keyed_pseudonyms": True, "columns": {"student": "Pupil"}}
    settings = {"data": {"init_args": options}, "model": {"init_args": {"rewards": [{"student": player}]}}}
    hidden = without_names(settings)
    assert hidden["data"]["init_args"] == options | {"students": list(map(pseudonym, ["Ana", "17", "s1234567890"]))}
    assert hidden["model"]["init_args"]["rewards"][0]["student"]["init_args"]["student"] == pseudonym("Ana")
    assert without_names(hidden) == hidden


def test_a_string_of_choices_is_not_split_into_letters(tmp_path):
    fields = {"student": "", "time": 0, "problem": "Colour?", "answer": "red"}
    assert Record(**fields, choices="red | blue").choices == ("red", "blue")
    with pytest.raises(UserError, match="only one"):
        Record(**fields, choices="red, blue")
    turns = [{"role": "user", "content": "Colour?"}, {"role": "assistant", "content": "red"}]
    (tmp_path / "players").mkdir()
    (tmp_path / "players" / "ana.jsonl").write_text(json.dumps({"messages": turns, "candidates": "red|blue"}))
    assert swim.MessagesDataModule(path=tmp_path).records()[0].choices == ("red", "blue")
