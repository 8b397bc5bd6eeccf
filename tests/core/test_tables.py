import csv
import io
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from swim.core.errors import UserError
from swim.tables import formats as table_formats
from swim.tables.reading import read_table

HEADER = ["id", "Essay", "ideas"]
ROWS = [["007", 'The café’s “best”, I said; "yes".\nA new line', "2.5"], ["1E5", "@CAPS1, hi", ""], ["3", "No", "4"]]  # noqa: RUF001


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_separators_and_encodings_under_a_title(tmp_path, delimiter, encoding):
    rows = [["Essays, year 7"], ["Exported", "today"], [], HEADER, ROWS[0], ["", "", ""], *ROWS[1:]]
    table = read_table(save(tmp_path / "t.csv", delimited(rows, delimiter).encode(encoding)))
    assert table.columns == HEADER
    assert [row.cells for row in table.rows] == ROWS
    assert [row.number for row in table.rows] == [5, 7, 8]


def test_formats_written_by_pandas(tmp_path):
    frame = pd.DataFrame([[i, text, float(score or "nan")] for i, text, score in ROWS], columns=HEADER)
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for name, first_row in {"t.xlsx": 4, "t.parquet": 1, "t.jsonl": 1}.items():
        table = read_table(tmp_path / name)
        assert (table.columns, [row.cells for row in table.rows]) == (HEADER, ROWS)
        assert table.rows[0].number == first_row


def test_only_columns_of_plain_numbers_become_numbers(tmp_path):
    table = read_table(save(tmp_path / "t.csv", "id;score;note\n007;2,5;1\n12;-1;x\n13;;\n"))
    assert [row.values for row in table.rows] == [["007", 2.5, "1"], ["12", -1, "x"], ["13", None, None]]


def test_xlsx_cells_read_as_shown(tmp_path):
    path = workbook(tmp_path / "t.xlsx", essays=[["id", "when", "text"], [7, datetime(2024, 2, 1), "a_x000D_\nb"]])
    book = openpyxl.load_workbook(path)
    book.active["A2"].number_format = "000"
    book.save(path)
    assert read_table(path).rows[0].cells == ["007", "2024-02-01", "a\r\nb"]


def test_sheets(tmp_path):
    path = workbook(tmp_path / "t.xlsx", key=[["code", "meaning"], [1, "low"]], essays=[HEADER, ROWS[2]])
    assert read_table(path, expect=["essay"]).sheet == "essays"
    assert read_table(path, sheet="KEY").columns == ["code", "meaning"]
    with pytest.raises(UserError, match="sheets key, essays"):
        read_table(path)


def test_a_tab_file_without_quoting_keeps_its_rows_and_quotes(tmp_path):
    table = read_table(save(tmp_path / "t.tsv", 'id\ttext\n1\t"Never closed\n2\t"Hi," she said\n3\t"a ""b"""\n'))
    assert [row.cells[1] for row in table.rows] == ['"Never closed', '"Hi," she said', 'a "b"']


def test_nested_json_objects_become_columns(tmp_path):
    table = read_table(save(tmp_path / "t.jsonl", '{"text": "a", "scores": {"ideas": 2}}\n\n{"text": "b"}\n'))
    assert table.columns == ["text", "scores.ideas"]
    assert [(row.number, row.cells) for row in table.rows] == [(1, ["a", "2"]), (3, ["b", ""])]


