"""A new subject: pupils spell a dictated word. The log has the columns pupil, day, word and typed."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import swim

COLUMNS = ("pupil", "day", "word", "typed")


class Spelling(swim.Subject):
    role = "Spell each word as this pupil would."
    modes: ClassVar = {
        "tell": swim.Mode("Spell the word out.", withholds=False),
        "hint": swim.Mode("Say where the spelling goes wrong, but not how to mend it.", withholds=True),
    }

    def read(self, path: Path) -> swim.Attempts:
        table = swim.read_table(path, expect=COLUMNS)
        places = [table.require(name, "Rename a column.") for name in COLUMNS]
        episodes, left_out = [], []
        for row in table.rows:
            pupil, day, word, typed = (row.cells[place].strip() for place in places)
            if pupil and day.isdigit() and word and typed:
                episodes.append(swim.Episode(student=pupil, time=int(day), problem=word, key=word, text=typed))
            else:
                left_out.append(swim.LeftOut(f"row {row.number}", "a cell is empty, or the day is no number"))
        return swim.Attempts(episodes, left_out)

    def question(self, episode: swim.Episode) -> str:
        """A pupil hears the word and does not see it, so the model is shown only its consonants."""
        consonants = re.sub(r"(.)\1", r"\1", re.sub("[aeiou]", "", episode.problem))
        return f"The word sounds like: {consonants}"

    def normalise(self, text: str) -> str:
        return text.strip(" .").casefold()

    def profile(self, earlier: Sequence[swim.Episode]) -> str:
        slips = [episode.answer for episode in earlier if self.is_wrong(episode)]
        return f"Misspelt {len(slips)} of {len(earlier)} words. Lately: {', '.join(slips[-3:]) or 'none'}"

    def advise(self, episode: swim.Episode) -> str:
        if episode.mode == "tell":
            return f"It is spelt {episode.key}."
        pairs = zip(episode.answer, episode.problem, strict=False)
        slip = next((place for place, (typed, right) in enumerate(pairs) if typed != right), None)
        return "Count the letters again." if slip is None else f"Look again at letter {slip + 1}."
