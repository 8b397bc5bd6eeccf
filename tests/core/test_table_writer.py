import csv

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swim.core.errors import UserError
from swim.tables.reading import read_table
from swim.tables.writing import WRITERS, write_table

FORMULAS = ["=1+1", "+1", "-x", "@CAPS1 said", " =A1"]
PIECES = [*"=+-@'\",; \t\r\n\0\x0b\x1b\x85\u2028é😀a1", "_x000D_", "_x005F_", "_x0041", "#N/A"]


def test_formulas_stay_text_in_xlsx_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.xlsx", ["=head", "n"], [[text, -1.5] for text in FORMULAS])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=head", *FORMULAS]]
    assert (sheet["B2"].value, sheet["B2"].data_type) == (-1.5, "n")


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_formulas_get_an_apostrophe_in_text_files(tmp_path, name, delimiter):
    write_table(tmp_path / name, ["text", "n"], [[text, -1] for text in FORMULAS])
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, delimiter=delimiter))[1:] == [[f"'{text}", "-1"] for text in FORMULAS]


@pytest.mark.parametrize("suffix", WRITERS)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(texts=st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=1, max_size=4))
def test_any_text_reads_back_the_same(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round_trip{suffix}"
    write_table(path, ["n", "text"], list(enumerate(texts)))
    assert [row.cells for row in read_table(path).rows] == [[str(n), text] for n, text in enumerate(texts)]


def test_a_cell_too_long_for_excel_is_refused_and_the_old_file_kept(tmp_path):
    write_table(tmp_path / "t.xlsx", ["text"], [["a" * 32_767]])
    with pytest.raises(UserError, match=r"row 2, column 'text'.*32,767"):
        write_table(tmp_path / "t.xlsx", ["text"], [["b" * 32_768]])
    assert read_table(tmp_path / "t.xlsx").rows[0].cells == ["a" * 32_767]
    assert [path.name for path in tmp_path.iterdir()] == ["t.xlsx"]


def test_repeated_headers_and_mixed_columns_survive_in_parquet(tmp_path):
    write_table(tmp_path / "t.parquet", ["a", "a"], [[1, 1], [2, "x"]])
    assert pd.read_parquet(tmp_path / "t.parquet").to_dict("list") == {"a": [1, 2], "a_2": ["1", "x"]}


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path / "t.docx", tmp_path / "file" / "t.csv"):
        with pytest.raises(UserError, match="Cannot write"):
            write_table(path, ["a"], [[1]])
