"""Guidance that a model writes."""

from collections.abc import Sequence

from swim.core.episode import Episode
from swim.students.chat_model import ChatModel
from swim.students.guidance import Adviser, GuidanceWriter

WITHHOLD = "Do not state the right answer, or anything equal to it."


class WrittenGuidance(GuidanceWriter):
    """The model is told the target, so its advice cannot move it.

    Args:
        model: The writer.
    """

    def __init__(self, model: ChatModel) -> None:
        self.model = model

    def write(self, drafts: Sequence[Episode], data: Adviser) -> list[str]:
        def prompt(draft: Episode) -> str:
            mode = data.modes[draft.mode]
            rules = " ".join([mode.brief, *([WITHHOLD] if mode.withholds else []), "Write only what you would say."])
            return f"You are tutoring a student who has made a mistake.\n\n{data.prompter.facts(draft)}\n\n{rules}"

        return self.model.ask([prompt(draft) for draft in drafts])
