import csv
import tarfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swim
from swim import UserError
from swim.domains.l2 import efcamdat
from swim.domains.l2.alignment import align, classify
from swim.domains.l2.fidelity import error_profile_similarity
from swim.domains.l2.m2 import read_m2
from swim.domains.l2.markup import parse_changes
from swim.domains.l2.writings import Marked
from swim.text.checker import ISSUE_TYPES


def change(wrong, code, right):
    return (
        f"<change><selection>{wrong}</selection><tag><symbol>{code}</symbol><correct>{right}</correct></tag></change>"
    )


def spans(marked):
    return [(marked.text[edit.start : edit.end], edit.correction, edit.kind) for edit in marked.edits]


def test_f_by_its_formula():
    none = dict.fromkeys(ISSUE_TYPES, 0.0)
    real = none | {"misspelling": 4, "grammar": 2}
    assert error_profile_similarity(none, real) == pytest.approx(5 / 14)
    assert error_profile_similarity(none | {"misspelling": 2, "style": 1}, real) == pytest.approx(0.25 + 4.5 / 14)
    assert error_profile_similarity(real, real) == 1


def test_markup_with_insertions_deletions_nesting_and_doubled_escapes():
    nested = change(f"she {change('goed', 'VT', 'went')}", "WO and AG", "went she")
    marked = parse_changes(
        f"Tom &amp;amp; I saw {change('', 'AR', 'a')} cat{change('too', 'D', '')}.<br>Then {nested}."
    )
    assert marked.text == "Tom & I saw cat too.\nThen she goed."
    assert spans(marked) == [("", "a", "article"), ("too", "", "extra word"), ("she goed", "went she", "word order")]
    assert marked.corrected == "Tom & I saw a cat.\nThen went she."


@pytest.mark.parametrize("chunk", [7, 1 << 20])
def test_broken_xml_is_streamed_and_no_entity_is_expanded(tmp_path, monkeypatch, chunk):
    def writing(day, text):
        head = '<writing id="1" level="4" unit="2"><learner id="9" nationality="br"/><topic id="3">Pets</topic>'
        return f"{head}<date>2024-01-0{day} 10:00:00.000</date><grade>90</grade><text>{text}"

    (tmp_path / "secret").write_text("hidden")
    prolog = f'<!DOCTYPE s [<!ENTITY x SYSTEM "{tmp_path / "secret"}">]><selection><writings>'
    body = writing(1, f"A &x; & {change('dogg', 'SP', 'dog')}<br></text>") + writing(2, "Cut o")
    (tmp_path / "w.xml").write_text(prolog + body)
    monkeypatch.setattr(efcamdat, "CHUNK", chunk)
    whole, cut = efcamdat.read_xml(tmp_path / "w.xml")
    assert (whole.learner, whole.topic, whole.band, whole.parse().text) == ("9", "Pets", "A2", "A &x; & dogg")
    assert cut.reason == "it is cut off"


def test_the_error_coded_csv_is_ordered_by_writing_id(tmp_path):
    with (tmp_path / "ef.csv").open("w", newline="") as file:
        rows = [["", "writingID", "level", "learnerID", "topic", "text", "original", "corrected"]]
        rows += [[0, 10, "1.0", "7.0", "Me", f"I {change('has', 'AG', 'have')} it.", "", ""]]
        csv.writer(file).writerows([*rows, [1, 9, "1.0", "7.0", "Me", "Hello, you.", "", ""]])
    data = swim.L2DataModule(path=tmp_path / "ef.csv")
    assert [(r.split, r.text) for r in data.records() if not r.guided] == [
        ("train", "Hello, you."),
        ("test", "I has it."),
    ]
    assert {(r.mode, r.request, r.text) for r in data.records() if r.guided} == {
        (mode, "I [has] it.", "have") for mode in ("point", "rule")
    }


