"""Tiny runs of each subject, and a server for one on a free loopback port."""

import csv
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import openai

from swim.cli.classroom import open_classroom
from swim.tutoring.server.access import listen, url_of
from swim.tutoring.server.app import make_server
from swim.tutoring.server.batcher import Batcher
from tests.running import QUIET, printed_run, run_swim

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["Quillfeather", "Thistlewood", "Vasquezzi"]
WRITER = "recess:ideas=4,conventions=1"


@cache
def trained(subject, model):
    """The table's students each have an adapter. The other subjects' runs are pooled ones."""
    (folder := model.with_name(f"served-{subject}")).mkdir()
    brief = [*QUIET, "--trainer.max_steps=2", "--model.max_new_tokens=16", "--data.max_eval=2", "--model.lr=0.03"]
    if subject == "table":
        with (folder / "log.csv").open("w", newline="") as file:
            rows = [(name, day, f"What is {day} + 1?", name[:2], day + 1) for name in NAMES for day in range(8)]
            csv.writer(file).writerows([("student", "time", "problem", "answer", "key"), *rows])
        brief += ["--data.path=log.csv", "--data.outside_pool=0"]
    elif subject != "spelling":
        brief += ["--data.students=2", "--data.pool_size=2", "--data.outside_pool=0", "--data.max_train=4"]
    if subject == "chess":
        brief += ["--data.max_games=20", "--data.max_held_out=2", "--data.engine.depth=1", "--data.prompt.hint_depth=1"]
    recipe = EXAMPLES / "spelling_pooled.yaml" if subject == "spelling" else f"recipes/{subject}/pooled.yaml"
    run = printed_run(run_swim(folder, "fit", f"--config={recipe}", *brief, f"--model.backbone.name={model}"))
    if subject == "table":
        second = ["--config=recipes/table/students.yaml", *brief, f"--stages.pooled={run}"]
        run = printed_run(run_swim(folder, "fit", *second))
    return run


@contextmanager
def serving(run, key="", prompter_class=None, **batching):
    classroom = open_classroom(run, "cpu", prompter_class, None)
    batcher = Batcher(classroom, **batching)
    server = make_server(batcher, key)
    with listen("127.0.0.1", 0, key) as listener:
        url = url_of(listener)
        (thread := Thread(target=server.run, args=[[listener]])).start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            with client_of(f"{url}/v1", key or "unused") as client:
                yield SimpleNamespace(url=url, client=client, simulator=classroom.simulator, batcher=batcher, run=run)
        finally:
            server.should_exit = True
            thread.join()


def client_of(base_url, key="unused"):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=base_url, api_key=key, max_retries=0, timeout=60, http_client=direct)


def chat(*texts):
    return [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]


def reply(client, model, *texts, **options):
    return client.chat.completions.create(model=model, messages=chat(*texts), **options).choices[0].message.content
