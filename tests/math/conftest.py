import csv

import pytest

import swim


@pytest.fixture
def read(tmp_path):
    """The DataModule of a table with these columns and rows."""

    def read(header, rows, **options):
        with (tmp_path / "answers.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
        return swim.MathDataModule(path=tmp_path / "answers.csv", **options)

    return read
