"""A subject and a student, as a tutor meets them."""

from collections.abc import Sequence
from dataclasses import replace

from swim.core.agent import Agent
from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.subject import Subject


class Env:
    """Plays a batch of episodes. The student speaks first, and replies to each of the tutor's turns.

    Args:
        subject: Grades the student's answers.
        student: Any agent, such as what `swim.load` gives for a simulator's run.
        problems: The episodes to begin from. One may already hold the student's first answer as a turn.
    """

    def __init__(self, subject: Subject, student: Agent, problems: Sequence[Episode]) -> None:
        if not problems:
            raise UserError("An Env needs at least one problem.")
        self.subject = subject
        self.student = student
        self.problems = problems
        self.episodes: list[Episode] = []

    def reset(self, seeds: Sequence[int]) -> list[Episode]:
        """An episode for each seed, up to the student's first answer. The seeds 0, 1, 2 take the problems in turn."""
        return self._answered([replace(self.problems[seed % len(self.problems)], seed=seed) for seed in seeds])

    def step(self, turns: Sequence[Turn | str]) -> list[Episode]:
        """The episodes after a turn of the tutor in each, and the student's reply to it."""
        if len(turns) != len(self.episodes):
            raise UserError(f"`step` takes a turn for each of the {len(self.episodes)} episodes, not {len(turns)}.")
        said = (Turn("tutor", turn) if isinstance(turn, str) else turn for turn in turns)
        return self._answered([episode.then(turn) for episode, turn in zip(self.episodes, said, strict=True)])

    def grades(self) -> list[float]:
        """How right the student's latest answer is in each episode, from 0 to 1."""
        return [self.subject.grade(episode, episode.turns[-1].text) for episode in self.episodes]

    def _answered(self, episodes: list[Episode]) -> list[Episode]:
        waiting = [row for row, e in enumerate(episodes) if not e.turns or e.turns[-1].speaker == "tutor"]
        for row, turn in zip(
            waiting, self.student.act([episodes[row] for row in waiting]) if waiting else (), strict=True
        ):
            episodes[row] = episodes[row].then(turn)
        self.episodes = episodes
        return list(episodes)
