"""A conversation with a student over standard input and output."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from io import TextIOWrapper
from itertools import chain

from swim.core.agent import turn_seed
from swim.core.episode import Turn, as_choices
from swim.core.errors import UserError
from swim.core.spelling import clean_text
from swim.tutoring.classroom import Classroom, Conversation

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
"""A terminal would obey these, and not show them."""
COMMAND = re.compile(r"/(?P<name>[a-z]+)(?:\s+(?P<rest>.*))?")
COMMANDS = "/new begins again, /choices A|B|C sets the choices, and /quit ends."


@dataclass
class Chat:
    """The student's replies go to standard output, and all else to standard error.

    Attributes:
        assignment: What an essay writer is asked, unprompted, at the start of each conversation.
        seed: That of the present conversation. Each new one takes the next.
    """

    classroom: Classroom
    student: str
    assignment: str | None
    choices: tuple[str, ...]
    temperature: float
    seed: int
    conversation: Conversation | None = None

    def run(self, problem: str | None = None) -> None:
        """A person can mend a refused line. In a pipe it ends the chat, since the lines after it rely on it."""
        _note(f"You are the tutor of {self.student}. {COMMANDS}")
        if self.assignment:
            _note(f"Task: {self.assignment}")
        opening = self.assignment or problem
        for line in chain([opening] if opening else [], self._typed() if sys.stdin.isatty() else _piped()):
            if line == "/quit":
                return
            try:
                self._take(line)
            except UserError as error:
                if not sys.stdin.isatty():
                    raise
                _note(str(error))

    def _typed(self) -> Iterator[str]:
        with suppress(ImportError):
            import_module("readline")  # gives `input` line editing and a history
        with suppress(EOFError):
            while True:
                yield clean_text(input("Tutor: " if self.conversation else "Problem: "))

    def _take(self, line: str) -> None:
        if not (command := COMMAND.fullmatch(line)):
            self._say(line)
        elif command["name"] == "choices":
            self.choices = as_choices(command["rest"] or "")
        elif command["name"] == "new":
            self.conversation, self.seed = None, self.seed + 1
            self._say(self.assignment or command["rest"] or "")
        else:
            raise UserError(f"There is no command /{command['name']}. {COMMANDS}")

    def _say(self, message: str) -> None:
        if not message:
            return
        if before := self.conversation:
            asked = replace(before, turns=(*before.turns, Turn("tutor", message)), choices=self.choices)
        else:
            asked = Conversation(self.student, message, choices=self.choices)
        episode = replace(self.classroom.episode(asked), seed=self.seed)
        (reply,) = self.classroom.simulator.draw([episode], [turn_seed(episode)], self.temperature)
        self.conversation = replace(asked, turns=(*asked.turns, reply))
        print(f"Student: {CONTROL.sub('', reply.text)}", flush=True)
        if reply.fault or not reply.finished:
            _note(f"({reply.fault or 'cut off at the length limit'})")


def _piped() -> Iterator[str]:
    if isinstance(sys.stdin, TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")
    try:
        yield from map(clean_text, sys.stdin)
    except UnicodeDecodeError as error:
        raise UserError("The input is not UTF-8 text. Save it as that.") from error


def _note(text: str) -> None:
    print(CONTROL.sub("", text), file=sys.stderr)
