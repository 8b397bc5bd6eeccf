"""How a learner is asked for an essay, and for a correction."""

import html
import re
from dataclasses import replace
from typing import Any

from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.prompter import Message
from swim.core.rubric import Rubric
from swim.core.subject import Subject
from swim.domains.l2.guidance import DELETE, GAP, MODES, TEMPLATES, advice

LONGEST_CORRECTION = 32
SPELLED_DELETE = re.compile(rf"\( ?{DELETE} ?\)")
MARKED_SPAN = re.compile(r"\[[^\[\]]+\]")


class L2Prompter(Subject):
    """Whatever is the same for every record is in the system turn, which is computed once.

    Args:
        language: The language being learnt, by its English name. It also chooses the default checker's dictionary.
        show_essay: Put the whole essay before the tutor's turn, as StudentSim does. Without it a guided record is
            the profile, the advice and the excerpt, and a fraction as long.
    """

    kind = "l2"
    modes = MODES
    role = (
        "You are a language learner. Write essays as this learner does, with their usual mistakes. When a tutor shows "
        f"you an excerpt, reply only with the words that should replace the part in [brackets], or with {DELETE} if "
        f"nothing should. [{GAP}] marks a gap."
    )

    def __init__(self, language: str = "English", show_essay: bool = True) -> None:
        super().__init__()
        self.language = language.strip().title()
        self.show_essay = show_essay

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, "language": self.language, "show_essay": self.show_essay}

    def question(self, record: Episode) -> str:
        facts = {
            "Topic": record.problem,
            "Level": record.details.get("level"),
            "Unit": record.details.get("unit"),
            "Words to use": ", ".join(record.details.get("keywords", ())),
        }
        return "\n".join([f"Write in {self.language}.", *(f"{name}: {fact}" for name, fact in facts.items() if fact)])

    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        turns = super().messages(target, rubric)
        if self.show_essay or not target.guided:
            return turns
        return [turns[0], {"role": "user", "content": f"{target.profile}\n\n{turns[-1]['content']}".strip()}]

    def longest_reply(self, target: Episode) -> int | None:
        return LONGEST_CORRECTION if self.greedy(target) else None

    def normalise(self, text: str) -> str:
        """Punctuation and accents count; letter case and spacing do not."""
        text = " ".join(html.unescape(text).lower().split())
        return DELETE if SPELLED_DELETE.fullmatch(text) else text

    def advise(self, record: Episode) -> str:
        return advice(record.mode, record.details["kind"])

    def facts(self, record: Episode) -> str:
        return (
            f"A learner of {self.language} wrote: {record.request}\n"
            f"The kind of error in the brackets: {record.details['kind']}\nThe correction: {record.target}"
        )

    def states_target(self, record: Episode) -> bool:
        """A template is the same whatever the target, so a word such as "the" in it gives nothing away."""
        return record.guidance not in TEMPLATES and super().states_target(record)

    def pose(self, record: Episode) -> Episode:
        """The excerpt to mend is in the guidance, or else it is the answer."""
        if not record.guided or MARKED_SPAN.search(record.guidance + record.request):
            return record
        if not MARKED_SPAN.search(record.answer):
            raise UserError(
                f"Mark what the learner should mend: put it in brackets in the answer, as in 'He [go] home', or write "
                f"[{GAP}] where a word is missing."
            )
        unmarked = MARKED_SPAN.sub(lambda span: span[0][1:-1], record.answer.replace(f"[{GAP}] ", ""))
        return replace(record, turns=(Turn("student", unmarked), *record.turns[1:]), request=record.answer)
