"""The server, as the official client and plain HTTP meet it."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from threading import Event

import openai
import pytest
from transformers import AutoTokenizer

from swim import Turn, UserError
from swim.core.http import direct_request
from swim.students.pseudonyms import pseudonym
from swim.tutoring.server.access import KEY_VARIABLE, LARGEST_BODY, is_loopback
from tests.tutoring.serving import EXAMPLES, NAMES, WRITER, chat, client_of, reply, serving, trained

ASKED = {"model": "pooled", "messages": chat("What is 2 + 1?")}


@pytest.fixture(scope="module")
def pupils(tiny_llama):
    with serving(trained("table", tiny_llama)) as server:
        yield server


@pytest.fixture(scope="module")
def writers(tiny_chain):
    with serving(tiny_chain.grpo) as server:
        yield server


@pytest.fixture
def batches(pupils, monkeypatch):
    """The problems of each batch. The problem `hold` waits for `release`, and any batch with `crash` fails."""
    seen, draw, holding, release = [], pupils.simulator.draw, Event(), Event()

    def watched(episodes, seeds, temperature):
        seen.append(problems := [episode.problem for episode in episodes])
        if "hold" in problems:
            holding.set()
            assert release.wait(30)
        if "crash" in problems:
            raise RuntimeError("/a/private/path")
        return draw(episodes, seeds, temperature)

    def together(calls, queued=None):
        """The outcomes of calls that all wait in the queue before any is answered."""
        with ThreadPoolExecutor(len(calls) + 1) as pool:
            pool.submit(reply, pupils.client, "pooled", "hold")
            assert holding.wait(30)
            futures, deadline = [pool.submit(call) for call in calls], time.monotonic() + 30
            while len(pupils.batcher._waiting) < len(calls) or (queued and not queued()):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            release.set()
        return [future.exception() or future.result() for future in futures], seen[1:]

    monkeypatch.setattr(pupils.simulator, "draw", watched)
    return together


def post(server, body, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body)
    return direct_request("POST", f"{server.url}/v1/chat/completions", data=data, headers=headers, timeout=30)


def refusal(response):
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["message"]


def test_students_are_models_by_pseudonym_and_never_by_name(pupils):
    assert {model.id for model in pupils.client.models.list()} == {*map(pseudonym, NAMES), "pooled"}
    assert pupils.client.models.retrieve(pseudonym(NAMES[0])).owned_by == "swim"
    for name in (NAMES[0], "Zed", "", "../pooled"):
        with pytest.raises(openai.NotFoundError) as caught:
            reply(pupils.client, name, "What is 2 + 1?", stream=True)
        assert caught.value.code == "model_not_found"
    with pytest.raises(openai.NotFoundError):
        pupils.client.models.retrieve(NAMES[0])


def test_a_reply_is_the_simulators_turn_in_that_episode(pupils):
    simulator, texts = pupils.simulator, ["What is 2 + 1?", "4", "Count.", "5", "Again."]
    turns = [Turn(("student", "tutor")[place % 2], text) for place, text in enumerate(texts[1:])]
    replies = set()
    for student in [*simulator.students, None]:
        for length in (0, 2, 4):
            episode = replace(simulator.episode(texts[0], student), seed=5).then(*turns[:length])
            replies.add(text := reply(pupils.client, student or "pooled", *texts[: length + 1], seed=5))
            assert text == simulator.act([episode])[0].text
    assert len(replies) == 12


@pytest.mark.parametrize("options", [{}, {"n": 3}, {"max_tokens": 4}, {"stop": "e"}, {"temperature": 0.3}])
def test_streamed_and_whole_agree(writers, options):
    asked = {"model": WRITER, "messages": chat("Write."), "seed": 1, **options}
    whole = writers.client.chat.completions.create(**asked)
    with writers.client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        streamed = stream.until_done().current_completion_snapshot
    texts = [(choice.message.content, choice.finish_reason) for choice in whole.choices]
    assert [(choice.message.content, choice.finish_reason) for choice in streamed.choices] == texts
    assert len(set(texts)) == options.get("n", 1) and streamed.usage == whole.usage
    assert all(chunk.choices for chunk in writers.client.chat.completions.create(**asked, stream=True))


def test_limits_cut_the_reply_that_would_have_been_given(writers, tiny_llama):
    def ask(**options):
        return writers.client.chat.completions.create(model=WRITER, messages=chat("Write."), seed=2, **options)

    tokenizer, whole = AutoTokenizer.from_pretrained(tiny_llama), ask()
    text = whole.choices[0].message.content
    tokens = tokenizer.encode(text)
    assert whole.usage.completion_tokens == len(tokens) > 3
    for short in (ask(max_tokens=3), ask(max_completion_tokens=3)):
        assert short.choices[0].message.content == tokenizer.decode(tokens[:3]).rstrip("\ufffd")
        assert (short.choices[0].finish_reason, short.usage.completion_tokens) == ("length", 3)
    (stopped,) = ask(stop=["never written", "", text[12:], text[8:]]).choices
    assert (stopped.message.content, stopped.finish_reason) == (text[:8], "stop")
    assert ask(max_tokens=10_000).choices == whole.choices


def test_messages_are_read_in_any_form_that_clients_send(pupils):
    plain = reply(pupils.client, "pooled", "One\n\nTwo", "", "", seed=3)
    parts = [{"type": "text", "text": "One\r\n"}, {"type": "text", "text": "Two"}]
    later = [{"role": "assistant", "content": None}, {"role": "developer", "content": "x"}, *chat("")]
    defaults = {"top_p": 1.0, "presence_penalty": 0, "n": None, "stop": None, "user": "me", "extra_body": {"new": 1}}
    for opening in (chat(parts), [{"role": "system", "content": "Be a pirate."}, *chat("One"), *chat("Two")]):
        found = pupils.client.chat.completions.create(model="pooled", messages=opening + later, seed=3, **defaults)
        assert found.choices[0].message.content == plain


def test_without_a_seed_replies_vary_unless_the_temperature_is_zero(pupils):
    assert len({reply(pupils.client, "pooled", "Why?") for _ in range(3)}) > 1
    likeliest = {reply(pupils.client, "pooled", "Why?", temperature=heat) for heat in (0, 0, 1e-40)}
    assert likeliest == {pupils.simulator.answer("Why?")}


@pytest.mark.parametrize("choices", [["red", "pink", "red"], "red | pink"])
def test_choices_hold_every_answer(pupils, choices):
    for texts in (["Colour?"], ["Colour?", "red", "No."]):
        found = reply(pupils.client, "pooled", *texts, temperature=0, extra_body={"choices": choices})
        ask = pupils.simulator.revise if texts[1:] else pupils.simulator.answer
        assert found == ask(*texts, choices=["red", "pink"])


def test_any_valid_profile_is_a_model(writers):
    client, simulator = writers.client, writers.simulator
    listed = [model.id for model in client.models.list()]
    assert len(listed) == 9 and "otters:ideas=4,organization=4,conventions=4" in listed
    assert client.models.retrieve(WRITER).id == WRITER
    episode = replace(simulator.episode({"ideas": 4, "conventions": 1}, "recess"), seed=4)
    draft, revised = (
        simulator.act([e])[0].text for e in (episode, episode.then(Turn("student", "a"), Turn("tutor", "b")))
    )
    for model, opening in [(WRITER, "Write."), ("Ideas=4, conventions=1", "recess"), (WRITER[7:], episode.problem)]:
        assert reply(client, model, opening, seed=4) == draft != revised
        assert reply(client, model, opening, "a", "b", seed=4) == revised


@pytest.mark.parametrize(
    ("model", "opening", "status", "cause"),
    [
        ("recess:ideas=9", "Write.", 404, "'9' is not on the scale"),
        ("recess:voice=2", "Write.", 404, "cannot use 'voice'"),
        ("lunch:ideas=2", "Write.", 404, "no task 'lunch'"),
        ("gpt-4", "recess", 404, "named like recess:ideas=1"),
        ("ideas=2", "Write.", 400, "Say which task"),
        ("otters:ideas=2", "recess", 400, "this student writes on otters"),
    ],
)
def test_a_wrong_profile_or_task_is_explained(writers, model, opening, status, cause):
    found, message = refusal(post(writers, {"model": model, "messages": chat(opening)}))
    assert found == status and cause in message and "--" not in message


def test_two_tasks_may_have_the_same_text(writers, monkeypatch):
    tasks = writers.simulator.rubric.tasks
    monkeypatch.setitem(tasks, "otters", replace(tasks["otters"], text=tasks["recess"].text))
    for model in (WRITER, "otters:ideas=1"):
        assert reply(writers.client, model, tasks["recess"].text, seed=0) == reply(writers.client, model, "Go", seed=0)


def test_the_manuals_example_runs(pupils, monkeypatch, capsys):
    (code,) = re.findall(
        r"```python\n(.*?)```", (EXAMPLES.parent / "docs" / "serving.md").read_text("utf-8"), re.DOTALL
    )
    monkeypatch.setattr(openai, "OpenAI", lambda base_url, api_key: pupils.client)
    exec(code, {})
    first, revised = capsys.readouterr().out.split()
    assert {first, revised} <= {"7/8", "4/12", "1/2"}


def test_an_essay_that_is_a_copy_is_withheld(writers, monkeypatch):
    monkeypatch.setattr(type(writers.simulator.copies), "is_copy", lambda check, text: True)
    (choice,) = writers.client.chat.completions.create(model=WRITER, messages=chat("Write."), temperature=0).choices
    assert (choice.message.content, choice.finish_reason) == ("", "content_filter")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (b"{", "Invalid JSON"),
        (b"[]", "The body"),
        (b"\xff", "Invalid JSON"),
        (b"[" * 100_000, "Invalid JSON"),
        (b'{"model": "pooled", "messages": [{"role": "user", "content": "\\ud800"}]}', "Invalid JSON"),
        ({"model": None}, "model: Field required"),
        ({"messages": []}, "first and last"),
        ({"messages": chat("1", "2")}, "first and last"),
        ({"messages": chat("1", "2", "3")[1:]}, "first and last"),
        ({"messages": chat(" ")}, "problem is empty"),
        ({"messages": [{"role": "tool", "content": "1"}]}, "messages.0.role"),
        ({"messages": chat([{"type": "image_url", "image_url": {}}])}, "should be 'text'"),
        ({"messages": chat("word " * 3000), "choices": "a|b"}, "the model reads 2,048"),
        ({"choices": ["a", "word " * 3000]}, "the model reads 2,048"),
        ({"choices": "a"}, "only one"),
        ({"choices": ["a", " "]}, "choices.1"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"n": 1000}, "n: "),
        ({"max_tokens": 0}, "max_tokens"),
        ({"top_p": 0.5}, "does not support top_p"),
        ({"response_format": {"type": "json_object"}}, "does not support response_format"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_a_400_that_names_its_cause(pupils, change, cause):
    status, message = refusal(post(pupils, change if isinstance(change, bytes) else ASKED | change))
    assert status == 400 and cause in message


def test_other_routes_fail_in_the_same_shape(pupils):
    assert refusal(direct_request("GET", f"{pupils.url}/v1/chat/completions"))[0] == 405
    with pytest.raises(openai.NotFoundError, match="/v1/chat/completions"):
        pupils.client.responses.create(model="pooled", input="Why?")


def test_32_clients_share_a_batch_and_each_gets_its_own_answer(pupils, batches):
    def ask(number):
        with client_of(f"{pupils.url}/v1") as client:
            choices = {"choices": [f"{number}a", f"{number}b"]}
            return reply(client, pupils.simulator.students[number % 3], f"Card {number}?", extra_body=choices)

    answers, drawn = batches([lambda number=number: ask(number) for number in range(32)])
    assert [answer[:-1] for answer in answers] == [str(number) for number in range(32)]
    assert list(map(len, drawn)) == [32]


@pytest.mark.parametrize(("batch_seeded", "sizes"), [(False, [1] * 8), (True, [4, 4])])
def test_a_seeded_request_is_answered_alone_unless_the_user_says_otherwise(
    pupils, batches, monkeypatch, batch_seeded, sizes
):
    monkeypatch.setattr(pupils.batcher, "batch_seeded", batch_seeded)
    calls = [
        lambda n=n: reply(pupils.client, "pooled", "Why? " * n, seed=n, temperature=1 + n % 2) for n in range(1, 9)
    ]
    answers, drawn = batches(calls)
    assert list(map(len, drawn)) == sizes and len(set(answers)) == 8
    assert batch_seeded or answers == [call() for call in calls]


def test_one_bad_request_never_fails_its_batch(pupils, batches):
    problems = ["One?", " ", "crash", "word " * 3000, "Two?"]
    outcomes, _ = batches(
        [lambda p=p: reply(pupils.client, "pooled", p, extra_body={"choices": "a|b"}) for p in problems]
    )
    assert [getattr(outcome, "status_code", 200) for outcome in outcomes] == [200, 400, 500, 400, 200]
    assert outcomes[2].type == "server_error" and "private" not in str(outcomes[2])
    assert outcomes[3].code == "context_length_exceeded"


def test_a_request_whose_client_has_gone_is_dropped(pupils, batches):
    calls = [
        lambda: reply(pupils.client, "pooled", "Gone?", timeout=1),
        lambda: reply(pupils.client, "pooled", "Here?"),
    ]
    (gone, _), drawn = batches(calls, lambda: any(job.answer.cancelled() for job in pupils.batcher._waiting.copy()))
    assert isinstance(gone, openai.APITimeoutError) and drawn == [["Here?"]]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversize_request_is_refused_before_it_has_all_been_sent(pupils, chunked):
    with closing(HTTPConnection(pupils.url.removeprefix("http://"), timeout=10)) as connection:
        connection.putrequest("POST", "/v1/chat/completions")
        connection.putheader(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 10**10)))
        connection.endheaders(b"%x\r\n" % 10**9 + b" " * (LARGEST_BODY + 1) if chunked else None)
        response = connection.getresponse()
        assert (response.status, json.load(response)["error"]["code"]) == (413, "request_too_large")


def test_the_official_client_hears_that_its_request_is_too_large(pupils):
    with pytest.raises(openai.APIStatusError, match="413"):
        reply(pupils.client, "pooled", "x" * 8 * LARGEST_BODY)


def test_other_hosts_and_origins_are_refused(pupils):
    for host in ("site.example", "localhost.site.example:80", "127.0.0.1.example", "site.example:80@localhost", ""):
        assert refusal(post(pupils, ASKED, Host=host))[0] == 403
        assert direct_request("GET", pupils.url, headers={"Host": host}).status_code == 403
    for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
        assert refusal(post(pupils, ASKED, Origin=origin))[0] == 403
    for host in ("localhost", "LOCALHOST:9", "[::1]:9", "[::1]", "127.0.0.1:9"):
        assert post(pupils, ASKED, Host=host, Origin=f"http://{host}").status_code == 200


def test_with_a_key_every_api_route_needs_it(pupils):
    with serving(pupils.run, key="sesame") as server:
        assert reply(server.client, "pooled", "Why?", seed=0) == reply(pupils.client, "pooled", "Why?", seed=0)
        assert post(server, ASKED, Host="lab.example", Authorization="Bearer sesame").status_code == 200
        for given in ("", "Bearer ", "Bearer sesam", "Basic sesame", "Bearer sésame"):
            assert refusal(post(server, ASKED, Authorization=given))[0] == 401
        for path in ("models", "models/pooled", "tasks"):
            assert refusal(direct_request("GET", f"{server.url}/v1/{path}"))[0] == 401


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "lab.example", "localhost.example"])
def test_any_address_but_loopback_needs_a_key(swim, monkeypatch, host):
    monkeypatch.setenv(KEY_VARIABLE, " ")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It went on to listen."))
    assert not is_loopback(host)
    with pytest.raises(UserError, match=f"Set {KEY_VARIABLE}"):
        swim("serve", "run", f"--host={host}")


def test_a_taken_port_and_a_run_without_students_are_explained(swim, pupils, tiny_chain):
    for port in (pupils.url.rpartition(":")[2], 70000):
        with pytest.raises(UserError, match="Give another --host or --port"):
            swim("serve", pupils.run, f"--port={port}")
    with pytest.raises(UserError, match="holds a verifier"):
        swim("serve", tiny_chain.verifier, "--port=0")
