import csv
import gzip
import hashlib
import shutil
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from swim.core.errors import UserError
from swim.core.rubric import Scale
from swim.domains.essays.asap import downloads as asap_downloads
from swim.domains.essays.asap import files as asap_files
from swim.domains.essays.asap.data import AsapDataModule
from tests.asap_sample import COLUMNS, write_asap_sample

TABLE, DESCRIPTIONS = "training_set_rel3.tsv", "Essay_Set_Descriptions.zip"
ARTS_FILES = {"train": "total_train.csv", "val": "total_dev.csv", "test": "total_test.csv"}
TRAITS = (
    *("overall", "content", "prompt_adherence", "language", "narrativity"),
    *("organization", "conventions", "word_choice", "sentence_fluency"),
)


def read(path, **options):
    return AsapDataModule(path=path, **options).corpus


def by_id(corpus):
    return {example.id: example for example in corpus.examples}


def edit_essay(folder, essay, /, **cells):
    rows = [line.split(b"\t") for line in (folder / TABLE).read_bytes().split(b"\r\n")]
    row = next(row for row in rows if row[0] == essay.encode())
    for column, value in cells.items():
        row[COLUMNS.index(column)] = value if isinstance(value, bytes) else str(value).encode()
    (folder / TABLE).write_bytes(b"\r\n".join(b"\t".join(row) for row in rows))


def rewrite(file, change):
    file.write_bytes(change(file.read_bytes()))


def without_last_line(content):
    return b"".join(content.splitlines(keepends=True)[:-1])


