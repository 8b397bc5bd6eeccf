"""Essays of made-up words. Reading a table would need libraries that a bare GPU machine lacks."""

from random import Random
from string import ascii_lowercase

from swim.core.data import SwimDataModule
from swim.core.episode import SPLITS, Episode
from swim.core.records import Corpus
from swim.core.rubric import Rubric, Scale, Task
from swim.domains.essays.prompts import EssayPrompter


class MadeUpEssays(SwimDataModule):
    """Two tasks, as in a batch of ASAP: one about a passage, and one without."""

    def __init__(self, passage_words: int = 0) -> None:
        super().__init__(batch_size=4)
        self.prompter = EssayPrompter()
        self.passage_words = passage_words

    def read(self) -> Corpus:
        rng, traits = Random(0), {"ideas": Scale(1, 4)}
        words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 7))) for _ in range(400)]

        def text(length: int) -> str:
            return " ".join(rng.choices(words, k=length))

        tasks = {"source": Task(text(40), traits, text(self.passage_words)), "free": Task(text(40), traits)}
        examples = [
            Episode(f"{task} {split} {i}", task, split, text(30), {"ideas": 1 + i % 4})
            for task in tasks
            for split in SPLITS
            for i in range(16)
        ]
        return Corpus(Rubric(tasks), examples)
