from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swim import AsapDataModule, BaselinePrompter, Corpus, EssayDataModule, EssayPrompter, Example, UserError
from swim.core.rubric import Rubric, Scale, Task
from swim.core.runs import read_mapping
from swim.domains.essays.asap import data as asap_data
from swim.domains.essays.asap.rubric import SCALES
from swim.domains.essays.baselines import REQUEST, describe, own_ladder, spanning, spread_ladder
from tests.asap_sample import write_asap_sample

DESCRIPTORS = read_mapping(asap_data.DESCRIPTORS)
IDEAS = Scale(1, 5, descriptors=("Empty.", "", "Plain.", "Full.", "Deep."))
TASK = Task("Why cats?", {"overall": Scale(0, 8), "ideas": IDEAS}, "Cats purr.")


def essay(name, split, overall, ideas=3):
    return Example(name, "cats", split, f"Essay {name}.", {"overall": overall, "ideas": ideas})


TARGET = essay("target", "test", 7, 4)
VALIDATION = [essay(f"val {score} {copy}", "val", score) for score in range(9) for copy in range(3)]


def prepared(examples=VALIDATION, task=TASK, **options):
    data = EssayDataModule(BaselinePrompter(**options))
    data.corpus = Corpus(Rubric({"cats": task}), [essay("train", "train", 4), TARGET, *examples])
    data.prompter.setup(data)
    return lambda target=TARGET: [turn["content"] for turn in data.prompter.messages(target, data.rubric)]


def test_naive_is_the_trained_models_prompt_and_a_request():
    system, user = (turn["content"] for turn in EssayPrompter().messages(TARGET, Rubric({"cats": TASK})))
    assert prepared()() == [system, f"{user}\n\n{REQUEST}"]


def test_ctp_gives_both_ends_and_srlp_the_targets_level():
    def shown(**options):
        prompt = "".join(prepared(**options)())
        return [text for text in ("Empty.", "Plain.", "Full.", "Deep.", "Low.", "High.") if text in prompt]

    assert shown(method="ctp") == ["Empty.", "Deep."]
    assert shown(method="srlp") == ["Full."]
    assert shown(method="ctp", descriptors={"ideas": ["Low.", "Middle.", "High."]}) == ["Low.", "High."]
    assert prepared(method="ctp")()[0].endswith("Ideas: At the high end: Deep. At the low end: Empty.")


def test_a_level_without_a_descriptor_is_placed_among_its_neighbours():
    assert describe(2, own_ladder(IDEAS)) == 'Better than "Empty." Weaker than "Plain."'
    assert describe(1, {3: "Plain.", 4: "Full."}) == 'Weaker than "Plain."'
    assert describe(0.1 * 3, spread_ladder("abcd", Scale(0, 0.3, 0.1))) == "d"


@pytest.mark.parametrize("task", SCALES)
def test_asap_scores_find_their_raters_descriptor(task):
    for trait, scale in SCALES[task].items():
        if (task, trait) in [("7", "overall"), ("8", "overall")]:
            assert trait not in DESCRIPTORS[task]
            continue
        raters = 2 if task in "78" or (task, trait) == ("1", "overall") else 1
        texts = dict(enumerate(DESCRIPTORS[task][trait], start=scale.min // raters))
        assert max(texts) * raters == scale.max
        assert len(set(texts.values())) == len(texts)
        for score in scale.values:
            level, odd = divmod(score, raters)
            expected = f'Better than "{texts[level]}" Weaker than "{texts[level + 1]}"' if odd else texts[level]
            assert describe(score, spread_ladder(DESCRIPTORS[task][trait], scale)) == expected


def test_asap_descriptors_reach_the_prompt_and_not_the_fingerprint(tmp_path):
    sample = write_asap_sample(tmp_path)
    data = AsapDataModule(path=sample, prompt=BaselinePrompter("srlp", shots=2))
    data.prompter.setup(data)
    target = replace(data.examples("test")[-1], scores={"overall": 40, "conventions": 8})
    assert DESCRIPTORS["8"]["conventions"][3] in data.prompter.messages(target, data.rubric)[-1]["content"]
    assert data.fingerprint == AsapDataModule(path=sample).fingerprint
    assert not any(scale.descriptors for task in data.rubric.tasks.values() for scale in task.traits.values())


@pytest.mark.parametrize("method", ["naive", "ctp", "srlp"])
def test_shots_span_the_validation_scores_and_all_targets_share_them(method):
    chat = prepared(method=method, shots=5)
    turns = chat()
    assert sorted(text[:11] for text in turns[2::2]) == [f"Essay val {score}" for score in (0, 2, 4, 6, 8)]
    for request, text in zip(turns[1::2], turns[2::2], strict=False):
        assert f"Overall: {text[10]} (0-8)" in request
    assert chat(essay("other", "test", 0, 1))[:-1] == turns[:-1]
    assert "Overall: 7 (0-8)" in turns[-1]
    assert ["Cats purr." in turn for turn in turns] == [False, True, *[False] * 10]


def test_no_target_is_shown_its_own_essay():
    copy, other, third = replace(TARGET, id="copy", split="val"), essay("a", "val", 0), essay("b", "val", 1)
    chat = prepared([copy, other, third], shots=2)
    assert sorted(chat()[2::2]) == ["Essay a.", "Essay b."]
    assert chat(other)[2::2] == ["Essay b."]


@given(st.lists(st.integers(0, 8), min_size=5, max_size=30), st.integers(2, 5), st.randoms())
def test_shots_are_distinct_reach_both_ends_and_ignore_the_order_of_rows(scores, count, rng):
    pool = [essay(str(i), "val", score) for i, score in enumerate(scores)]
    rubric = Rubric({pool[0].task: TASK})
    shots = spanning(pool, count, rubric, 0)
    assert len({shot.id for shot in shots}) == count
    assert {min(scores), max(scores)} <= {shot.scores["overall"] for shot in shots}
    assert spanning(rng.sample(pool, len(pool)), count, rubric, 0) == shots


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 28}, "Task cats has 27 validation essays"),
        ({"shots": -1}, "shots must be 0 or more"),
        ({"method": "srlp", "task": Task("", {"overall": Scale(0, 8)})}, "SRLP needs descriptors.* task cats"),
        ({"descriptors": {"idea": ["a", "b"]}}, "one of overall, ideas, but has 2 for idea"),
        ({"descriptors": {"ideas": ["a"]}}, "has 1 for ideas"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(UserError, match=message):
        prepared(**options)
