"""`swim report` through the command line, on runs that `swim fit` made."""

import gzip
import json
import shutil
import subprocess
import sys
from functools import partial
from statistics import fmean, stdev
from types import SimpleNamespace

import pytest
import yaml
from lxml import html

import swim as package
from swim import UserError
from swim.core.runs import read_json, read_jsonl, write_json, write_jsonl
from swim.domains.essays.spreadsheet.data import PRACTICE_TABLE
from swim.eval.agreement import agreement
from swim.tables.reading import read_table
from tests.conftest import lacking
from tests.running import QUIET, printed_run, run_swim

REAL, LENGTH = "Real students", "Word count alone"
SCRIPT = '<script>document.title = "ran"</script> & <img src="x">'
LINEAR = ["--config=recipes/verifier.yaml", '--model.scorer={"class_path": "swim.LinearScorer"}', *QUIET]


def report(folder, *args):
    printed = run_swim(folder, "report", *args)
    figures, page = read_json(folder / "report.json"), html.parse(folder / "report.html")
    methods = figures.get("Summary", {}).get("methods")
    return SimpleNamespace(printed=printed, figures=figures, methods=methods, page=page, text=page.xpath("string(/)"))


def edited_copy(run, destination, rows=None, config=None):
    shutil.copytree(run, destination)
    if rows:
        write_jsonl(destination / "predictions.jsonl", rows)
    if config:
        settings = yaml.safe_load((run / "config.yaml").read_text())
        config(settings)
        (destination / "config.yaml").write_text(yaml.safe_dump(settings))
    return destination


@pytest.fixture(scope="module")
def practice():
    return package.PracticeDataModule()


@pytest.fixture(scope="module")
def splits(tmp_path_factory, tiny_llama):
    """For two splits of a user's table, a linear verifier and an SFT run. The table has since been moved."""
    folder = tmp_path_factory.mktemp("splits")
    table = shutil.copytree(PRACTICE_TABLE.parent, folder / "data") / PRACTICE_TABLE.name
    verifiers, writers = [], []
    for seed in (0, 1):
        data = [f"--data.path={table}", "--data.split_shares=[60,20,20]", f"--data.split_seed={seed}"]
        verifiers.append(printed_run(run_swim(folder, "fit", *LINEAR, *data)))
        small = ["--trainer.max_steps=1", "--trainer.limit_val_batches=0", "--model.max_new_tokens=4"]
        sft = ["--config=recipes/sft.yaml", f"--model.backbone.name={tiny_llama}", f"--stages.verifier={verifiers[-1]}"]
        writers.append(printed_run(run_swim(folder, "fit", *sft, *small, *data, *QUIET, "--data.max_eval=12")))
    moved = table.parent.rename(folder / "moved") / table.name
    return SimpleNamespace(verifiers=verifiers, writers=writers, data=f"--data={moved}", table=moved)


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return printed_run(run_swim(tmp_path_factory.mktemp("linear"), "fit", *LINEAR))


def test_the_practice_chain_with_an_independent_scorer(tmp_path, tiny_chain, linear, practice):
    chain = [tiny_chain.verifier, tiny_chain.sft, tiny_chain.grpo]
    found = report(tmp_path, *chain, "--scorer", f"ridge={linear}", "--sweep=2")
    assert list(found.methods) == ["sft", "grpo", REAL]
    grpo = found.methods["grpo"]
    assert list(grpo["scorers"]) == ["ridge", "verifier", LENGTH]
    assert (grpo["rewarded_by"], found.methods["sft"]["rewarded_by"]) == (["verifier"], [])
    assert "By trait, under ridge" in found.page.xpath("//h3/text()")

    rows = read_jsonl(tiny_chain.grpo / "predictions.jsonl")
    by_id, scorer = {example.id: example for example in practice.corpus.examples}, package.load_scorer(linear)

    def qwk(chosen, text=lambda row: row["text"]):
        given = [scorer.score_texts([text(row)], row["task"])[0] for row in chosen]
        return agreement(practice.rubric, given, [by_id[row["id"]] for row in chosen])["qwk"]

    first = [row for row in rows if row["sample"] == 0]
    best = [max((r for r in rows if r["id"] == row["id"]), key=lambda r: (r["par"], r["finished"])) for row in first]
    ridge = {name: figure and figure["value"] for name, figure in grpo["scorers"]["ridge"].items()}
    assert (ridge["qwk"], ridge["qwk_best_of"]) == pytest.approx((qwk(first), qwk(best)))
    assert ridge["qwk_gain"] == pytest.approx(qwk(first) - qwk(first, lambda row: row["start"]["text"]))
    real = found.methods[REAL]["scorers"]["ridge"]["qwk"]["value"]
    assert real == pytest.approx(qwk(first, lambda row: by_id[row["id"]].text))
    for run, figure in [
        (tiny_chain.sft, found.methods["sft"]["scorers"]["verifier"]["qwk"]),
        (tiny_chain.verifier, found.figures["Verifiers"]["verifier"]["qwk"]),
    ]:
        assert figure["value"] == pytest.approx(read_json(run / "metrics.json")["test/qwk"])
    assert grpo["sweep"]["ideas"]["scorers"]["ridge"]["conventions"]["n"] == 2

    assert {"Reward", "Training loss"} <= set(found.page.xpath("//svg//text/text()"))
    assert not any(example.text[:60] in found.text for example in practice.corpus.examples)
    assert not found.page.xpath("//script | //@src") and "://" not in (tmp_path / "report.html").read_text()
    assert all(link.startswith(("#", "data:")) for link in found.page.xpath("//@href"))

    for run in chain:  # a second report does not depend on the runs' order or place, and computes nothing again
        shutil.copytree(run, tmp_path / "moved" / run.name)
    again = report(tmp_path, *(tmp_path / "moved" / run.name for run in chain[::-1]), f"--scorer=ridge={linear}")
    assert "essays with" in found.printed and "essays with" not in again.printed
    assert again.methods["grpo"] == {key: value for key, value in grpo.items() if key != "sweep"}


