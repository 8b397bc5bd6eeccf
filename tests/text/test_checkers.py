import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest

from swim import LanguageTool, OfflineChecker, UserError


def flagged(checker, text):
    return [(text[flag.start : flag.end], flag.category) for flag in checker.find(text)]


def test_rates_of_a_text_counted_by_eye():
    text = "Yesterday i saw @PERSON1 becuase he don't have frends. we had an nice day with Zorblax in @LOCATION2 too."
    rates = OfflineChecker().rates(text)
    assert rates.words == 20
    assert rates.by_category == {"spelling": 10, "casing": 10, "grammar": 10}


def test_clean_text_has_no_errors_and_an_empty_one_no_words():
    assert (
        flagged(OfflineChecker(), "Dr. Lee doesn't mind, e.g. if it\u2019s late. See www.a.org/xq for an hour.") == []
    )
    assert OfflineChecker().rates(" ... ").words == 0


def test_spanish_accents_count_and_diminutives_do_not(spanish_checker):
    assert flagged(spanish_checker, "Mi perrito está aquí tambien.") == [("tambien", "spelling")]


def test_a_missing_dictionary_says_how_to_get_it_and_gives_no_grammar():
    checker = OfflineChecker("xx")
    assert "grammar" not in checker.categories
    with pytest.raises(UserError, match="apt install hunspell-xx"):
        checker.rates("Word.")


@contextmanager
def languagetool(status=200, **reply):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"software": {"version": "6.8"}, "matches": [], **reply}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield LanguageTool(f"http://127.0.0.1:{server.server_port}/v2/"), received
        server.shutdown()


def test_languagetool_gets_plain_words_and_its_offsets_are_in_utf16():
    def match(offset, length, category, issue):
        return {"offset": offset, "length": length, "rule": {"category": {"id": category}, "issueType": issue}}

    matches = [match(3, 3, "TYPOS", "misspelling"), match(7, 4, "TYPOS", "misspelling"), match(12, 4, "STYLE", "style")]
    with languagetool(matches=matches) as (checker, received):
        rates = checker.rates("\N{CAT} teh @PERSON1 very nice")
        assert checker.name == "LanguageTool 6.8 (en-US)"
    assert received[0] == ("/v2/check", {"text": ["\N{CAT} teh Alex very nice"], "language": ["en-US"]})
    assert rates.by_category == {"grammar": 0, "spelling": 25, "casing": 0}
    assert (rates.by_issue_type["misspelling"], rates.by_issue_type["style"]) == (25, 25)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 413}, "status 413"),
        ({"warnings": {"incompleteResults": True}}, "only part"),
        ({"matches": 3}, "url"),
    ],
)
def test_a_bad_reply_is_never_taken_for_a_clean_text(reply, message):
    with languagetool(**reply) as (checker, _), pytest.raises(UserError, match=message):
        checker.rates("Some text.")
