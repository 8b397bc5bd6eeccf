"""The server's page, in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from swim import Turn
from tests.conftest import lacking
from tests.tutoring.serving import reply, serving, trained

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b> &amp; <script>document.title='run'</script>"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("chromium", "needs chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        expect.set_options(timeout=30_000)
        yield browser


@contextmanager
def opened(browser, server):
    """The page, which must raise no error and ask nothing of any other server."""
    faults, urls = [], []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(server.url)
        yield page
    assert not faults and all(url.startswith(f"{server.url}/") for url in urls)


def transcript(page, length):
    expect(page.locator("#log p")).to_have_count(length)
    expect(page.locator("#send")).to_be_enabled()
    return page.locator("#log p").all_text_contents()


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_label("Your message").press("Enter")


def test_a_tutor_unlocks_the_page_picks_a_student_and_talks(browser, tiny_llama, monkeypatch):
    with serving(trained("table", tiny_llama), "sesame") as server, opened(browser, server) as page:
        page.get_by_label("key").fill("sesame")
        page.get_by_role("button", name="Unlock").click()
        page.locator("#student").select_option(student := server.simulator.students[1])
        page.get_by_label("Seed").fill("7")
        say(page, "What is 2 + 1?")
        first = reply(server.client, student, "What is 2 + 1?", seed=7)
        assert transcript(page, 2) == ["What is 2 + 1?", first]

        page.get_by_label("Choices").fill("alone")
        say(page, "Count.")
        expect(page.get_by_role("alert")).to_contain_text("only one")
        expect(page.get_by_label("Your message")).to_have_value("Count.")
        page.get_by_label("Choices").fill("")
        page.get_by_role("button", name="Send").click()
        assert transcript(page, 4)[2:] == ["Count.", reply(server.client, student, *transcript(page, 4)[:3], seed=7)]

        monkeypatch.setattr(server.simulator, "draw", lambda *_: [Turn("student", MARKUP)])
        page.get_by_role("button", name="New conversation").click()
        say(page, MARKUP)
        assert transcript(page, 2) == [MARKUP, MARKUP]
        assert not page.locator("body img, body b, body script").count() and page.title() != "run"


def test_a_tutor_sets_a_profile_and_gives_feedback(browser, tiny_chain):
    with serving(tiny_chain.grpo) as server, opened(browser, server) as page:
        page.locator("#task").select_option("otters")
        page.get_by_role("combobox", name="ideas").select_option("4")
        page.get_by_role("combobox", name="conventions").select_option("1")
        page.get_by_label("Seed").fill("3")
        expect(page.locator("#model")).to_have_text(model := "otters:ideas=4,organization=3,conventions=1")
        page.get_by_role("button", name="Ask for the essay").click()
        assert transcript(page, 2) == [
            server.simulator.rubric.tasks["otters"].text,
            reply(server.client, model, "Write.", seed=3),
        ]
        say(page, "Give a reason.")
        *before, revised = transcript(page, 4)
        assert revised == reply(server.client, model, *before, seed=3)
        page.get_by_role("combobox", name="ideas").select_option("1")
        assert transcript(page, 0) == []
