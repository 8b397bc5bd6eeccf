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
        return self.resume([replace(self.problems[seed % len(self.problems)], seed=seed) for seed in seeds])

    def resume(self, episodes: Sequence[Episode]) -> list[Episode]:
        """Go on with these episodes alone, such as those not yet solved. The student speaks wherever they are due."""
        due = {row: e for row, e in enumerate(episodes) if not e.turns or e.turns[-1].speaker == "tutor"}
        replies = dict(zip(due, self.student.act(list(due.values())) if due else (), strict=True))
        self.episodes = [e.then(replies[row]) if row in due else e for row, e in enumerate(episodes)]
        return list(self.episodes)

    def step(self, turns: Sequence[Turn | str]) -> list[Episode]:
        """The episodes after a turn of the tutor in each, and the student's reply to it."""
        if len(turns) != len(self.episodes):
            raise UserError(f"`step` takes a turn for each of the {len(self.episodes)} episodes, not {len(turns)}.")
        said = (Turn("tutor", turn) if isinstance(turn, str) else turn for turn in turns)
        return self.resume([self._told(episode, turn) for episode, turn in zip(self.episodes, said, strict=True)])

    def grades(self) -> list[float]:
        """How right the student's latest answer is in each episode, from 0 to 1."""
        if type(self.subject).grade is Subject.grade and any(episode.key is None for episode in self.episodes):
            raise UserError("An episode has no key, so its answers cannot be graded. Give it the right answer as key.")
        return [self.subject.grade(episode, episode.turns[-1].text) for episode in self.episodes]

    def _told(self, episode: Episode, turn: Turn) -> Episode:
        """At a tutor's first turn, a subject may add a request such as "Move again", and take away a hint."""
        if len(episode.turns) > 1:
            return episode.then(turn)
        first, advised = self.subject.pose(replace(episode, turns=())), self.subject.pose(episode.then(turn))
        withdrawn = first.details.keys() - advised.details.keys()
        details = {name: value for name, value in episode.details.items() if name not in withdrawn}
        return replace(episode.then(turn), request=advised.request, details=details)
