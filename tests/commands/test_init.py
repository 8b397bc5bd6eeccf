import json

import pytest
import yaml

from swim import cli
from swim.core.errors import UserError
from swim.core.rubric import Scale
from swim.domains.essays.spreadsheet import recipe_drafts as init_recipes
from swim.domains.essays.spreadsheet.data import TableDataModule
from swim.domains.essays.spreadsheet.recipe_drafts import Hardware
from swim.runs.recipe import Recipe
from swim.tables.writing import write_table

N = range(60)
BASE = {"Essay": [f"This is what I think about topic {n}." for n in N], "Ideas": [1 + n % 4 for n in N]}


@pytest.fixture
def run_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_init(columns, *flags, hardware=None):
        monkeypatch.setattr(init_recipes, "find_hardware", lambda: hardware or Hardware())
        write_table("essays.xlsx", list(columns), zip(*columns.values(), strict=True))
        cli.run(["init", "essays.xlsx", "--out", "study", *flags])
        return TableDataModule(path="essays.xlsx", rubric="study/rubric.yaml").corpus

    return run_init


def test_a_teachers_sheet_is_inspected_unedited_even_after_a_move(run_init, tmp_path, capsys):
    columns = {
        "Essay ID": [f"{n:03}" for n in N],
        "Student name": [f"Pupil {n // 2}" for n in N],
        "Age": [11 + n % 3 for n in N],
        "Grade": [6 + n % 2 for n in N],
        "Prompt": [1 + n % 2 for n in N],
        **BASE,
        "Word Choice (1-6)": [2 + n % 5 / 2 for n in N],
        "Word count": [8 + n % 2 for n in N],
        "CEFR": [["B2", "A2"][n % 2] for n in N],
    }
    corpus = run_init(columns)
    assert corpus.rubric.tasks["2"].traits == {
        "ideas": Scale(1, 4),
        "word_choice": Scale(1, 6, 0.5),
        "cefr": Scale(1, 3, labels=("A2", "B1", "B2")),
    }
    printed = " ".join(capsys.readouterr().out.split())
    for fact in (
        "Age not used",
        "Grade not used",
        "Word count not used",
        "Student name the student",
        "Type the assign",
    ):
        assert fact in printed
    assert "Pupil" not in printed + "".join(path.read_text() for path in (tmp_path / "study").iterdir())

    (tmp_path / "moved").mkdir()
    for name in ("study", "essays.xlsx"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    cli.run(["inspect", "--config", "moved/study/sft.yaml", "--dump", "dump.jsonl"])
    records = [json.loads(line) for line in (tmp_path / "dump.jsonl").read_text().splitlines()]
    assert (records[7]["id"], records[7]["scores"]) == ("007", {"ideas": 4, "word_choice": 3, "cefr": 1})
    assert all(records[n]["split"] == records[n + 1]["split"] for n in N[::2])


def test_raters_are_paired_but_numbered_traits_are_not(run_init):
    scores = BASE["Ideas"]
    names = ("Rater 1 voice", "Rater 2 voice", "style_1", "style_2", "trait1", "trait2")
    corpus = run_init({"Essay": BASE["Essay"], **dict.fromkeys(names, scores)})
    assert corpus.rubric.traits == ("voice", "style", "trait1", "trait2")
    assert corpus.rater_scores["2"] == ({"voice": 2, "style": 2}, {"voice": 2, "style": 2})


def test_tasks_get_their_own_wording_traits_and_ranges(run_init):
    prompts = ['Write a letter: say why "recess" #1 matters to you.', "Tell the story of a time when you were brave."]
    columns = {
        "Prompt": [prompts[n % 2] for n in N],
        "Essay": BASE["Essay"],
        "Overall": [1 + n % 3 if n % 2 else 2 + n % 11 for n in N],
        "Voice": [1 + n % 3 if n % 2 else None for n in N],
    }
    tasks = run_init(columns).rubric.tasks
    assert [task.text for task in tasks.values()] == prompts
    assert tasks["1"].traits == {"overall": Scale(2, 12)}
    assert tasks["2"].traits == {"overall": Scale(1, 3), "voice": Scale(1, 3)}


@pytest.mark.parametrize(
    ("extra", "flag", "column"),
    [
        ({"Revised essay": BASE["Essay"]}, "--text", "Essay"),
        ({"Task": [n % 2 for n in N], "Topic": ["abc"[n % 3] for n in N]}, "--task", "Topic"),
    ],
)
def test_an_ambiguous_choice_asks_for_a_flag(run_init, tmp_path, extra, flag, column):
    with pytest.raises(UserError, match=flag):
        run_init(BASE | extra)
    assert not (tmp_path / "study").exists()
    assert len(run_init(BASE | extra, flag, column, "--traits", "ideas").examples) == 60


def test_flags_name_traits_and_their_levels(run_init):
    columns = BASE | {"Grade": [["met", "not yet", "beyond"][n % 3] for n in N]}
    corpus = run_init(columns, "--traits", "grade", "--levels", "Not yet,Met,Beyond")
    assert [example.scores for example in corpus.examples[:3]] == [{"grade": 2}, {"grade": 1}, {"grade": 3}]


@pytest.mark.parametrize("stray", [44, 999, "absent"])
def test_a_stray_score_is_reported_and_does_not_stretch_the_scale(run_init, stray):
    with pytest.raises(UserError, match=f"row 2, column 'Ideas': '{stray}' .* 1 to 4"):
        run_init(BASE | {"Ideas": [stray, *BASE["Ideas"][1:]]})


def test_nothing_is_overwritten(run_init, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "sft.yaml").write_text("mine")
    with pytest.raises(UserError, match="overwrites nothing"):
        run_init(BASE)
    assert {path.name: path.read_text() for path in (tmp_path / "study").iterdir()} == {"sft.yaml": "mine"}


@pytest.mark.parametrize(
    ("hardware", "backbone"),
    [
        (Hardware(), {"name": "HuggingFaceTB/SmolLM2-135M-Instruct"}),
        (Hardware(23.6, has_nf4=True), {"name": "Qwen/Qwen3-4B"}),
        (Hardware(15.8, has_nf4=True), {"name": "Qwen/Qwen3-4B", "quantization": "nf4"}),
        (Hardware(15.8), {"name": "Qwen/Qwen3-1.7B"}),
    ],
)
def test_recipes_suit_the_hardware_and_parse(run_init, tmp_path, hardware, backbone):
    run_init(BASE, hardware=hardware)
    assert yaml.safe_load((tmp_path / "study" / "sft.yaml").read_text())["model"]["init_args"]["backbone"] == backbone
    recipes = [Recipe("fit", ["--config", f"study/{name}.yaml"]) for name in ("verifier", "sft", "grpo")]
    assert {recipe.config.data.init_args.path for recipe in recipes} == {str(tmp_path / "essays.xlsx")}


def test_real_tables(real_data, tmp_path):
    table = real_data / "feedback-ell" / "essays.csv"
    cli.run(["init", str(table), "--out", str(tmp_path)])
    corpus = TableDataModule(path=table, rubric=tmp_path / "rubric.yaml").corpus
    assert corpus.rubric.traits == ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
    assert len(corpus.examples) == 782
    with pytest.raises(UserError, match="has no scores"):
        cli.run(["init", str(real_data / "asap" / "valid_set.xlsx"), "--out", str(tmp_path / "unscored")])


def cycle(*values):
    return [values[n % len(values)] for n in N]


def test_a_research_tables_measures_and_demographics_are_not_traits(run_init, capsys):
    like_scores = "grade grade_level SES num_para num_sent grammar_errors Type discourse_type_num math_score year"
    others = {"MTLD": cycle(40, 55, 71), "holistic_ttr": cycle(0.4, 0.5), "FRL": cycle(0, 1), "wpm": cycle(20, 35, 48)}
    traits = dict.fromkeys(("Overall", "Sentence Fluency", "Wit"), cycle(1, 2, 3, 4, 5))
    columns = {"text_id_kaggle": [f"0A{n}F" for n in N], "full_text": BASE["Essay"], **others, **traits}
    corpus = run_init(columns | dict.fromkeys(like_scores.split(), cycle(1, 2, 3, 4, 5)))
    assert (corpus.rubric.traits, corpus.examples[7].id) == (("overall", "sentence_fluency", "wit"), "0A7F")
    assert "cannot tell whether these are scores: FRL, wpm, Wit." in capsys.readouterr().out


def test_columns_that_nothing_tells_apart_are_asked_about(run_init):
    columns = {"Essay": BASE["Essay"], "Inhalt": cycle(1, 2, 3, 4), "Aufbau": cycle(2, 3, 4)}
    with pytest.raises(UserError, match=r"cannot tell which .* 'Alter' \(11 to 13\).*--traits"):
        run_init(columns | {"Alter": cycle(11, 12, 13)})
    assert run_init(columns).rubric.traits == ("inhalt", "aufbau")


@pytest.mark.parametrize(
    "scale",
    [
        *(Scale(4, 9, 0.5), Scale(0, 2, 0.25), Scale(0, 100, 5), Scale(10, 60, 10)),
        *(Scale(-3, 3), Scale(-4, -1), Scale(41, 100), Scale(1, 4, 1 / 3)),
    ],
    ids=str,
)
def test_scales_with_other_steps(run_init, scale):
    corpus = run_init({"Essay": BASE["Essay"], "Score": cycle(*(round(value, 2) for value in scale.values))})
    assert corpus.rubric.tasks["1"].traits == {"score": scale}
    assert [example.scores["score"] for example in corpus.examples] == cycle(*scale.values)


def test_a_column_of_mostly_failed_formulas_is_reported_not_dropped(run_init):
    with pytest.raises(UserError, match="row 3, column 'Voice': '#DIV/0!' is a spreadsheet's error"):
        run_init(BASE | {"Voice": cycle(1, "#DIV/0!", "#DIV/0!", 4, "#DIV/0!")})


PARTS = [f"Part {n % 3} of essay {n // 3} says what I think." for n in N]
WHOLE = [" ".join(PARTS[n - n % 3 :][:3]) for n in N]
ESSAY_IDS, SCORES = [f"E{n // 3}" for n in N], [1 + n // 3 % 4 for n in N]


@pytest.mark.parametrize("ids", [{"essay_id_comp": ESSAY_IDS}, {"id": list(N)}, {}])
def test_a_row_for_each_part_gives_each_whole_essay_once(run_init, ids):
    parts = {"discourse_text": PARTS, "discourse_quality": cycle(1, 2, 3)}
    corpus = run_init(ids | {"full_text": WHOLE, "score": SCORES} | parts)
    assert [(e.text, e.scores) for e in corpus.examples] == [(WHOLE[n], {"score": SCORES[n]}) for n in N[::3]]


@pytest.mark.parametrize("ids", [{"essay_id": ESSAY_IDS}, {}])
def test_a_row_for_each_rater_gives_their_mean(run_init, ids):
    corpus = run_init(ids | {"Essay": WHOLE, "Rater": cycle(1, 2, 3), "Ideas": cycle(1, 2, 4, 4, 4, 3)})
    assert [example.scores for example in corpus.examples] == [{"ideas": 2}, {"ideas": 4}] * 10
    assert corpus.rater_scores[corpus.examples[0].id] == ({"ideas": 1}, {"ideas": 2})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Essay": WHOLE, "Trait": cycle("a", "b", "c"), "Score": cycle(1, 2, 3, 4)}, "a trait needs its own column"),
        ({"essay_id": ESSAY_IDS, "sentence": PARTS, "Score": SCORES}, "join them into one row"),
    ],
)
def test_a_row_for_each_trait_or_sentence_is_refused(run_init, columns, message):
    with pytest.raises(UserError, match=message):
        run_init(columns)