def test_in_a_browser_an_essay_with_a_script_is_text_and_a_copied_one_is_not_shown(tmp_path, tiny_chain, practice):
    if not (chromium := shutil.which("chromium")):
        lacking("chromium", "needs chromium")
    rows = [row | {"text": SCRIPT} for row in read_jsonl(tiny_chain.grpo / "predictions.jsonl")]
    old = [{key: value for key, value in row.items() if key != "start"} for row in rows]
    stolen = practice.examples("train")[0].text
    found = report(
        tmp_path,
        edited_copy(tiny_chain.grpo, tmp_path / "<b>old", old),
        edited_copy(tiny_chain.sft, tmp_path / "thief", [row | {"text": stolen} for row in old if not row["sample"]]),
    )
    assert found.methods["thief"]["copying"]["near_duplicates"] == 6 and stolen not in found.text
    assert "<b>old: read by no scorer but the one that rewarded it" in found.printed
    assert "<b>old: the run kept no essays from before" in found.printed
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", *offline, "--dump-dom"]
    shown = subprocess.run([chromium, *options, (tmp_path / "report.html").as_uri()], capture_output=True, check=True)
    page = html.fromstring(shown.stdout)
    assert page.xpath("//title/text()") == ["swim report"] and not page.xpath("//script | //img | //b")
    assert set(page.xpath("//blockquote/text()")) == {SCRIPT}