def write_csv(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_arts(folder, corpus, separator=" ", number=int):
    for split, name in ARTS_FILES.items():
        rows = [
            {"": index, "essay_id": e.id, "prompt_id": e.task, "content_text": f'"{e.text}"', "voice": ""}
            | {t.replace("_", separator): number(e.scores[t]) if t in e.scores else "" for t in TRAITS}
            for index, e in enumerate(corpus.examples)
            if e.split == split
        ]
        write_csv(folder / name, rows)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return write_asap_sample(tmp_path_factory.mktemp("asap"))


@pytest.fixture(scope="module")
def clean(pristine):
    return read(pristine)


@pytest.fixture
def folder(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "asap")


@pytest.fixture
def arts(pristine, tmp_path):
    (tmp_path / "arts").mkdir()
    shutil.copy(pristine / DESCRIPTIONS, tmp_path / "arts")
    return tmp_path / "arts"


@pytest.fixture
def served(folder, tmp_path, monkeypatch):
    """Moves all that Kaggle does not supply out of `folder`, to a server on loopback."""
    root = tmp_path / "served"
    root.mkdir()
    for item in [*folder.glob("Prompt-*"), *folder.glob("fold_*")]:
        shutil.move(item, root)
    checksums = {name: hashlib.sha256((root / name).read_bytes()).hexdigest() for name in asap_downloads.SHA256}
    monkeypatch.setattr(asap_downloads, "SHA256", checksums)
    monkeypatch.setattr(asap_downloads.pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        for address in ("SCORES_URL", "FOLDS_URL"):
            monkeypatch.setattr(asap_downloads, address, f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield root
        server.shutdown()


@pytest.fixture(autouse=True, scope="module")
def no_real_addresses():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asap_downloads, "SCORES_URL", None)
        patch.setattr(asap_downloads, "FOLDS_URL", None)
        yield


@pytest.fixture(scope="module")
def real(real_data):
    return read(real_data / "asap")


@pytest.fixture(scope="module")
def expected(real_data):
    with gzip.open(real_data / "asap-expected" / "asap.tsv.gz", "rt", encoding="utf-8", newline="") as stream:
        return {
            row["essay_id"]: (row["essay_set"], row["essay"], {t: int(row[t]) for t in TRAITS if row[t]})
            for row in csv.DictReader(stream, delimiter="\t")
        }


def test_real_essays_have_the_expected_text_and_scores(real, expected):
    assert {e.id: (e.task, e.text, e.scores) for e in real.examples} == expected
    assert Counter(e.split for e in real.examples) == {"train": 7787, "val": 2593, "test": 2598}
    assert [e.id for e in real.examples if list(e.scores) == ["overall"]] == ["4355", "4365"]
    assert "4355, 4365" in real.notes[0]
    assert not real.left_out


def test_real_tasks_have_the_expected_text(real, real_data):
    for name in "12345678":
        task = real.rubric.tasks[name]
        whole = f"Source Essay\n\n{task.passage}\n\nPrompt\n\n{task.text}" if name in "3456" else task.text
        assert whole == (real_data / "asap-expected" / "tasks" / f"{name}.txt").read_text(encoding="utf-8").strip()


def test_real_table_saved_as_utf8_reads_the_same(real, real_data, tmp_path):
    for item in (real_data / "asap").iterdir():
        if item.name != TABLE:
            (tmp_path / item.name).symlink_to(item)
    text = (real_data / "asap" / TABLE).read_bytes().decode("sloppy-windows-1252")
    (tmp_path / TABLE).write_bytes(text.encode("utf-8-sig"))
    assert read(tmp_path) == real


def test_checksums_are_those_of_the_real_files(real_data):
    folder = real_data / "asap"
    files = [*folder.glob("Prompt-*.csv"), *folder.glob("fold_*/*.txt")]
    found = {file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert found == asap_downloads.SHA256


def test_real_arts_rows_agree_with_the_kaggle_table(real_data, expected, tmp_path):
    with (real_data / "arts" / "fold_0_total_test.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    for start, name in enumerate(ARTS_FILES.values()):
        write_csv(tmp_path / name, rows[start::3])
    corpus = read(tmp_path, descriptions=real_data / "asap" / DESCRIPTIONS)
    assert len(corpus.examples) == len(rows)
    for example in corpus.examples:
        task, text, scores = expected[example.id]
        assert (example.task, example.scores) == (task, scores)
        assert example.text == text or "\ufffd" in example.text
    assert "U+FFFD" in corpus.notes[-1]


def test_rubric_is_the_papers(clean):
    tasks = clean.rubric.tasks
    assert clean.rubric.traits == TRAITS
    overall = [(2, 12), (1, 6), (0, 3), (0, 3), (0, 4), (0, 4), (0, 30), (0, 60)]
    traits = [(1, 6), (1, 6), (0, 3), (0, 3), (0, 4), (0, 4), (0, 6), (2, 12)]
    for name, whole, part, count in zip("12345678", overall, traits, [5, 5, 4, 4, 4, 4, 3, 5], strict=True):
        assert next(iter(tasks[name].traits)) == "overall"
        assert list(tasks[name].traits.values()) == [Scale(*whole)] + [Scale(*part)] * count
    assert tasks["3"].text == "Think about kites.\nSay why they matter."
    assert tasks["3"].passage == "On kites\nOur town was proud of its kites."
    assert tasks["1"].passage == ""


def test_every_essay_has_integer_scores_for_all_its_traits(clean):
    assert (len(clean.examples), clean.left_out, clean.notes) == (80, [], [])
    for example in clean.examples:
        assert list(example.scores) == list(clean.rubric.tasks[example.task].traits)
        assert {type(score) for score in example.scores.values()} == {int}


@pytest.mark.parametrize("fold", [0, 3])
def test_fold_follows_its_id_lists(pristine, fold):
    data = AsapDataModule(path=pristine, fold=fold)
    for split, name in {"train": "train", "val": "dev", "test": "test"}.items():
        assert [e.id for e in data.examples(split)] == (pristine / f"fold_{fold}/{name}_ids.txt").read_text().split()


def test_quotes_and_mixed_encodings(folder):
    texts = {
        "100000": (b'"never closed', '"never closed'),
        "100001": (b'"She said ""no"". "', 'She said "no".'),
        "100002": (b"\x93Wait\x85\x94 I said", "\u201cWait\u2026\u201d I said"),
        "100003": ("He said \u201cgo\u201d twice".encode(), "He said \u201cgo\u201d twice"),
        "100004": (b"NA", "NA"),
    }
    for id_, (stored, _) in texts.items():
        edit_essay(folder, id_, essay=stored)
    essays = by_id(read(folder))
    assert {id_: essays[id_].text for id_ in texts} == {id_: text for id_, (_, text) in texts.items()}


def test_raters_are_summed_and_a_third_replaces_both(folder):
    def ratings(rater, *values):
        return {f"rater{rater}_trait{number}": value for number, value in enumerate(values, start=1)}

    edit_essay(folder, "700000", **ratings(1, 0, 1, 2, 3), **ratings(2, 1, 1, 2, 3))
    edit_essay(folder, "800000", **ratings(3, 1, 2, 3, 4, 5, 6))
    essays = by_id(read(folder))
    assert essays["700000"].scores == {"overall": 0, "content": 1, "organization": 2, "conventions": 6}
    assert essays["800000"].scores == {
        "overall": 0,
        "content": 2,
        "organization": 4,
        "word_choice": 8,
        "sentence_fluency": 10,
        "conventions": 12,
    }


def test_essay_scored_in_two_ways_keeps_only_its_overall_score(folder):
    rewrite(folder / "Prompt-2.csv", lambda content: content + b"200000,6,6,6,6,6\n" + content.splitlines()[-1])
    corpus = read(folder)
    assert by_id(corpus)["200000"].scores == {"overall": 1}
    assert corpus.notes[0].startswith("Essays 200000 keep only their overall score")


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"domain1_score": 31}, "overall score is 31, not a whole number from 0 to 30"),
        ({"domain1_score": 2.5}, "overall score is 2.5, not a whole number"),
        ({"domain1_score": "nan"}, "overall score is nan, not a whole number"),
        ({"domain1_score": ""}, "overall score is '', not a number"),
        ({"rater1_trait1": 2, "rater2_trait1": ""}, "content score is '2' + '', not a number"),
        ({"essay": '" "'}, "no text"),
        ({"essay_set": 9}, "essay set is '9'"),
    ],
)
def test_unusable_essay_is_left_out_with_the_reason(folder, cells, reason):
    edit_essay(folder, "700001", **cells)
    corpus = read(folder)
    [left_out] = corpus.left_out
    assert (left_out.where, len(corpus.examples)) == (f"{TABLE}, essay 700001", 79)
    assert reason in left_out.reason


