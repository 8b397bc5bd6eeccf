"""What the user asked of a report, beyond its runs. It imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swim.eval.report.runs import StoredRun


@dataclass(frozen=True)
class NamedScorer:
    """A `--scorer`. `known_as` is what the identity.json of a run that used it would call it, wherever it lay.

    It has no `run` if it is a bare model folder or a Hub name.
    """

    name: str
    source: str
    known_as: str
    run: StoredRun | None = None


@dataclass(frozen=True)
class Request:
    """The options of `swim report`, whose help describes them."""

    scorers: Sequence[NamedScorer] = ()
    data: Sequence[Path] = ()
    language: str = "en-US"
    languagetool: str | None = None
    spacy_model: str | None = None
    sweep: int = 0
    rating_sheet: Path | None = None
    real_text: bool = False
    device: str | None = None
    data_class: type | None = None
    scorer_class: type | None = None
    prompter_class: type | None = None

    @property
    def rating_files(self) -> tuple[Path, ...]:
        """The sheet for raters and its key, if they were asked for."""
        sheet = self.rating_sheet
        return (sheet, sheet.with_stem(f"{sheet.stem}-key")) if sheet else ()
