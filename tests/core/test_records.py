from swim.core.records import LeftOut, describe_left_out


def test_what_was_left_out_is_summarised_by_reason():
    rows = [LeftOut("row 1", "no text"), *(LeftOut(f"row {n}", "no scores") for n in range(2, 2002))]
    assert describe_left_out(rows).splitlines() == [
        "Left out: 2,001",
        "  no scores (2,000): row 2, row 3, row 4 and 1997 more",
        "  no text (1): row 1",
    ]
    lines = describe_left_out([LeftOut("here", f"fault {n}") for n in range(500)]).splitlines()
    assert (len(lines), lines[-1]) == (12, "  other reasons (490)")
    assert describe_left_out([]) == "Nothing was left out."
