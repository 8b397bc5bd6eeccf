"""The tutors of a trial, from whatever the user gave to agents that are known again when it resumes."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit

import yaml
from jsonargparse import ArgumentError, ArgumentParser

from swim.core.agent import Agent, FunctionAgent
from swim.core.episode import Episode, Turn
from swim.core.errors import UserError
from swim.core.hashing import digest, file_hash
from swim.core.runs import ADAPTER_WEIGHTS
from swim.runs.loading import load
from swim.tutoring.journal import BATCH_SIZE, Journal, Recorded
from swim.tutoring.lessons import answers_in
from swim.tutoring.tutors import CONTROLS, ChatTutor, Conversation, TutorFunction

Tutor = TutorFunction | Agent | str | Path
NAME = re.compile(r"[\w.-]+")
IMPORTABLE = re.compile(r"[\w.]+:[\w.]+")
INCIDENTAL = ("concurrency", "retries", "timeout", "cache", "key_name")
"""Change these, and a ChatTutor is still the same tutor."""
WITHHELD = "withheld: it would have been sent a real student's words, which --real-text allows"


@dataclass(frozen=True)
class Entrant:
    """`description` says what it is, closely enough that turns which were kept are never another tutor's."""

    name: str
    agent: Agent
    description: dict[str, Any]
    sees_profile: bool

    @property
    def key(self) -> str:
        return digest(self.name, self.description)

    def recorded(self, journal: Journal, replies: Path, is_private: Callable[[str], bool]) -> Agent:
        """An endpoint's replies are kept with the trial, since what answers at an address may change by the next."""
        if isinstance(self.agent, ChatTutor):
            tutor = replace(self.agent, cache=self.agent.cache or replies)  # type: ignore[arg-type]
            return Screened(Recorded(tutor, "tutor", self.key, journal), is_private)
        return Recorded(
            self.agent, "tutor", self.key, journal, 1 if isinstance(self.agent, FunctionAgent) else BATCH_SIZE
        )


@dataclass
class Screened(Agent):
    """Keeps from a tutor the episodes in which a student says something private."""

    tutor: Agent
    is_private: Callable[[str], bool]

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        cleared = {row: e for row, e in enumerate(episodes) if not any(map(self.is_private, answers_in(e)))}
        turns = dict(zip(cleared, self.tutor.act(list(cleared.values())), strict=True))
        return [turns.get(row, Turn("tutor", "", fault=WITHHELD)) for row in range(len(episodes))]


def enter(tutors: Mapping[str, Tutor], device: str | None = None) -> list[Entrant]:
    if not isinstance(tutors, Mapping):
        raise UserError('Give each tutor a name, as in tutors={"mine": my_function}.')
    for name in map(str, tutors):
        if name in CONTROLS:
            raise UserError(f"The tutor {name!r} takes part in every trial. Give yours another name.")
        if not NAME.fullmatch(name) or "_over_" in f"_{name}_":
            raise UserError(f"{name!r} cannot name a tutor. Use letters, digits, - and _, and not the word over.")
    entrants = [_entrant(str(name), tutor, device) for name, tutor in {**tutors, **CONTROLS}.items()]
    _refuse_shared_keys([entrant.agent for entrant in entrants if isinstance(entrant.agent, ChatTutor)])
    return entrants


def model_dir_of(agent: object) -> Path | None:
    return getattr(agent, "model_dir", None)


def describe(agent: Any, model_dir: Path | None) -> dict[str, Any]:
    """An endpoint by its options, a run by its weights, and anything else by its name and source."""
    if model_dir:
        weights = sorted(map(file_hash, model_dir.rglob(ADAPTER_WEIGHTS)))
        return {"weights": digest(weights), **{name: getattr(agent, name, None) for name in ("temperature", "style")}}
    if type(agent) is ChatTutor:
        return {name: value for name, value in asdict(agent).items() if name not in INCIDENTAL}
    inner = getattr(agent, "function", None) or getattr(agent, "func", agent)  # of a FunctionAgent, or a partial
    code = inner if inspect.isroutine(inner) else type(inner)
    return {"code": f"{code.__module__}:{code.__qualname__}", "source": digest(_sources(code), _texts(agent, code))}


def _sources(code: Any) -> list[str]:
    """Its own, and its module's where there is a file: a notebook has none."""
    found = []
    for owner in (code, inspect.getmodule(code)):
        with suppress(OSError, TypeError):
            found.append(inspect.getsource(owner))  # type: ignore[arg-type]
    return found


def _texts(agent: Any, code: Any) -> list[str]:
    """The strings within its reach, such as a prompt. Other values may be counters, which differ when it resumes."""
    values = [*getattr(agent, "args", ()), *getattr(agent, "keywords", {}).values()]
    values += getattr(getattr(agent, "__self__", agent), "__dict__", {}).values()
    if inspect.isfunction(code):
        reached = inspect.getclosurevars(code)
        values += [*reached.nonlocals.values(), *reached.globals.values(), *(code.__defaults__ or ())]
    return sorted(value for value in values if isinstance(value, str))


def _entrant(name: str, given: Tutor, device: str | None) -> Entrant:
    tutor = _opened(str(given), device) if isinstance(given, str | Path) else given
    if isinstance(tutor, Agent) and getattr(tutor, "speaker", "tutor") == "tutor":
        model_dir = Path(given) if isinstance(given, str | Path) and Path(given).is_dir() else model_dir_of(tutor)
        return Entrant(name, tutor, describe(tutor, model_dir), getattr(tutor, "show_profile", True))
    if inspect.isclass(tutor) or not callable(tutor) or hasattr(tutor, "score_texts"):
        kind = getattr(tutor, "__name__", type(tutor).__name__)
        raise UserError(f"The tutor {name} is a {kind}. Give a function, a tutor's run, a YAML file or a swim.Agent.")
    return Entrant(name, FunctionAgent(lambda episode: tutor(Conversation(episode))), describe(tutor, None), False)


def _opened(source: str, device: str | None) -> Any:
    path = Path(source).expanduser()
    if path.is_dir():
        return load(path, device)
    if path.suffix in (".yaml", ".yml"):
        return _from_yaml(path)
    if not IMPORTABLE.fullmatch(source):
        raise UserError(f"The tutor {source} is not a run's folder, a .yaml file or MODULE:FUNCTION.")
    try:
        return resolve_name(re.sub(r"\.py:", ":", source))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot import the tutor {source} ({error}). Run swim in its module's folder.") from error


def _from_yaml(path: Path) -> Any:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--tutor", type=Agent)
    try:
        settings = yaml.safe_load(path.read_bytes())
        if not (isinstance(settings, dict) and "class_path" in settings):
            raise ValueError("It needs `class_path: swim.ChatTutor`, and `init_args` with its model and base_url.")
        return parser.instantiate(parser.parse_object({"tutor": settings})).tutor
    except (OSError, yaml.YAMLError, ArgumentError, ValueError) as error:
        raise UserError(f"{path} does not describe a tutor. {error}") from error


def _refuse_shared_keys(tutors: Sequence[ChatTutor]) -> None:
    hosts: dict[str, str | None] = {}
    for tutor in (tutor for tutor in tutors if tutor.key()):
        host = urlsplit(tutor.base_url).hostname
        if (other := hosts.setdefault(tutor.key_variable, host)) != host:
            raise UserError(
                f"The key in {tutor.key_variable} would go to both {other} and {host}. Give one of these tutors "
                "`key_name: NAME`, and set SWIM_API_KEY_NAME if it needs a key."
            )
