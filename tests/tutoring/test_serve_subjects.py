"""Every kind of simulator run can be served."""

import os
import re
import signal
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import openai
import pytest
from huggingface_hub import constants

import swim
from tests.tutoring.serving import EXAMPLES, WRITER, client_of, reply, serving, trained

ROOT = Path(__file__).parents[2]
START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"


def assert_answers_and_revises(server, problem, answer, guidance):
    simulator = server.simulator
    student = simulator.students[0]
    assert reply(server.client, student, problem, temperature=0) == simulator.answer(problem, student)
    revised = reply(server.client, student, problem, answer, guidance, temperature=0)
    assert revised == simulator.revise(problem, answer, guidance, student)
    return reply(server.client, student, problem, answer, guidance, revised, guidance)


def test_chess(tiny_llama, stockfish):
    chess = pytest.importorskip("chess")
    with serving(trained("chess", tiny_llama)) as server:
        move = assert_answers_and_revises(server, START, "Na3", "Take the centre.")
        assert chess.Move.from_uci(move) in chess.Board().legal_moves
        for texts, cause in [(["Hello"], "is a FEN"), ([START, "e2e5", "No."], "not legal")]:
            with pytest.raises(openai.BadRequestError, match=cause):
                reply(server.client, "pooled", *texts)


def test_l2(tiny_llama):
    with serving(trained("l2", tiny_llama)) as server:
        assert_answers_and_revises(server, "My day", "He go home.", "Check the verb: He [go] home.")
        with pytest.raises(openai.BadRequestError, match="in brackets"):
            reply(server.client, "pooled", "My day", "He go home.", "Check the verb.")


def test_a_subject_of_the_users_own(tiny_llama, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    run = trained("spelling", tiny_llama)
    with serving(run, prompter_class=sys.modules.pop("spelling").Spelling) as server:
        assert_answers_and_revises(server, "friend", "frend", "Sound it out.")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests" / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path


def test_stored_essay_and_math_runs(stored):
    with serving(stored / "grpo") as server:
        episode = replace(server.simulator.episode("ideas=4,conventions=1", "recess"), seed=1)
        assert reply(server.client, WRITER, "Write.", seed=1) == server.simulator.act([episode])[0].text != ""
    with serving(stored / "pooled") as server:
        assert_answers_and_revises(server, "2 + 2?", "5", "Count.")


def test_the_command_serves_a_stored_run_until_it_is_interrupted(stored):
    command = [sys.executable, "-m", "swim.cli", "serve", stored / "students", "--port=0"]
    environment = os.environ | {"HF_HUB_CACHE": str(stored / "hub"), "SWIM_SERVE_KEY": "sesame"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as process:
        try:
            simulator = swim.load(stored / "students", "cpu")
            printed = "".join(process.stdout.readline() for _ in range(3))
            url, student = re.search(r"URL: (http://127\.0\.0\.1:\d+/v1)\nA model: (\w+)", printed).groups()
            with client_of(url, "sesame") as client, client_of(url) as stranger:
                assert reply(client, student, "2 + 2?", temperature=0) == simulator.answer("2 + 2?", student)
                with pytest.raises(openai.AuthenticationError):
                    stranger.models.list()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130 and "Traceback" not in process.stderr.read()
        finally:
            process.kill()
