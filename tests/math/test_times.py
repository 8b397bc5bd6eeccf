import pytest

import swim


def order(data):
    return [int(record.answer) for record in sorted(data.found.records, key=lambda record: record.time)]


@pytest.mark.parametrize(
    ("columns", "moments"),
    [
        ("date,time", [("2024-03-09", "9:05"), ("2024-03-09", "23:50"), ("2024-03-10", "0:10")]),
        ("Answered on,Time", [("13.03.2024", "9:05 AM"), ("13.03.2024", "1:05 PM"), ("01.04.2024", "8:00 AM")]),
        ("date,end_time", [("2024-03-09 00:00:00", t) for t in ("08:00:01", "08:00:02", "10:00:00")]),
        ("date,time of day", [("9 March 2024", t) for t in ("12:00 CET", "7:00 EST", "5:00 PST")]),
        ("date of birth,time", [("2010-01-03", "9:00"), ("2010-01-02", "10:00"), ("2010-01-01", "11:00")]),
    ],
)
def test_a_date_and_a_time_of_day_in_two_columns(read, columns, moments):
    rows = [["a", "What?", 0, number, *moments[number]] for number in (2, 0, 1)]
    assert order(read(f"student,problem,key,answer,{columns}", rows)) == [0, 1, 2]


def test_two_dates_that_could_go_with_the_time_of_day(read):
    columns, rows = (
        "student,problem,key,answer,set,done,time",
        [["a", "What?", 0, 0, "2024-03-01", "2024-03-09", "9:00"]],
    )
    with pytest.raises(swim.UserError, match="Name one with"):
        order(read(columns, rows))
    assert read(columns, rows, columns={"time": "done"}).found.records[0].time == 1709974800


def test_a_student_who_answered_everything_on_one_date_is_split_by_row(read):
    rows = [[name, f"What is {n}?", n, n, f"2024-03-0{day}"] for n in range(10) for day, name in enumerate("ab", 1)]
    data = read("student,problem,key,answer,date", rows, students=2)
    assert [record.answer for record in data.records("test")] == ["8", "9"] * 2
    assert "2 students' rows all have one time" in " ".join(data.corpus.notes)
