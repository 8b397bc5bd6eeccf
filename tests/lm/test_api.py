import threading
import time

import pytest

from swim import Prompted
from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.runs import write_json
from swim.lm.api import ChatAPI
from swim.lm.replies import Reply, read_reply
from tests.chat_server import chat_server, completion

KEY = "sk-made-up-0123456789"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SWIM_API_KEY", raising=False)


def chats(*texts):
    return [[{"role": "user", "content": str(text)}] for text in texts]


def said(body):
    return body["messages"][-1]["content"]


def test_a_temperature_that_the_endpoint_would_lower_is_refused_before_anything_is_sent():
    capped = ChatAPI("https://api.anthropic.com/v1", "m")
    Prompted(api=capped, eval_temperature=1.0).check()
    Prompted(api=ChatAPI("http://127.0.0.1:1/v1", "m"), eval_temperature=1.2).check()
    with pytest.raises(UserError, match="temperatures up to 1"):
        Prompted(api=capped, eval_temperature=1.2).check()


def test_replies_keep_their_order_and_requests_their_bound():
    lock, flying, seen = threading.Lock(), set(), []

    def answer(body):
        with lock:
            flying.add(said(body))
            seen.append(len(flying))
        time.sleep(0.1 if int(said(body)) % 3 == 0 else 0.03)
        with lock:
            flying.remove(said(body))
        return f"reply {said(body)}"

    with chat_server(answer) as server:
        replies = ChatAPI(server.url, "m", concurrency=3).ask(chats(*range(12)))
    assert replies == [Reply(f"reply {i}") for i in range(12)]
    assert max(seen) == 3


def test_only_what_is_new_is_sent_and_the_count_comes_first(capsys):
    shown = []

    def answer(body):
        shown.append(capsys.readouterr().err)
        return f"{said(body)} {body['seed']}"

    with chat_server(answer) as server:
        api = ChatAPI(server.url, "m", concurrency=1)
        first = api.ask(chats("a", "a", "a"), [1, 1, 2])
        assert [reply.text for reply in first] == ["a 1", "a 1", "a 2"]
        assert f"2 requests to m at {server.url}; 0 more are cached" in shown[0]
        assert ChatAPI(server.url + "/", "m").ask(chats("a"), [2]) == first[2:]
        assert len(server.requests) == 2
        api.ask(chats("a"), [1], temperature=0)
        api.ask(chats("a"), [1], max_tokens=5)
        ChatAPI(server.url, "other").ask(chats("a"), [1])
        ChatAPI(server.url, "m", extra={"top_p": 0.5}, omit=["temperature"]).ask(chats("a"), [1], 7)
    assert len(server.requests) == 6
    expected = {"model": "m", "messages": chats("a")[0], "seed": 1, "max_completion_tokens": 7, "top_p": 0.5}
    assert server.requests[-1] == expected


def test_failures_are_retried_and_never_cached_but_refusals_are(capsys):
    statuses = {"busy": [429, 500], "down": [503] * 3, "odd": [200]}

    def answer(body):
        if said(body) == "filtered":
            return 400, {"error": {"code": "content_filter", "message": "No."}}
        return (statuses[said(body)].pop(0), {}) if statuses.get(said(body)) else "fine"

    with chat_server(answer) as server:
        api, asked = ChatAPI(server.url, "m", retries=2), chats("busy", "down", "odd", "filtered")
        replies = api.ask(asked)
        assert [reply.problem for reply in replies] == [None, "failed", "failed", "refused"]
        assert [reply.text for reply in replies] == ["fine", "", "", ""]
        assert "1 refused" in capsys.readouterr().err
        server.requests.clear()
        assert [reply.problem for reply in api.ask(asked)] == [None, None, None, "refused"]
    assert sorted(map(said, server.requests)) == ["down", "odd"]


@pytest.mark.parametrize(
    ("status", "message"), [(401, "Set SWIM_API_KEY"), (404, "model's name"), (400, "10 requests in a row")]
)
def test_a_fault_in_every_request_stops_early_and_hides_the_key(status, message, monkeypatch):
    def answer(body):
        time.sleep(0.02)
        return status, {"error": {"message": f"Bad request with {KEY}"}}

    monkeypatch.setenv("SWIM_API_KEY", f"{KEY}\n")
    with chat_server(answer) as server, pytest.raises(UserError, match=message) as error:
        ChatAPI(server.url, "m", concurrency=2).ask(chats(*range(200)))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "Bad request with ***" in str(error.value)
    assert len(server.requests) < 50


def test_a_slow_reply_fails_alone():
    def answer(body):
        if said(body) == "slow":
            over.wait(10)
        return "fine"

    over = threading.Event()
    with chat_server(answer) as server:
        slow, quick = ChatAPI(server.url, "m", retries=0, timeout=1).ask(chats("slow", "quick"))
        over.set()
    assert (slow.problem, quick) == ("failed", Reply("fine"))
    assert "timed out" in slow.detail


def test_each_chat_may_have_its_own_temperature():
    with chat_server(lambda body: str(body["temperature"])) as server:
        assert ChatAPI(server.url, "m").ask(chats("a", "a"), temperature=[0, 0.5]) == [Reply("0.0"), Reply("0.5")]


def test_neither_another_hosts_key_nor_a_redirect_is_used(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with (
        chat_server(lambda body: "elsewhere") as other,
        chat_server(lambda body: (307, {}, {"Location": f"{other.url}/chat/completions"})) as named,
        pytest.raises(UserError, match="307"),
    ):
        ChatAPI(named.url, "m").ask(chats("a pupil's essay"))
    assert other.requests == []
    assert KEY not in str(named.headers[0])


@pytest.mark.parametrize("url", ["", "127.0.0.1:1/v1", f"http://me:{KEY}@127.0.0.1/v1", f"http://127.0.0.1/?k={KEY}"])
def test_an_address_must_be_whole_and_hold_no_key(url):
    with pytest.raises(UserError, match="base_url") as error:
        ChatAPI(url, "m")
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    ("answer", "text", "finished"),
    [
        (completion(" Dogs are good.\n"), "Dogs are good.", True),
        (completion("Dogs are", "length"), "Dogs are", False),
        (completion("<think>\nBe brief.\n</think>\n\nDogs."), "Dogs.", True),
        (completion("I can't help but smile."), "I can't help but smile.", True),
        (completion("Sorry, I can't do this."), "Sorry, I can't do this.", True),
        (completion("I\u2019m sorry, but I can\u2019t help with that."), None, None),
        (completion("I cannot fulfill this request."), None, None),
        (completion(None, refusal="No."), None, None),
        (completion("Dogs are", "content_filter"), None, None),
        (completion("<think>Let me see", "length"), None, None),
        (completion(""), None, None),
    ],
)
def test_what_counts_as_a_text(answer, text, finished):
    reply = read_reply(answer[1]["choices"][0])
    assert reply == Reply(text, finished) if text else (reply.text, reply.problem) == ("", "refused")


def test_a_reply_that_format_1_kept_is_not_paid_for_again(tmp_path):
    with chat_server(lambda body: "new") as server:
        body = {"messages": chats("a")[0], "seed": 0, "max_completion_tokens": 1024, "temperature": 1.0}
        write_json(tmp_path / f"{digest(server.url, 'm', body, [])}.json", {"message": {"content": "old"}})
        assert ChatAPI(server.url, "m", cache=tmp_path).ask(chats("a", "b")) == [Reply("old"), Reply("new")]