def test_essay_in_no_id_list_is_left_out(folder):
    rewrite(folder / "fold_0/test_ids.txt", without_last_line)
    [left_out] = read(folder).left_out
    assert (left_out.where, left_out.reason) == (f"{TABLE}, essay 800005", "it is in none of the fold's id lists")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (TABLE, lambda content: content[:-60], "tsv is cut off or damaged at line 81"),
        (TABLE, without_last_line, "tsv is incomplete: it lacks essay 800009"),
        (TABLE, lambda content: content.replace(b"domain1_score", b"score"), "no column domain1_score"),
        (TABLE, lambda content: b"", "no column essay_id"),
        (TABLE, lambda content: content + content.splitlines()[1], "essay 100000 more than once"),
        ("Prompt-3.csv", without_last_line, "3.csv is incomplete: it lacks essay 300009"),
        ("Prompt-3.csv", lambda content: content.replace(b"Language", b"L"), "3.csv has no column language"),
        ("Prompt-3.csv", lambda content: content.decode().encode("utf-16"), "3.csv is not utf-8"),
        ("fold_0/test_ids.txt", lambda content: content + b"100001", "train_ids.txt both list essay 100001"),
        ("fold_0/dev_ids.txt", lambda content: b"<html>", "dev_ids.txt is not a list of essay ids"),
        (DESCRIPTIONS, lambda content: content[:1000], "zip is not a whole zip archive"),
        (DESCRIPTIONS, lambda content: content.replace(b"#2--", b"#9--"), "text of task 2 is missing"),
    ],
)
def test_damaged_file_is_refused(folder, name, change, message):
    rewrite(folder / name, change)
    with pytest.raises(UserError, match=message):
        read(folder)


def test_oversized_file_is_refused(pristine, monkeypatch):
    monkeypatch.setattr(asap_files, "MAX_MEGABYTES", 0)
    with pytest.raises(UserError, match="is over 0 MB"):
        read(pristine)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("valid_set.xlsx", f"has no scores. Give {TABLE}"),
        ("test_set.tsv", f"has no scores. Give {TABLE}"),
        ("training_set_rel3.xlsx", f"folder that holds {TABLE}"),
        (DESCRIPTIONS, f"does not hold {TABLE}"),
        ("fold_0", "holds no ASAP data"),
    ],
)
def test_wrong_file_names_the_right_one(folder, name, message):
    (folder / name).touch()
    with pytest.raises(UserError, match=message):
        read(folder / name)


