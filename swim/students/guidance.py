"""Who writes the tutor's turns that simulators are trained on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from swim.core.episode import Episode
from swim.core.subject import Mode, Subject


class Adviser(Protocol):
    """What a writer is given of the students' DataModule."""

    @property
    def prompter(self) -> Subject: ...

    @property
    def modes(self) -> dict[str, Mode]: ...

    def advise(self, record: Episode) -> str: ...


class GuidanceWriter(ABC):
    """Writes the tutor's turn."""

    @abstractmethod
    def write(self, drafts: Sequence[Episode], data: Adviser) -> list[str]:
        """Advice for each draft, in its mode and towards its target; "" where there is none."""


class Templates(GuidanceWriter):
    """The subject's own sentences, which need no model."""

    def write(self, drafts: Sequence[Episode], data: Adviser) -> list[str]:
        return [data.advise(draft) for draft in drafts]
