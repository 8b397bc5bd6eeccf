"""The options of students' data, and the methods through which a subject supplies it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from typing import Any, ClassVar, Literal

from swim.core.data import PersonalDataModule
from swim.core.episode import Episode, Split
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed
from swim.core.records import Attempts
from swim.core.subject import Mode, Subject
from swim.students.guidance import GuidanceWriter, Templates
from swim.students.history import History
from swim.students.knowledge.log import Log
from swim.students.roster import FEWEST_RECORDS, Naming, Roster

EARLIEST_DATE = 6e8
"""1989, in seconds. Smaller times only put answers in order."""


class StudentSource(PersonalDataModule):
    """Students' answers, split by time within each student, with guided records mixed in.

    Args:
        prompt: How a record is put to the model.
        students: Who gets an adapter and is evaluated: a list of names or pseudonyms, or so many.
        choose: How students who are not named come onto the roster and into the pool. `random` draws them, so that
            they stand for their class. `most_records` takes those with the most records and, among equals, the most
            mistakes in training: more to learn from, but students who are unlike the rest.
        outside_pool: So many of them are kept out of the pool, to show how the method does on new students.
        pool_size: Students in the pool: the roster, then others. Null takes everyone.
        split_pool: Also keep the held-out records of students who are only pooled out of the pool, so that they can
            join the roster later.
        val_share: The share of each student's records, before the test ones, that validates.
        test_share: The share of each student's records, the newest, that tests.
        max_train: Plain training records of a student, the latest.
        max_pooled: Plain records of a student in the pool, if fewer than `max_train`.
        max_held_out: Plain records of a student in each held-out split.
        guided_share: The share of training records that are guided, as far as a student's mistakes allow.
        max_guided_held_out: Guided records of a student in each held-out split.
        use_modes: Keep only these guidance modes.
        held_out_problems: This share of the held-out problems is never trained on, and responsiveness is measured on
            them alone. Use it where problems repeat, or a model can learn their keys and ignore the guidance.
        profile_every: A profile is renewed after so many records. Those in between share it, and compute it once.
        guidance: Who writes the tutor's turns. By default, the domain's templates.
        keyed_pseudonyms: Make pseudonyms with this machine's secret. If not, they are those of format-1 runs, which
            anyone with the class list can reverse.
        track_record: Put the subject's profile of a student in each prompt, unless this class has its own.
        knowledge_students: Where answers are chosen among options, a knowledge model is fitted on the training
            answers of the pool and of others, up to so many students. 0 does without one.
        negated_share: The share of guided training records whose advice is against an answer.
    """

    prompter: Subject
    incidental = ("students",)  # the roster shows in the fingerprint
    family = "students"
    learns_from_all: ClassVar[bool] = True
    """Whether the knowledge model also learns from the training answers that do not become records."""

    def __init__(
        self,
        prompt: Subject | None = None,
        students: int | list[str | int] = 15,
        outside_pool: int = 0,
        pool_size: int | None = None,
        split_pool: bool = False,
        val_share: float = 0.1,
        test_share: float = 0.2,
        max_train: int | None = None,
        max_pooled: int | None = None,
        max_held_out: int | None = None,
        guided_share: float = 0.2,
        max_guided_held_out: int = 60,
        use_modes: list[str] | None = None,
        held_out_problems: float = 0.0,
        profile_every: int = 1,
        guidance: GuidanceWriter | None = None,
        choose: Literal["random", "most_records"] = "random",
        keyed_pseudonyms: bool = True,
        track_record: bool = True,
        knowledge_students: int = 1000,
        negated_share: float = 0.25,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.prompter = prompt or Subject()
        self.students = students if isinstance(students, int) else [str(name) for name in _listed(students)]
        self.choose = choose
        self.track_record = track_record
        self.knowledge_students = knowledge_students
        self.negated_share = negated_share
        self.naming = Naming(keyed_pseudonyms)
        self.outside_pool = outside_pool
        self.pool_size = pool_size
        self.split_pool = split_pool
        self.val_share = val_share
        self.test_share = test_share
        self.max_train = max_train
        self.max_pooled = max_pooled
        self.max_held_out = max_held_out
        self.guided_share = guided_share
        self.max_guided_held_out = max_guided_held_out
        self.use_modes = use_modes and _listed(use_modes)
        self.held_out_problems = held_out_problems
        self.profile_every = profile_every
        self.guidance = guidance or Templates()
        self._check_options()

    @cached_property
    def found(self) -> Attempts:
        return self.attempts()

    @cached_property
    def timed(self) -> bool:
        """Whether the records' times are seconds."""
        return all(record.time > EARLIEST_DATE for record in self.found.records)

    def attempts(self) -> Attempts:
        """Read every answer. Leave what is costly to `prepare`."""
        if not self.path:
            raise UserError("Name the students' answers with --data.path.")
        return self.prompter.read(self.path)

    @property
    def modes(self) -> dict[str, Mode]:
        return self.prompter.modes

    def prepare(self, records: Sequence[Episode]) -> list[Episode]:
        """Add what is costly to the records that are kept, plain and guided."""
        return list(records)

    def offered(self, record: Episode) -> Episode:
        """An answer that is not kept as a record, with its choices."""
        return record

    def further_log(self) -> Log | None:
        """Training answers of students who are not among the `attempts`."""
        return None

    def recalling(self, record: Episode, earlier: Sequence[Episode]) -> Episode:
        """The record with any `details` that come from a student's past taken from these earlier records."""
        return record

    def roster_of(self, ranked: list[str], labels: Mapping[str, str], wanted: int | list[str]) -> Roster:
        return Roster.choose(ranked, labels, wanted, self.outside_pool, self.pool_size, self.split_seed)

    def parts(self, history: History, on_roster: bool) -> dict[Split, list[Episode]]:
        """A student's usable answers, by split."""
        return history.split(*((self.val_share, self.test_share) if on_roster or self.split_pool else (0, 0)))

    def kin(self, record: Episode) -> str:
        """The same for problems that `held_out_problems` leaves out together."""
        return record.problem

    def profile(self, earlier: Sequence[Episode], upcoming: Episode | None) -> str:
        """Describe a student. `upcoming` is None if the profile is to serve several records; never read its answer."""
        return self.prompter.profile(earlier) if self.track_record else ""

    def is_public(self, profile: str, records: Sequence[Episode]) -> bool:
        """Whether this profile of all of a student's records is known to hold no name and none of their words."""
        return profile == Subject.profile(self.prompter, records)

    def latest_details(self, records: Sequence[Episode]) -> dict[str, Any]:
        """From all of a student's records, the `details` that `prompter.pose` finds on a new problem."""
        return {}

    def corrections(self, records: Sequence[Episode]) -> list[Episode]:
        """A copy of a record, with its `target` set, for each mistake in it."""
        return [record.corrected(str(record.key)) for record in records if self.prompter.is_wrong(record)]

    def advise(self, record: Episode) -> str:
        """Template guidance in `record.mode`, the same each time; "" if there is none."""
        return self.prompter.advise(record)

    def fidelity(self, records: Sequence[Episode], answers: Sequence[str]) -> list[float]:
        """How like each plain record's real answer the simulated one is, from 0 to 1."""
        return [
            float(self.prompter.same(answer, record.answer)) for record, answer in zip(records, answers, strict=True)
        ]

    def judge(self, records: Sequence[Episode], answers: Sequence[str]) -> list[float]:
        """Each answer's fidelity or, after guidance, whether it is the target."""
        plain = [(record, answer) for record, answer in zip(records, answers, strict=True) if not record.guided]
        scores = iter(self.fidelity([record for record, _ in plain], [answer for _, answer in plain]) if plain else [])
        pairs = zip(records, answers, strict=True)
        return [float(self.prompter.same(answer, r.text)) if r.guided else next(scores) for r, answer in pairs]

    @property
    def used_modes(self) -> list[str]:
        if unknown := [mode for mode in self.use_modes or () if mode not in self.modes]:
            raise UserError(f"--data.use_modes names {name_some(unknown)}, but the modes are {name_some(self.modes)}.")
        return list(self.modes if self.use_modes is None else self.use_modes)

    def standing(self, person: str, records: int) -> tuple[int, ...]:
        """The highest come first onto the roster, and into the pool."""
        if self.choose == "most_records":
            return (records,)
        return records >= FEWEST_RECORDS, derive_seed(self.split_seed, person)

    def needed(self, counts: Mapping[str, int]) -> set[str]:
        """Of the names with these counts of usable records, all who could be on the roster or be learnt from."""
        if self.pool_size is None:
            return set(counts)
        people, merged = {name: self.naming.person(name) for name in counts}, Counter[str]()
        for name, count in counts.items():
            merged[people[name]] += count
        standings = {person: self.standing(person, count) for person, count in merged.items()}
        size, named = (self.students, []) if isinstance(self.students, int) else (0, self.students)
        learnt_from = max(self.pool_size, self.knowledge_students) + self.outside_pool
        lowest = min(nlargest(max(size, learnt_from), standings.values()), default=())
        wanted = {*named, *map(self.naming.pseudonym, named)}
        return {name for name in counts if standings[people[name]] >= lowest or self.naming.pseudonym(name) in wanted}

    def _check_options(self) -> None:
        if self.tasks:
            raise UserError("--data.tasks is for essays. Choose students with --data.students.")
        if self.students == [] or (isinstance(self.students, int) and self.students < 1):
            raise UserError("--data.students must be at least 1, or a list of names such as [ana, ben].")
        least = dict.fromkeys(("pool_size", "max_train", "max_pooled", "max_held_out", "profile_every"), 1)
        for option, bound in (
            least | dict.fromkeys(("outside_pool", "max_guided_held_out", "knowledge_students"), 0)
        ).items():
            if (value := getattr(self, option)) is not None and value < bound:
                raise UserError(f"--data.{option} must be at least {bound}, not {value}.")
        for option in ("val_share", "test_share", "guided_share", "negated_share", "held_out_problems"):
            if not 0 <= getattr(self, option) < 1:
                raise UserError(f"--data.{option} must be a share from 0 to below 1, not {getattr(self, option)}.")
        if self.val_share + self.test_share >= 1:
            raise UserError("--data.val_share and --data.test_share leave nothing to train on. Lower them.")


def _listed[T](values: Sequence[T] | str) -> list[T | str]:
    return [values] if isinstance(values, str) else list(values)