def test_a_file_of_the_real_essays_scores_as_they_do(tmp_path, linear, practice):
    test = [example for example in practice.examples("test") if example.task != "otters"]
    lines = "".join(json.dumps({"id": example.id, "text": example.text}) + "\n" for example in test)
    (tmp_path / "outputs.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    found = report(tmp_path, "outputs.jsonl.gz", f"--scorer={linear}", "--real-text", "--rating-sheet=blind.xlsx")
    outputs, real = found.methods["outputs"], found.methods[REAL]
    assert outputs["scorers"] == real["scorers"] and "qwk_task/otters" not in real["scorers"]["verifier"]
    stored = read_json(linear / "metrics.json")
    assert real["scorers"]["verifier"]["qwk_task/recess"]["value"] == pytest.approx(stored["test/qwk_task/recess"])
    for cohort in ("low", "high"):
        assert [outputs[cohort][f"{name}_ratio"]["value"] for name in ("words", "rare_words", "mattr")] == [1, 1, 1]
    assert outputs["all"]["auc"]["value"] == pytest.approx(0.5)
    assert set(found.page.xpath("//blockquote/text()")) <= {example.text for example in test}
    assert "This page holds real students' writing" in found.text and "Raters gave" in found.text

    sheet, key = (read_table(tmp_path / name) for name in ("blind.xlsx", "blind-key.xlsx"))
    texts = {example.id: example.text for example in test}
    assert [row.cells[sheet.find("text")] for row in sheet.rows] == [texts[row.cells[2]] for row in key.rows]
    sources = [row.cells[1] for row in key.rows]
    assert sources.count(REAL) == sources.count("outputs") == 20 and len(set(sources[:10])) == 2
    assert not any(cell for row in sheet.rows for cell in row.cells[sheet.find("text") + 1 :])


def test_splits_become_mean_and_deviation_each_under_its_own_verifier(tmp_path, splits):
    found = report(tmp_path, *splits.verifiers, *splits.writers, splits.data)
    assert list(found.methods) == ["sft", REAL] and list(found.methods["sft"]["scorers"]) == ["verifier", LENGTH]
    for runs, figure in [
        (splits.writers, found.methods["sft"]["scorers"]["verifier"]["qwk"]),
        (splits.verifiers, found.figures["Verifiers"]["verifier"]["qwk"]),
    ]:
        each = [read_json(run / "metrics.json")["test/qwk"] for run in runs]
        assert (figure["value"], figure["deviation"]) == pytest.approx((fmean(each), stdev(each)))
    assert len(found.methods[REAL]["scorers"]["verifier"]["qwk"]["runs"]) == 2


def test_without_data_or_spacy_their_measures_are_absent_and_other_data_is_kept_apart(
    tmp_path, splits, tiny_chain, monkeypatch
):
    monkeypatch.setitem(sys.modules, "spacy", None)
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")

    def own_classes(config):
        config["data"]["class_path"] = config["data"]["init_args"]["prompt"]["class_path"] = "trap.Class"

    foreign = edited_copy(splits.writers[1], tmp_path / "foreign", config=own_classes)
    found = report(tmp_path, f"foreign={foreign}", tiny_chain.sft)
    assert "Name it with --data-class" in found.text and "2 different sets of essays" in found.text
    assert "python -m spacy download" in found.text
    (lonely,) = found.figures["Summary, data 1"]["methods"].values()
    assert list(lonely["scorers"]) == ["verifier"] and lonely["all"]["words"] and "words_ratio" not in lonely["all"]
    assert lonely["all"]["rare_words"] is lonely["high"]["clauses"] is None
    assert found.page.xpath("//tr[th='Clauses per sentence']/td/text()") == ["absent"] * 6
    assert list(found.figures["Summary, data 2"]["methods"]) == ["sft", REAL]


def test_a_run_of_no_known_family_shows_its_metrics(tmp_path, linear):
    run = edited_copy(linear, tmp_path / "mine", config=lambda config: config["data"].update(class_path="my.Data"))
    write_json(run / "identity.json", read_json(run / "identity.json") | {"family": ""})
    write_json(run / "metrics.json", {"test/wit": 0.25})
    assert report(tmp_path, run).figures["Other runs"] == {"mine": {"test/wit": 0.25}}


def test_mistakes_are_named(tmp_path, splits, linear, practice):
    def refused(message, *args):
        with pytest.raises(UserError, match=message):
            run_swim(tmp_path, "report", *args)
        assert not (tmp_path / "report.html").exists()

    writer = splits.writers[0]
    copy = partial(edited_copy, writer)
    refused("nowhere does not exist", "nowhere")
    refused("is not a finished run", tmp_path)
    refused("same settings, data and seed", writer, copy(tmp_path / "twin"))
    (copy(tmp_path / "cut") / "predictions.jsonl").write_text('{"id": ')
    refused(r"predictions\.jsonl is damaged", tmp_path / "cut")
    for number, damage in enumerate([{"text": None}, {"predicted": {"ideas": 99}}, {"task": "?"}]):
        rows = [row | damage for row in read_jsonl(writer / "predictions.jsonl")]
        refused("are damaged", copy(tmp_path / f"odd{number}", rows))
    refused("--real-text needs the real essays. They may have moved", writer, "--real-text")
    changed = shutil.copytree(splits.table.parent, tmp_path / "changed") / splits.table.name
    changed.write_text(changed.read_text().replace("recess is", "recess was"))
    refused("does not hold the essays", writer, f"--data={changed}")
    refused("has no essays here that it can judge", writer, splits.data, f"--scorer={splits.verifiers[1]}")
    refused("runs/linaer", writer, "--scorer=./runs/linaer")
    refused("--sweep needs a trained model", linear, "--sweep=1")
    refused("--sweep must be from 0", writer, "--sweep=-1")
    write_jsonl(tmp_path / "train.jsonl", [{"id": practice.examples("train")[0].id, "text": "x"}])
    refused("holds only ids and texts", "train.jsonl")
    refused("1 ids are not test essays", "train.jsonl", linear)
    (tmp_path / "bare.jsonl.gz").write_bytes(gzip.compress(b'{"id": 1, "essay": "x"}'))
    refused(r"bare\.jsonl\.gz has no column 'text'", "bare.jsonl.gz")
    (tmp_path / "bad.jsonl.gz").write_text("not zipped")
    refused("Not a gzipped file", "bad.jsonl.gz")


def test_help_imports_nothing_heavy():
    code = "import sys, swim.cli.report; print({'torch', 'numpy', 'matplotlib', 'yaml'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
