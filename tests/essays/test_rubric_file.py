import pytest

from swim.core.errors import UserError
from swim.core.rubric import Scale, Task
from swim.domains.essays.spreadsheet.rubric_file import read_rubric_file

CLEAN = """\
version: 1
traits:
  word_choice:
    min: 1
    max: 2
    step: 0.5
    descriptors:
      2: Précis.
  level:
    levels: [A2, B1]
tasks:
  007:
    text: Say why.
  no:
    passage: Otters float.
    traits: [level]
  1.10:
    traits:
      word_choice: {max: 3}
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rubric.yaml").write_bytes(text.encode(encoding))
    return read_rubric_file(tmp_path / "rubric.yaml")


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("", "", "utf-8"),
        ("\n", "\r\n", "cp1252"),
        ("\n", " \n", "utf-16"),
        ("  ", "\t", "utf-8-sig"),
        (": ", ":\xa0", "utf-8"),
        ("0.5", "0,5", "utf-8"),
        ("word_choice", "Word Choice", "utf-8"),
        ("traits", "Traits", "utf-8"),
        ("[A2, B1]", "A2, B1", "utf-8"),
        ("Say why.", "“Say why.”", "utf-8"),
        ("Say why.", "Say why.  # the spring task", "utf-8"),
    ],
)
def test_hand_typed_forms_mean_the_same(tmp_path, old, new, encoding):
    level = Scale(1, 2, labels=("A2", "B1"))
    assert read(tmp_path, CLEAN.replace(old, new), encoding).tasks == {
        "007": Task("Say why.", {"word_choice": Scale(1, 2, 0.5, descriptors=("", "", "Précis.")), "level": level}),
        "no": Task("", {"level": level}, "Otters float."),
        "1.10": Task("", {"word_choice": Scale(1, 3, 0.5, descriptors=("", "", "Précis.", "", ""))}),
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2\nnew: 1", "line 1: this swim reads version 1"),
        ("step:", "steps:", "line 6: .*`steps`.*Is it `step`"),
        ("step: 0.5", "step: 0.3", "cannot go from 1 up to 2 in steps of 0.3"),
        ("step: 0.5", "step: 0.001", "limit is 201"),
        ("max: 2", "max: two", "line 5: `max` must be a number"),
        ("    max: 2\n", "", "needs `min` and `max`"),
        ("max: 2", "max: 2\n    Max: 3", "line 6: `Max` appears twice"),
        ("2: Précis", "5: Précis", "line 8: .*'5' is not on the scale"),
        ("[level]", "[voice]", "line 16: `voice` is not under `traits`"),
        ("[A2, B1]", "[A2, a2]", "name of its own"),
        ("Say why.", "Say this: why.", r"line 13: not valid YAML.*`text: \|`"),
        ("Say why.", "Answer question #2 in full.", "line 13: YAML would drop"),
    ],
)
def test_mistakes_name_the_line(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_the_example_in_the_docs(tmp_path, pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "your-data.md").read_text(encoding="utf-8")
    tasks = read(tmp_path, page.split("```yaml\n")[1].split("```")[0]).tasks
    assert list(tasks["letter"].traits) == ["ideas", "conventions", "proficiency"]
    assert {name: scale.max for name, scale in tasks["otters"].traits.items()} == {"ideas": 6, "conventions": 4}
