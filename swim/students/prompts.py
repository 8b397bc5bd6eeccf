"""How a record is put to the model, and how its answers are read."""

import html
import re
from string import ascii_uppercase
from typing import Any, ClassVar, Literal

from swim.core.protocols import Message, Prompter
from swim.core.records import Example
from swim.core.rubric import Rubric
from swim.core.spelling import fold
from swim.students.records import Record

LETTER = re.compile(r"\W*([A-Za-z])(?:[.):].*|\W*)", re.DOTALL)


class StudentPrompter(Prompter):
    """All that is needed of a domain once its data is gone. A run stores its `kind` and its constructor's arguments.

    Args:
        order: Which part comes first. Records that agree on it are batched together, and it is computed once.
        show_choices: `hidden` scores each choice as the reply without showing any, so that the list cannot give the
            answer away. `listed` shows them. `lettered` shows them under letters, and the reply is a letter.
    """

    kind: ClassVar[str] = "students"
    role: ClassVar[str] = "Answer as this student would."

    def __init__(
        self,
        order: Literal["profile_first", "problem_first"] = "profile_first",
        show_choices: Literal["hidden", "listed", "lettered"] = "hidden",
    ) -> None:
        self.order = order
        self.show_choices = show_choices

    def __init_subclass__(cls) -> None:
        """Under its parent's kind, a subclass would be loaded as the parent."""
        if "kind" not in vars(cls) or not cls.__module__.startswith("swim."):
            cls.kind = f"{cls.kind}:{cls.__name__}"

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, "order": self.order, "show_choices": self.show_choices}

    def question(self, record: Record) -> str:
        """The problem as the model sees it."""
        return record.problem

    def options(self, record: Record) -> tuple[str, ...]:
        """What `record.expected` is chosen among; nothing if it is written freely."""
        return (record.guided and record.target_choices) or record.choices

    def normalise(self, text: str) -> str:
        """The same for answers that count as equal. Every method's replies, and the truth, go through it."""
        return fold(html.unescape(text))

    def states_target(self, record: Record) -> bool:
        """Whether the record's guidance gives its target away."""
        wanted = re.escape(fold(record.expected))
        return bool(wanted and re.search(rf"(?<!\w){wanted}(?!\w)", fold(record.guidance)))

    def pose(self, record: Record) -> Record:
        """Complete a record that a user of the simulator made, or raise a `UserError` if it makes no sense."""
        return record

    def shared(self, record: Record) -> str:
        """The same for records whose prompts begin alike."""
        return record.student if self.order == "profile_first" else record.problem

    def messages(self, target: Example, rubric: Rubric) -> list[Message]:
        assert isinstance(target, Record)
        parts = [target.profile, self.question(target)]
        first_options = target.choices if target.guided else self.options(target)
        opening = _paragraphs(*(parts if self.order == "profile_first" else parts[::-1]), self._menu(first_options))
        turns = [("system", self.role), ("user", opening)] if self.role else [("user", opening)]
        if target.guided:
            tutor = _paragraphs(target.guidance, target.request, self._menu(self.options(target)))
            turns += [("assistant", self._spell(target.answer, first_options)), ("user", tutor)]
        return [{"role": role, "content": content} for role, content in turns]

    def choices(self, target: Example) -> tuple[str, ...]:
        assert isinstance(target, Record)
        options = self.options(target)
        return tuple(self._spell(option, options) for option in options)

    def greedy(self, target: Example) -> bool:
        assert isinstance(target, Record)
        return target.guided

    def measures_likelihood(self, target: Example) -> bool:
        return bool(target.text) and not self.greedy(target)

    def reply(self, record: Record) -> str:
        """`record.expected` as the model should write it."""
        lettered = self.show_choices == "lettered"
        return self._spell(record.expected, self.options(record)) if lettered else record.expected

    def read(self, record: Record, reply: str) -> str:
        """The answer that a model's reply stands for."""
        reply = reply.rpartition("</think>")[2].strip()
        if self.show_choices == "lettered" and (letter := LETTER.fullmatch(reply)):
            return dict(zip(ascii_uppercase, self.options(record), strict=False)).get(letter[1].upper(), reply)
        return reply

    def _spell(self, answer: str, options: tuple[str, ...]) -> str:
        lettered = self.show_choices == "lettered" and answer in options and len(options) <= len(ascii_uppercase)
        return ascii_uppercase[options.index(answer)] if lettered else answer

    def _menu(self, options: tuple[str, ...]) -> str:
        if not options or self.show_choices == "hidden":
            return ""
        if self._spell(options[0], options) == options[0]:
            return "\n".join(["Reply with one of these:", *options])
        return "\n".join(["Reply with one letter:", *(f"{self._spell(o, options)}) {o}" for o in options)])


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
