"""The tutors that a user brings to a trial, what they are shown, and the two that take part in every one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from swim.core.agent import Agent, turn_seed
from swim.core.episode import Episode, Turn
from swim.core.prompter import Message
from swim.lm.api import ChatAPI

ROLES = {"student": "user", "tutor": "assistant"}


class Conversation(list[Message]):
    """An episode as a tutor sees it: a `system` message with the problem, then the turns. The student is the `user`.

    Attributes:
        problem: What the student was asked.
        key: The right answer, where there is one. It is in none of the messages.
        seed: For a tutor that draws at random. Every tutor gets the same at this turn.
    """

    def __init__(self, episode: Episode) -> None:
        asked_next = f"\n\nAfter your message the student reads: {episode.request}" if episode.request else ""
        super().__init__([{"role": "system", "content": f"The student's problem:\n{episode.problem}{asked_next}"}])
        self.extend({"role": ROLES[turn.speaker], "content": turn.text} for turn in episode.turns)
        self.problem = episode.problem
        self.key = episode.key
        self.seed = turn_seed(episode)


TutorFunction = Callable[[Conversation], str]


@dataclass
class ChatTutor(ChatAPI, Agent):
    """A tutor at an OpenAI-compatible endpoint. It is sent the problem and what the simulated student has said.

    Args:
        system: Its instructions, which come before the problem in the system message.
        temperature: For its messages.
        max_tokens: The longest message.
        show_key: Also send the right answer.
        show_profile: Also send the student's profile, which is made from a real student's work.
    """

    system: str = ""
    temperature: float = 1.0
    max_tokens: int = 1024
    show_key: bool = False
    show_profile: bool = False

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        chats, seeds = list(map(self._chat, episodes)), list(map(turn_seed, episodes))
        return [
            Turn("tutor", text, finished=reply.finished)
            if (text := reply.text or reply.declined)
            else Turn("tutor", "", fault=f"{reply.problem}: {reply.detail}")
            for reply in self.ask(chats, seeds, self.max_tokens, self.temperature)
        ]

    def _chat(self, episode: Episode) -> list[Message]:
        problem, *turns = Conversation(episode)
        profile = episode.profile or ", ".join(f"{trait} {score}" for trait, score in episode.scores.items())
        parts = [
            self.system,
            problem["content"],
            self.show_key and episode.key and f"The right answer: {episode.key}",
            self.show_profile and profile and f"The student's profile:\n{profile}",
        ]
        return [{"role": "system", "content": "\n\n".join(part for part in parts if part)}, *turns]


def silent(conversation: Conversation) -> str:
    """The student simply tries again."""
    return ""


def tells(conversation: Conversation) -> str:
    """An essay has no answer to give away, so it is told the goal and nothing about how to get there."""
    return "Write it again, for the top score." if conversation.key is None else f"The answer is {conversation.key}."


CONTROLS: dict[str, TutorFunction] = {"silent": silent, "tells": tells}
