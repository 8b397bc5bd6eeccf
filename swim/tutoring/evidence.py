"""What a simulator's own test has shown it to respond to. No tutor of a trial had a part in that test."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from swim.core.runs import Run, read_mapping, reading, write_json
from swim.eval.intervals import Estimate
from swim.students.results import modes_of, without_split
from swim.tutoring.outcomes import stored_estimate

FILE = "simulator.json"
SHOWN, REACTS, NOT_SHOWN = "Shown", "Shown to react, but not to what is said", "Not shown"
NEVER_REVISED = (
    "This writer was trained on first drafts, and never to revise. After feedback it writes another essay for the same "
    "scores, so a change in score says little about what feedback does for a real writer."
)
DEAF_TO_HINTS = (
    "This simulator has not been shown to use advice that withholds the answer. So a good hint and a poor one may do "
    "equally well here."
)


@dataclass(frozen=True)
class Evidence:
    """The simulator's family and its run's metrics, of which a trial keeps a copy."""

    family: str
    metrics: dict[str, float]

    @classmethod
    def of(cls, family: str, model_dir: Path | None) -> Self:
        run = model_dir and Run(model_dir.parent)
        return cls(family, without_split(read_mapping(run.metrics)) if run and run.finished else {})

    @classmethod
    def read(cls, trial: Path) -> Self:
        with reading(trial / FILE):
            return cls(**read_mapping(trial / FILE))

    def write(self, trial: Path) -> None:
        write_json(trial / FILE, vars(self))

    @property
    def modes(self) -> list[str]:
        return modes_of(self.metrics)

    def leads(self, mode: str) -> list[Estimate | None]:
        """Of advice in this mode over none, and over advice that was meant for another mistake."""
        return [stored_estimate(self.metrics, f"responsiveness_over_{c}", f"/{mode}") for c in ("empty", "shuffled")]

    def reading(self, mode: str) -> str:
        over_none, over_other = (bool(lead and (lead.low or 0) > 0) for lead in self.leads(mode))
        return NOT_SHOWN if not over_none else SHOWN if over_other else REACTS

    @property
    def caution(self) -> str:
        """What to know before deciding anything by a trial of this simulator, if there is such a thing."""
        if self.family == "essays":
            return NEVER_REVISED
        hints = (mode for mode in self.modes if self.metrics.get(f"states_answer/{mode}", 1) < 0.5)
        return DEAF_TO_HINTS if self.family and SHOWN not in map(self.reading, hints) else ""
