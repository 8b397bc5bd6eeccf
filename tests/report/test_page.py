import json
from dataclasses import replace
from statistics import stdev

import pytest
from lxml import html

from swim import UserError
from swim.eval.intervals import Estimate
from swim.eval.report.blocks import Cell, Note, Sample, Samples, Section, Table, combine
from swim.eval.report.cache import cached
from swim.eval.report.charts import Panel, dots, lines, scatter
from swim.eval.report.curves import read_curves
from swim.eval.report.page import check_destination, write_page
from swim.eval.report.runs import StoredRun, shared_name

MARKUP = '</svg></td><script>alert("x")</script>$\\frac$ 学'


def test_a_figure_is_written_with_its_interval_or_its_spread_and_absence_is_not_zero():
    def shown(*figures, **options):
        cell = Cell(combine(figures), 2, **options)
        return cell.text, cell.uncertainty

    assert shown(Estimate(0.5, -0.001, 0.75, 9)) == ("0.50", "0.00 to 0.75")
    assert shown(Estimate(0.5, 0.4, 0.6, 9), None, 0.7, 0.9) == ("0.70", f"± {stdev([0.5, 0.7, 0.9]):.2f} (3 runs)")
    assert shown(Estimate(0.012, 0.01, 0.02, 9), percent=True) == ("1.20%", "1.00 to 2.00")
    assert shown(Estimate(0, 0, 0, 9)) == ("0.00", "") and shown(None) == ("absent", "")


def test_markup_stays_text_in_every_kind_of_block(tmp_path):
    figure = Estimate(0.5, 0.4, 0.6, 9)
    blocks = [
        Note(MARKUP),
        Table(MARKUP, MARKUP, [MARKUP] * 3, [[MARKUP, MARKUP, Cell(figure, mark=MARKUP)]], folded=True),
        Samples(MARKUP, MARKUP, [Sample(MARKUP, MARKUP, MARKUP + "\ud800")]),
        dots(MARKUP, MARKUP, [Panel(MARKUP, {MARKUP: figure})]),
        lines(MARKUP, MARKUP, [Panel(MARKUP, {MARKUP: ([1, 2], [3, 4])})], MARKUP),
        scatter(MARKUP, MARKUP, {MARKUP: (figure, 0.2)}, MARKUP, MARKUP),
        dots("Nothing to draw", "", [Panel("", {"a": None})]),
    ]
    write_page(
        tmp_path / "r.html",
        [Section(MARKUP, MARKUP, blocks, {"x": figure})],
    )
    page = html.parse(tmp_path / "r.html")
    assert not page.xpath("//script") and len(page.xpath("//svg")) == 3
    assert page.xpath("//blockquote/text()") == [MARKUP + "?"] and MARKUP in page.xpath("//svg//text/text()")
    stored = json.loads((tmp_path / "r.json").read_text())
    assert stored[MARKUP] == {"x": {"value": 0.5, "low": 0.4, "high": 0.6, "n": 9}}


def test_only_an_earlier_report_is_replaced_unasked(tmp_path):
    write_page(tmp_path / "r.html", [])
    check_destination(tmp_path / "r.html", overwrite=False)
    (tmp_path / "metrics.json").write_text('{"test/qwk": 1}')
    with pytest.raises(UserError, match=r"metrics\.json exists and is not a report"):
        check_destination(tmp_path / "metrics.html", overwrite=False)
    check_destination(tmp_path / "metrics.html", overwrite=True)
    with pytest.raises(UserError, match=r"must end in \.html"):
        check_destination(tmp_path / "r.json", overwrite=True)


def test_curves_take_a_resumed_runs_later_values_and_are_averaged_down(tmp_path):
    def log(version, text):
        (tmp_path / "logs" / f"version_{version}").mkdir(parents=True)
        (tmp_path / "logs" / f"version_{version}" / "metrics.csv").write_text(text)

    run = StoredRun("run", tmp_path, [])
    log(2, "step,train/loss,val/loss\n0,9,\n1,8,\n2,7,\n2,,5\n")
    log(10, "step,train/loss\n2,6\n3,inf\n4,")
    log(11, "")
    assert read_curves(run) == {"train/loss": ([1, 2, 3], [9, 8, 6])}
    log(12, "step,train/loss\n" + "".join(f"{step},{2 * step}\n" for step in range(120)))
    assert read_curves(run)["train/loss"] == ([1.5 + 2 * i for i in range(60)], [1 + 4 * i for i in range(60)])
    assert read_curves(replace(run, path=tmp_path / "elsewhere")) == {}


def test_the_cache_computes_each_item_once_keeps_no_text_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr("swim.eval.report.cache.user_cache", lambda _: tmp_path / "report.sqlite")
    asked = []

    def lengths(texts):
        asked.append(texts)
        return [len(text) for text in texts]

    assert cached("length", ["secret", "ab", "secret"], lengths) == [6, 2, 6]
    assert cached("length", ["ab", "abc"], lengths) == [2, 3]
    (file,) = tmp_path.iterdir()
    assert b"secret" not in file.read_bytes()
    file.write_text("{")
    assert cached("length", ["ab"], lengths) == cached("another method", ["ab"], lengths) == [2]
    assert asked == [["secret", "ab"], ["abc"], ["ab"], ["ab"]]


@pytest.mark.parametrize(
    ("names", "shared"),
    [(["sft-fold0", "sft-fold1"], "sft"), (["a_seed10", "a_seed11"], "a"), (["srlp5"] * 2, "srlp5"), (["a", "b"], "")],
)
def test_repeats_go_by_the_start_of_their_names(names, shared):
    assert shared_name(names) == shared
