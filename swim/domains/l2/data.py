"""Learners' essays as plain records, and each of a teacher's corrections as a guided one."""

import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from swim.core.episode import Episode
from swim.core.errors import UserError, name_some
from swim.core.records import Attempts, LeftOut
from swim.domains.l2 import baselines
from swim.domains.l2.fidelity import error_profile_similarity
from swim.domains.l2.guidance import DELETE, excerpt
from swim.domains.l2.profiles import full_profile, short_profile
from swim.domains.l2.prompts import L2Prompter
from swim.domains.l2.sources import Sources
from swim.domains.l2.table import NAMES
from swim.students.columns import refuse_unknown_fields
from swim.students.data import Baseline, StudentDataModule
from swim.text.checker import WORD, Checker
from swim.text.offline import OfflineChecker

SAMPLE = Path(__file__).parent / "sample" / "writings.xml"
DICTIONARIES = {
    "Czech": "cs_CZ",
    "Danish": "da_DK",
    "Dutch": "nl_NL",
    "English": "en_US",
    "French": "fr_FR",
    "German": "de_DE",
    "Greek": "el_GR",
    "Italian": "it_IT",
    "Norwegian": "nb_NO",
    "Polish": "pl_PL",
    "Portuguese": "pt_BR",
    "Russian": "ru_RU",
    "Spanish": "es_ES",
    "Swedish": "sv_SE",
    "Ukrainian": "uk_UA",
}
ESSAYS_TO_TRY = 20
MOST_MISSPELLINGS = 35
"""Per 100 words, in the median essay. Beginners have under 10, and text in another language over 50."""