def test_m2_takes_the_first_annotators_edits():
    lines = [
        "S He go home , now .",
        "A 1 2|||R:VERB:SVA|||goes|||1|||-NONE-|||0",
        "A 3 4|||U:PUNCT||||||1|||-NONE-|||0",
    ]
    (writing,) = read_m2("a.m2", "\n".join([*lines, "A 0 1|||R:PRON|||They|||1|||-NONE-|||1"]))
    assert spans(writing.parse()) == [("go", "goes", "agreement"), (",", "", "punctuation")]
    assert (writing.parse().text, writing.parse().corrected) == ("He go home, now.", "He goes home now.")


def test_m2_files_in_learners_folders_are_whole_essays_in_order(tmp_path):
    for learner in ("ana", "ben"):
        (tmp_path / learner).mkdir()
        for number in (10, 2):
            lines = f"S ¿ Essay {number} ?", "", "S He go to l' école .", "A 1 2|||R:VERB:SVA|||goes|||1|||-NONE-|||0"
            (tmp_path / learner / f"essay{number}.m2").write_text("\n".join(lines), encoding="utf-8")
    records = sorted(swim.L2DataModule(path=tmp_path).found.records, key=lambda record: (record.student, record.time))
    expected = [(learner, f"¿Essay {n}? He go to l'école.") for learner in ("ana", "ben") for n in (2, 10)]
    assert [(record.student, record.answer) for record in records] == expected
    assert [record.key for record in records] == [text.replace(" go ", " goes ") for _, text in expected]
    assert len({r.student for r in swim.L2DataModule(path=tmp_path, learner_folders=False).found.records}) == 4


def test_every_real_m2_sentence_is_read_or_accounted_for(real_data):
    archive = real_data / "l2" / "eracond" / "eracond.tar.gz"
    with tarfile.open(archive) as tar:
        texts = [tar.extractfile(member).read() for member in tar if member.name.endswith(".m2")]
    found = swim.L2DataModule(path=archive.parent).found
    lost = [row for row in found.left_out if row.reason != "the file is empty"]
    sentences = sum(line.startswith(b"S ") for text in texts for line in text.splitlines())
    assert len(found.records) + len(lost) == sentences == 1725


WORDS = st.lists(st.sampled_from(["el", "la", "casa", "casas", "es", "está", "muy"]), min_size=1, max_size=10)


@given(WORDS, WORDS)
def test_aligned_edits_turn_the_essay_into_its_correction(essay, corrected):
    marked = align(" ".join(essay), " ".join(corrected))
    assert (Marked.of(marked.text, marked.edits).corrected or marked.text).split() == corrected


def test_kinds_of_unmarked_edits():
    pairs = {"accent": ("esta", "está"), "word ending": ("rojo", "roja"), "missing word": ("", "a")}
    assert [classify(*pair) for pair in pairs.values()] == list(pairs)


def test_the_essay_reaches_its_prompt_only_under_the_published_leak():
    for leak in (False, True):
        data = swim.L2DataModule(leak_keywords=leak)
        last = [record for record in data.found.records if record.student == "101"][-1]
        data.found.records[data.found.records.index(last)] = replace(last, text=f"Zanzibarr {last.answer}")
        plain = [record for record in data.records() if not record.guided]
        assert any("Zanzibarr" in record.text for record in plain)
        assert any("Zanzibarr" in str(data.prompter.messages(record, data.rubric)) for record in plain) == leak


def test_essays_in_another_language_than_the_checkers_are_refused(real_data, spanish_checker):
    options = {"path": real_data / "l2" / "cowsl2h", "students": 2, "pool_size": 2}
    with pytest.raises(UserError, match=r"data\.prompt\.language Spanish"):
        swim.L2DataModule(**options).setup("fit")
    data = swim.L2DataModule(checker=spanish_checker, **options)
    data.setup("fit")
    essays = [record for record in data.records("test") if not record.guided]
    assert data.fidelity(essays, [essay.answer for essay in essays]) == [1] * len(essays)
