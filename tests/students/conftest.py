import csv
from random import Random

import pytest


@pytest.fixture(scope="session")
def quiz(tmp_path_factory):
    """A fourth domain as a plain table: four pupils, each with a favourite wrong answer."""
    rng, path = Random(0), tmp_path_factory.mktemp("quiz") / "quiz.csv"
    colours = ["red", "green", "blue", "pink"]
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["student", "time", "problem", "answer", "key", "choices"])
        for name, favourite in zip(["Ana Ruiz", "Benedict", "Chloe", "Devika"], colours, strict=True):
            for day in rng.sample(range(20), 20):
                key = rng.choice(colours)
                answer = favourite if rng.random() < 0.9 else key
                table.writerow([name, f"2025-03-{day + 1:02}", f"Card {day}?", answer, key, "|".join(colours)])
    return path