class L2DataModule(StudentDataModule):
    """Second-language writing from EFCAMDAT, M2 files or a table of learner, essay and corrected essay.

    Args:
        prompt: The language, and how a record is put to the model.
        checker: Counts the errors that fidelity compares. The default is the offline one, for the prompt's language.
        columns: In a plain table, the column of any part that has an unusual name, as in {learner: Pupil}.
        short_profile: Describe a learner in one line, instead of by statistics and three earlier essays.
        max_train_words: Train on each essay up to the end of the sentence that reaches so many words. Held-out
            essays stay whole.
        max_span_words: Guide only edits with at most so many words on either side. Longer ones are rewrites, which
            nobody could match exactly. Null keeps all.
        excerpt_margin: Characters shown on each side of an error.
        leak_keywords: Put words of the essay to be predicted in its prompt, misspellings and all, as StudentSim does.
        learner_folders: Read M2 files that lie as LEARNER/ESSAY.m2 as whole essays. If not, each file is a learner.
    """

    prompter: L2Prompter

    def __init__(
        self,
        prompt: L2Prompter | None = None,
        checker: Checker | None = None,
        columns: dict[str, str] | None = None,
        short_profile: bool = False,
        max_train_words: int | None = None,
        max_span_words: int | None = 3,
        excerpt_margin: int = 60,
        leak_keywords: bool = False,
        learner_folders: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(prompt=prompt or L2Prompter(), **kwargs)
        self.checker = checker or _default_checker(self.prompter.language)
        self.columns = columns or {}
        self.short_profile = short_profile
        self.max_train_words = max_train_words
        self.max_span_words = max_span_words
        self.excerpt_margin = excerpt_margin
        self.leak_keywords = leak_keywords
        self.learner_folders = learner_folders
        self.error_rates: dict[str, dict[str, float]] = {}
        refuse_unknown_fields(self.columns, list(NAMES))
        for option in ("max_train_words", "max_span_words", "excerpt_margin"):
            if (value := getattr(self, option)) is not None and value < 1:
                raise UserError(f"--data.{option} must be at least 1, not {value}.")

    def attempts(self) -> Attempts:
        sources = Sources(self.path or SAMPLE, self.columns, self.learner_folders)
        counts = sources.count()
        wanted, records, left_out = self.needed(counts), [], sources.left_out
        for writing in sources.writings(wanted):
            marked = writing.parse()
            if not WORD.search(marked.text):
                left_out.append(LeftOut(writing.where, "it has no words"))
                continue
            details = {name: getattr(writing, name) for name in ("level", "band", "unit", "nationality", "grade")}
            details["edits"] = [astuple(edit) for edit in marked.edits]
            answer: dict[str, Any] = {"problem": writing.topic, "text": marked.text, "key": marked.corrected}
            records.append(Episode(student=writing.learner, time=writing.time, details=details, **answer))
        notes = [f"{counts.total():,} writings by {len(counts):,} learners; those of {len(wanted):,} were read."]
        notes.append(f"Fidelity compares errors as found by {self.checker.name}.")
        if not self.path:
            notes.append("The bundled sample is synthetic: a model wrote its essays and their corrections.")
        return Attempts(records, left_out, sources.notes + notes)

    def prepare(self, records: Sequence[Episode]) -> list[Episode]:
        return [self._prepared(record) for record in records]

    def profile(self, earlier: Sequence[Episode], upcoming: Episode | None) -> str:
        return short_profile(earlier) if self.short_profile else full_profile(earlier, upcoming)

    def is_public(self, profile: str, records: Sequence[Episode]) -> bool:
        return profile == short_profile(records)

    def corrections(self, records: Sequence[Episode]) -> list[Episode]:
        guided = []
        for record in records:
            for start, end, right, kind in record.details["edits"]:
                wrong = record.answer[start:end]
                words = max(len(wrong.split()), len(right.split()))
                # R ignores letter case, so it would score a mere copy of a wrongly cased word as mended.
                is_visible = self.prompter.normalise(wrong) != self.prompter.normalise(right)
                if is_visible and words <= (self.max_span_words or words):
                    request = excerpt(record.answer, start, end, self.excerpt_margin)
                    details = record.details | {"kind": kind, "wrong": wrong}
                    guided.append(record.corrected(right or DELETE, request=request, details=details))
        return guided

    def fidelity(self, records: Sequence[Episode], answers: Sequence[str]) -> list[float]:
        real = self._rates([record.answer for record in records])
        return list(map(error_profile_similarity, self._rates(answers), real))

    def baselines(self) -> dict[str, Baseline]:
        return super().baselines() | {
            "blank": baselines.blank,
            "other_learner": partial(baselines.other_learner, self),
            "same_learner": partial(baselines.same_learner, self),
            "lookup": partial(baselines.lookup, self),
        }

    def setup(self, stage: str) -> None:
        """A missing dictionary, a silent server or the wrong language should show before training, not after it."""
        super().setup(stage)
        if stage == "predict":
            return
        records = self.found.records
        rates = self._rates([record.answer for record in records[:: 1 + len(records) // ESSAYS_TO_TRY]])
        if rates and (misspelt := median(rate.get("misspelling", 0) for rate in rates)) > MOST_MISSPELLINGS:
            raise UserError(
                f"The checker, {self.checker.name}, finds {misspelt:.0f} of 100 words misspelt in these essays, so "
                "they must be in another language. Name it, as in --data.prompt.language Spanish, and give any "
                "--data.checker the same language."
            )

    def _prepared(self, record: Episode) -> Episode:
        if self.leak_keywords:
            record = replace(record, details=record.details | {"keywords": _keywords(record.answer)})
        if self.max_train_words and record.split == "train" and not record.guided:
            record = replace(record, text=_opening(record.answer, self.max_train_words))
        return record

    def _rates(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Every method is compared with the same real essays, which a server should check once."""
        new = [text for text in dict.fromkeys(texts) if text not in self.error_rates]
        self.error_rates |= zip(new, (rates.by_issue_type for rates in self.checker.rates_of(new)), strict=True)
        return [self.error_rates[text] for text in texts]


def _default_checker(language: str) -> Checker:
    if language not in DICTIONARIES:
        raise UserError(
            f"--data.prompt.language is {language!r}, but there is a default checker only for "
            f"{name_some(DICTIONARIES)}. Name one of those, or a dictionary: --data.checker swim.OfflineChecker "
            "--data.checker.language hu_HU."
        )
    return OfflineChecker(DICTIONARIES[language])


def _keywords(essay: str) -> list[str]:
    words = WORD.findall(essay)
    distinct: dict[str, str] = {}
    for word in words:
        if len(word) >= 3 and word.lower() not in ENGLISH_STOP_WORDS:
            distinct.setdefault(word.lower(), word)
    return list(distinct.values())[: min(max(len(words) // 10, 3), 7)]


def _opening(essay: str, words: int) -> str:
    ends = (word.end() for word in list(re.finditer(r"\S+", essay))[words - 1 :] if word[0][-1] in ".!?")
    return essay[: next(ends, len(essay))]
