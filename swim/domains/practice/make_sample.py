"""Write the bundled sample: invented students who learn and forget cloze sentences, as DataShop would export them.

Run it with `python -m swim.domains.practice.make_sample`.
"""

import gzip
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import exp, log
from pathlib import Path
from random import Random

SAMPLE = Path(__file__).parent / "sample" / "transactions.txt.gz"
STUDENTS = 90
DELAYS = timedelta(minutes=2), timedelta(days=1), timedelta(days=3)
HEADER = "Anon Student Id", "Time", "Level (Unitname)", "Problem Name", "Outcome", "Input", "KC (Sentence)"
SENTENCES = {
    "Water vapour turns into droplets by {} when the air is {}.": (
        "condensation evaporation rain",
        "cooled heated wet",
    ),
    "A {} measures the {} of the air.": ("barometer thermometer gauge", "pressure temperature weight"),
    "Rock that forms from cooling {} is called {}.": ("magma water ash", "igneous volcanic metamorphic"),
    "A river drops its {} at its mouth and builds a {}.": ("sediment water rocks", "delta dam beach"),
    "The {} of the Earth's axis causes the {}.": ("tilt spin length", "seasons tides days"),
    "Most weather happens in the {}, the {} layer of air.": ("troposphere stratosphere sky", "lowest top thickest"),
    "A {} leaves a ridge of rubble known as a {}.": ("glacier volcano landslide", "moraine dune hill"),
    "The point on the {} above an earthquake is its {}.": ("surface fault map", "epicentre focus peak"),
    "An {} is a layer of rock that holds {}.": ("aquifer oasis ore", "groundwater oil fossils"),
    "Lines of {} run parallel to the {}.": ("latitude longitude altitude", "equator poles horizon"),
}
"""For each blank, its key and then two likely mistakes."""


def cloze(sentence: str, blank: int) -> str:
    return sentence.format(
        *("_____" if i == blank else words.split()[0] for i, words in enumerate(SENTENCES[sentence]))
    )


def attempts(number: int, ease: dict[tuple[str, int], float], rng: Random) -> Iterator[tuple[str, ...]]:
    """Each meeting leaves a trace that fades as a power of its age, and recall follows their sum."""
    practice = [sentence for sentence in SENTENCES for _ in range(rng.choice([0, 2, 4, 6]))]
    units = {"Practice": (timedelta(), practice), "Posttest": (DELAYS[number % len(DELAYS)], [*SENTENCES] * 2)}
    now, ability = datetime(2024, 10, 7, 9) + timedelta(hours=number), rng.gauss(0, 0.8)
    met: list[tuple[str, int, datetime]] = []
    for unit, (pause, sentences) in units.items():
        now += pause
        for sentence in rng.sample(sentences, len(sentences)):
            now += timedelta(seconds=rng.randint(8, 30))
            blank = rng.randrange(2)
            key, *mistakes = SENTENCES[sentence][blank].split()
            ages = [((now - then).total_seconds(), gap == blank) for seen, gap, then in met if seen == sentence]
            memory = sum((60 if same_blank else 15) * age**-0.35 for age, same_blank in ages)
            if unit == "Practice" and rng.random() < 0.1:
                outcome, typed = "STUDY", ""
            elif rng.random() < 1 / (1 + exp(-ability - ease[sentence, blank] - log(1 + memory))):
                outcome, typed = "CORRECT", key
            else:
                outcome, typed = "INCORRECT", rng.choices([*mistakes, key[:2] + key[3:], "[timeout]"], [5, 2, 1, 2])[0]
            met.append((sentence, blank, now))
            skill = f"sentence {list(SENTENCES).index(sentence) + 1}"
            yield f"generated{number:02}", str(now), unit, cloze(sentence, blank), outcome, typed, skill, key


def main(file: Path) -> None:
    rng = Random(0)
    ease = {(sentence, blank): rng.gauss(-1.5, 0.7) for sentence in SENTENCES for blank in range(2)}
    rows = [(*HEADER, "CF (Correct Answer)"), *(row for n in range(STUDENTS) for row in attempts(n, ease, rng))]
    file.write_bytes(gzip.compress("".join("\t".join(row) + "\n" for row in rows).encode(), mtime=0))


if __name__ == "__main__":
    main(SAMPLE)
