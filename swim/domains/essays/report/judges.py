"""The scorers that judge a report's essays: each run's own verifier, and those that the user adds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import digest, file_hash
from swim.core.rubric import Rubric, Scores
from swim.core.runs import Manifest, find_model_dir
from swim.domains.essays.scorers.loading import KINDS, load_scorer
from swim.eval.report.cache import cached
from swim.eval.report.request import NamedScorer, Request
from swim.eval.report.runs import StoredRun, short_name
from swim.eval.scoring.stored import VERIFIER_FOLDER, fitted_to, scorer_dir

EVALUATOR = "model.evaluator.verifier"
REWARD = "model.rewards.*verifier"


@dataclass(eq=False)
class Judge:
    """One trained scorer.

    Attributes:
        source: Its files, or None if only the scores that runs stored are left of it.
        known_as: What the identities of runs call it.
        asked_for: It was given as `--scorer`.
        known: Its scores so far, by task and text.
    """

    name: str
    source: str | None
    known_as: set[str]
    asked_for: bool = False
    known: dict[tuple[str, str], Scores] = field(default_factory=dict, repr=False)

    @cached_property
    def manifest(self) -> Manifest | None:
        return Manifest.read(scorer_dir(self.source)) if self.source and find_model_dir(self.source) else None

    @cached_property
    def content(self) -> str:
        """The same for a verifier and for the copies that generators carry."""
        if not (self.source and Path(self.source).is_dir()):
            return min(self.known_as)
        folder = scorer_dir(self.source) if self.manifest else Path(self.source)
        return digest([file_hash(file) for file in sorted(folder.iterdir()) if file.is_file()])

    @property
    def fitted_to(self) -> str:
        return fitted_to(self.source) if self.source else "unknown"

    def is_same(self, other: Judge) -> bool:
        by_name = not (self.manifest and other.manifest) and bool(self.known_as & other.known_as)
        return by_name or self.content == other.content

    def rewarded(self, run: StoredRun) -> bool:
        return any(fnmatch(key, REWARD) and v in self.known_as for key, v in run.identity.items())

    def evaluated(self, run: StoredRun) -> bool:
        return run.identity.get(EVALUATOR) in self.known_as

    def learn(self, essays: Iterable[Episode], rubric: Rubric, request: Request) -> None:
        """Score what is new in one go, so that the model is loaded at most once and then let go."""
        is_built_in = self.manifest is None or self.manifest.kind in KINDS
        own_class = None if is_built_in else request.scorer_class
        if self.source is None or not (is_built_in or own_class):
            if self.asked_for:
                raise UserError(f"--scorer {self.source} is not a built-in verifier. Give its class as --scorer-class.")
            return
        source = self.source

        def score(texts: list[tuple[str, str]]) -> list[Scores]:
            print(f"Scoring {len(texts):,} essays with {self.name}", flush=True)
            scorer = load_scorer(source, request.device, own_class, rubric)
            return scorer.score([Episode(str(i), task, "test", text, {}) for i, (task, text) in enumerate(texts)])

        new = list(dict.fromkeys((e.task, e.text) for e in essays if (e.task, e.text) not in self.known))
        lasting = Path(source).is_dir() and not own_class  # what a Hub name or a class stands for can change
        method = "scores", self.content, None if self.manifest else rubric.to_dict()
        self.known |= zip(new, cached(method, new, score) if lasting or not new else score(new), strict=True)

    def scores(self, essays: Sequence[Episode]) -> list[Scores] | None:
        found = [self.known.get((essay.task, essay.text)) for essay in essays]
        return [scores for scores in found if scores is not None] if None not in found else None


def gather_judges(runs: Sequence[StoredRun], scorers: Sequence[NamedScorer]) -> list[Judge]:
    """Each distinct scorer once, under the user's name for it if it has one."""
    asked = [Judge(scorer.name, scorer.source, {scorer.known_as}, asked_for=True) for scorer in scorers]
    own = [_own_judge(run) for run in runs if EVALUATOR in run.identity]
    judges: list[Judge] = []
    for judge in sorted([*asked, *own], key=lambda judge: judge.source is None):
        if first := next(filter(judge.is_same, judges), None):
            first.known_as |= judge.known_as
            first.known |= judge.known
        else:
            judges.append(judge)
    rewards = {(str(run.settings.get(k)), v) for run in runs for k, v in run.identity.items() if fnmatch(k, REWARD)}
    for source, known_as in rewards:  # a copy of a reward's verifier is no more independent than the original
        if find_model_dir(source):
            for judge in filter(Judge("", source, {known_as}).is_same, judges):
                judge.known_as.add(known_as)
    return judges


def _own_judge(run: StoredRun) -> Judge:
    """The copy in the run is preferred. A later evaluation has none, and may have used another verifier."""
    named = str(run.settings[EVALUATOR])
    source = find_model_dir(run.path / "model" / VERIFIER_FOLDER) or find_model_dir(named)
    judge = Judge(short_name(named), str(source) if source else None, {run.identity[EVALUATOR]})
    for row in run.rows:
        for output in (row, row.get("start", {})):
            if "predicted" in output:
                judge.known[row["task"], output["text"]] = output["predicted"]
    return judge
