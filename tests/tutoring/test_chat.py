"""`swim chat`, from a pipe and at a terminal."""

import io
import os
import sys
from dataclasses import replace

import pytest

from swim import StudentSimulator, Turn, UserError, load
from swim.students.pseudonyms import pseudonym
from tests.tutoring.serving import NAMES, trained


@pytest.fixture(scope="module")
def pupils(tiny_llama):
    return trained("table", tiny_llama)


@pytest.fixture
def piped(swim, monkeypatch):
    def chat(data, *args):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return swim("chat", *args)

    return chat


@pytest.fixture
def echoing(monkeypatch):
    def draw(simulator, episodes, seeds, temperature):
        return [Turn("student", f"\x1b[2J{e.problem} {len(e.turns)} {e.choices}") for e in episodes]

    monkeypatch.setattr(StudentSimulator, "draw", draw)


def played(simulator, episode, seed, *messages):
    """What the student says first and to each message, with the characters that a terminal shows."""
    episode = replace(episode, seed=seed)
    episode = episode.then(*simulator.act([episode]))
    for message in messages:
        episode = episode.then(Turn("tutor", message))
        episode = episode.then(*simulator.act([episode]))
    return shown("".join(f"Student: {turn.text}\n" for turn in episode.turns[::2]))


def shown(text):
    return "".join(filter(str.isprintable, text))


def test_piped_lines_are_a_problem_and_then_the_tutors_turns(piped, pupils, capsys):
    simulator = load(pupils)
    first, second = (simulator.episode(problem, NAMES[1]) for problem in ("What is 2 + 1?", "Why?"))
    expected = played(simulator, first, 3, "Count.", "Once more, café.") + played(simulator, second, 4)
    lines = "What is 2 + 1?\r\n\r\nCount.\r\nOnce more, café.\r\n/new\r\nWhy?\r\n/quit\r\nUnread"
    assert shown(piped(lines.encode("utf-8-sig"), pupils, "--student", NAMES[1].lower(), "--seed=3")) == expected
    notes = capsys.readouterr().err
    assert pseudonym(NAMES[1]) in notes and NAMES[1] not in notes


def test_an_essay_writer_begins_at_once(piped, tiny_chain, capsys):
    writer, profile = load(tiny_chain.grpo), "ideas=4,conventions=1"
    expected = played(writer, writer.episode(profile, "recess"), 0, "Give a reason.")
    assert shown(piped(b"Give a reason.", tiny_chain.grpo, "--task=recess", "--profile", profile)) == expected
    assert "Task: Should the school day" in capsys.readouterr().err
    assert shown(piped(b"", tiny_chain.grpo, "--seed=2")) == played(writer, writer.episode(seed=2), 2)


def test_choices_can_change_and_a_reply_cannot_steer_the_terminal(piped, pupils, echoing):
    printed = piped(b"No.\n/choices\n/new Two?\n", pupils, "--problem=One?", "--choices=a|b", "--student=pooled")
    assert printed.splitlines() == [
        f"Student: [2J{end}" for end in ("One? 0 ('a', 'b')", "One? 2 ('a', 'b')", "Two? 0 ()")
    ]


def test_at_a_terminal_a_refused_line_loses_nothing(swim, pupils, echoing, monkeypatch, capsys):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        keys.write(b"One?\n/hlep\n" + b"word " * 700 + b"\nNo.\n\x04")
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr("swim.lm.writer.Writer.prompt", lambda _, episode: "x" * len(episode.guidance))
        printed = swim("chat", pupils)
    assert printed == "Problem: Student: [2JOne? 0 ()\nTutor: Tutor: Tutor: Student: [2JOne? 2 ()\nTutor: "
    notes = capsys.readouterr().err
    assert "no command /hlep" in notes and "Shorten it" in notes


def test_mistakes_are_explained(piped, pupils, tiny_chain):
    for data, args, cause in [
        (b"", [pupils, "--student=Zed"], "no student 'Zed'"),
        (b"", [pupils, "--profile=ideas=1"], "for essay writers"),
        (b"", [pupils, "--temperature=-1"], "0 or more"),
        (b"/hlep", [pupils], "no command /hlep"),
        ("Why?".encode("utf-16"), [pupils], "not UTF-8"),
        (b"", [tiny_chain.grpo, "--student=Zed"], "Give --profile and --task"),
        (b"", [tiny_chain.grpo, "--profile=ideas=1"], "several tasks"),
        (b"", [tiny_chain.verifier], "holds a verifier"),
    ]:
        with pytest.raises(UserError, match=cause):
            piped(data, *args)