def test_finding_columns(tmp_path):
    table = read_table(save(tmp_path / "t.csv", " WORD choice ,a,a\n1,2,3\n"))
    assert (table.find("word_choice"), table.find("voice")) == (0, None)
    with pytest.raises(UserError, match="2 columns called 'a'"):
        table.find("a")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,text\n1,"open\n2,b\n', "row 2: a cell opens with a quotation mark"),
        ("t.csv", "id,text,n\n1,a,2\n2,b, c,3\n3,d,4\n", "row 3 has 4 cells"),
        ("t.csv", "name,class,note\nAl,7,\nBo Lee, Jr.,7,\nCy,8,\n", "row 3 has 4 cells"),
        ("t.csv", "name,text\nBo Lee, Jr.,a\nAl,b\nCy,c\n", "row 2 has 3 cells"),
        ("t.csv", "id,text\n", "no rows"),
        ("t.csv", "", "no rows"),
        ("t.csv", "id,text\n1," + "a" * 1_000_001, "row 2.*limit of 1,000,000"),
        ("t.csv", b"PK\x03\x04\0\0", "not a text file"),
        ("t.jsonl", '{"a": 1}\n[1]\n', "row 2: not a JSON object"),
        ("t.xlsx", "id,text\n", "cannot be read"),
        ("t.parquet", "id,text\n", "cannot be read"),
        ("t.xls", "x", "Save it as .xlsx"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read_table(save(tmp_path / name, content))


def test_limits_on_rows_and_size(tmp_path, monkeypatch):
    path = save(tmp_path / "t.csv", "id,text\n" + "1,a\n" * 3)
    monkeypatch.setattr(table_formats, "MAX_ROWS", 3)
    assert len(read_table(path).rows) == 3
    monkeypatch.setattr(table_formats, "MAX_ROWS", 2)
    with pytest.raises(UserError, match="more than 2 rows"):
        read_table(path)
    monkeypatch.setattr(table_formats, "MAX_FILE_BYTES", 5)
    with pytest.raises(UserError, match="MB; the limit"):
        read_table(path)


def test_kaggles_mixed_encoding_and_unclosed_quote_lose_no_row(real_data):
    assert len(read_table(real_data / "asap" / "training_set_rel3.tsv").rows) == 12_978


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Moja szkoła jest duża i bardzo ją lubię. Często chodzę też do księgarni."),
        ("cp1250", "Naše škola je velká a učitelé jsou přátelští."),
        ("cp1251", "Моя школа очень большая."),
        ("cp1252", "Mañana iré a la escuela, ¿y tú? El niño pequeño está aquí."),
        ("cp1252", "Très bien, à bientôt. Où est la fenêtre?"),
        ("cp1252", "La mia scuola è molto grande, però non è così bella come la città."),
        ("cp1254", "Öğrenciler bugün okula gitti ve çok çalıştı."),  # noqa: RUF001
        ("cp932", "私の学校はとても大きいです。"),
        ("utf-16-le", "The café is closed."),
    ],
)
def test_code_pages(tmp_path, encoding, text):
    path = save(tmp_path / "t.csv", delimited([["id", "text"], [1, text]], ";").encode(encoding))
    assert read_table(path).rows[0].cells == ["1", text]


@pytest.mark.parametrize(
    ("upper", "lower", "columns"),
    [
        ("id,Essay,Scores,,,", ",,Ideas,Voice,Style,Tone", "id,Essay,Ideas,Voice,Style,Tone"),
        ("id,Essay,Ideas,,Voice,", ",,R1,R2,R1,R2", "id,Essay,Ideas R1,Ideas R2,Voice R1,Voice R2"),
        (",,Ideas,,Voice,", "id,Essay,R1,R2,R1,R2", "id,Essay,Ideas R1,Ideas R2,Voice R1,Voice R2"),
        ("About,,Scores,,,", "id,Essay,a,b,c,d", "id,Essay,a,b,c,d"),
    ],
)
def test_a_header_of_two_rows(tmp_path, upper, lower, columns):
    rows = [upper.split(","), lower.split(","), [1, "One", 1, 2, 3, 4], [2, "Two", 4, 3, 2, 1]]
    for path in (save(tmp_path / "t.csv", delimited(rows)), workbook(tmp_path / "t.xlsx", essays=rows)):
        table = read_table(path, expect=["id", "essay"])
        assert (table.columns, [row.number for row in table.rows]) == (columns.split(","), [3, 4])