def test_missing_path_says_where_to_get_the_data(tmp_path):
    for path in (None, tmp_path / "absent"):
        with pytest.raises(UserError, match=r"kaggle\.com/competitions/asap-aes"):
            read(path)


def test_unknown_fold_is_refused():
    with pytest.raises(UserError, match=r"data\.fold must be"):
        AsapDataModule(fold=5)


def test_table_may_be_named_itself(pristine, clean):
    assert read(pristine / TABLE) == clean


def test_archive_need_not_be_extracted(folder, clean):
    with zipfile.ZipFile(folder / "asap-aes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (TABLE, DESCRIPTIONS):
            archive.write(folder / name, name)
            (folder / name).unlink()
    assert read(folder) == read(folder / "asap-aes.zip") == clean


@pytest.mark.parametrize("into", [".", "Essay_Set_Descriptions"])
def test_descriptions_may_be_extracted(folder, clean, into):
    shutil.unpack_archive(folder / DESCRIPTIONS, folder / into)
    (folder / DESCRIPTIONS).unlink()
    assert read(folder) == clean


def test_descriptions_elsewhere_must_be_named(folder, pristine, clean):
    (folder / DESCRIPTIONS).unlink()
    with pytest.raises(UserError, match=r"task texts are missing.*--data\.descriptions"):
        read(folder)
    assert read(folder, descriptions=pristine / DESCRIPTIONS) == clean


def test_absent_files_are_downloaded_once_and_not_into_the_users_folder(folder, served, clean):
    assert read(folder) == clean
    shutil.rmtree(served)
    assert read(folder) == clean
    assert {file.name for file in folder.iterdir()} == {TABLE, DESCRIPTIONS}


def test_download_with_the_wrong_checksum_is_refused(folder, served):
    rewrite(served / "Prompt-4.csv", without_last_line)
    with pytest.raises(UserError, match=r"Prompt-4\.csv \(its checksum"):
        read(folder)


def test_failed_download_says_which_files_to_put_where(folder, served):
    shutil.rmtree(served / "fold_2")
    with pytest.raises(UserError) as error:
        read(folder, fold=2)
    names = [f"fold_2/{split}_ids.txt" for split in ("train", "dev", "test")]
    assert str(error.value).splitlines()[1:] == [f"  {asap_downloads.FOLDS_URL}{n} as {folder / n}" for n in names]


@pytest.mark.parametrize(("separator", "number"), [(" ", int), ("_", float)], ids=["ArTS", "SWIM generation"])
def test_arts_files_give_the_splits(arts, clean, separator, number):
    write_arts(arts, clean, separator, number)
    corpus = read(arts)
    assert (by_id(corpus), corpus.rubric) == (by_id(clean), clean.rubric)
    assert corpus.notes == ["These files hold 80 essays; a published fold holds 12,975."]


def test_arts_fold_is_chosen_among_subfolders(arts, pristine, clean):
    third = read(pristine, fold=3)
    write_arts(arts / "fold_0", clean)
    write_arts(arts / "fold_3", third)
    assert by_id(read(arts, fold=3)) == by_id(read(arts / "fold_3")) == by_id(third) != by_id(clean)
    with pytest.raises(UserError, match="holds one split only"):
        read(arts / "fold_0", fold=3)


def test_arts_files_must_be_whole_and_disjoint(arts, clean):
    write_arts(arts, clean)
    shutil.copy(arts / "total_dev.csv", arts / "total_test.csv")
    with pytest.raises(UserError, match="more than once"):
        read(arts)
    rewrite(arts / "total_test.csv", lambda content: content[:-40])
    with pytest.raises(UserError, match=r"total_test\.csv is cut off"):
        read(arts)
    (arts / "total_test.csv").unlink()
    with pytest.raises(UserError, match=r"lacks total_test\.csv"):
        read(arts)
