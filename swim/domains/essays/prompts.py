"""The prompt that asks for an essay at a score profile."""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from random import Random
from typing import Any, Literal, Self

from swim.core.batches import by_task
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.prompter import Message, Prompter, TokenBias
from swim.core.rubric import Rubric, Scale
from swim.core.runs import Manifest, read_json
from swim.core.stored import own_prompter_needed
from swim.domains.essays.lengths import LengthPlan
from swim.domains.essays.profiles import ProfileBook, RealProfile
from swim.domains.essays.word_guide import WordGuide, load_guides

ROLE = (
    "You write as a school student whose work earned the given scores, faults included. "
    "Reply with the essay alone, and never mention scores or a rubric."
)
ROLES = {"student": "assistant", "tutor": "user"}
DECODING_FILE = "decoding.json"
LEVEL_WORDS = ("very poor", "weak", "average", "good", "excellent")
MOST_GUIDANCE = 20
STORED_METHODS = ("messages", "_line", "decoding")
"""A subclass that overrides one has another layout. Any other subclass is known by `OWN_CLASS` in its decoding."""
OWN_CLASS = "own_class"


class EssayPrompter(Prompter):
    """Lays out the task and the target profile.

    Args:
        order: `task_first` lets all essays on a task share its text; `profile_first` is the paper's order.
        levels: `numbers` gives each score with its range, as the paper does. `words` adds a word such as "weak" and
            puts the overall score last, which small models follow sooner.
        passage: Include the task's source passage.
        plan_length: End each generated essay at a sentence, near a length that training essays with such a
            profile have.
        length_spread: How much planned lengths vary for one profile: 1 as much as real ones, 0 not at all.
        level_guidance: While sampling, favour the tokens that training essays with such a profile use: 1 as much as
            they do, and more to exaggerate.
        topic_guidance: While sampling, lower by this much the logits of tokens that are in neither the task nor its
            training essays.
        rollout_topic_guidance: The same for GRPO's rollouts, if it differs. GRPO learns to keep to the topic, so the
            finished model needs less, and too much then takes away its misspellings.
    """

    evaluation_only = ("plan_length", "length_spread", "level_guidance", "topic_guidance", "rollout_topic_guidance")

    def __init__(
        self,
        order: Literal["task_first", "profile_first"] = "task_first",
        levels: Literal["numbers", "words"] = "numbers",
        passage: bool = True,
        plan_length: bool = False,
        length_spread: float = 1.0,
        level_guidance: float = 0.0,
        topic_guidance: float = 0.0,
        rollout_topic_guidance: float | None = None,
    ) -> None:
        if not 0 <= length_spread <= 1:
            raise UserError(f"--data.prompt.length_spread must be from 0 to 1, not {length_spread}.")
        in_rollouts = topic_guidance if rollout_topic_guidance is None else rollout_topic_guidance
        for option, value in {"level": level_guidance, "topic": topic_guidance, "rollout_topic": in_rollouts}.items():
            if not 0 <= value <= MOST_GUIDANCE:
                raise UserError(f"--data.prompt.{option}_guidance must be from 0 to {MOST_GUIDANCE}, not {value}.")
        self.order = order
        self.levels = levels
        self.passage = passage
        self.plan_length = plan_length
        self.length_spread = length_spread
        self.level_guidance = level_guidance
        self.topic_guidance = topic_guidance
        self.rollout_topic_guidance = in_rollouts
        self.guides: dict[str, WordGuide] = {}
        self.profiles = ProfileBook()
        self._length_plans: dict[str, LengthPlan] = {}

    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        task = rubric.tasks[target.task]
        parts = [f"Passage:\n{task.passage}"] if task.passage and self.passage else []
        if task.text:
            parts.append(f"Assignment:\n{task.text}")
        traits = [trait for trait in task.traits if trait in target.scores]
        traits.sort(key=lambda trait: (trait == "overall") == (self.levels == "words"))
        profile = "\n".join(["Scores:", *(self._line(t, target.scores[t], task.traits[t]) for t in traits)])
        parts.insert(len(parts) if self.order == "task_first" else 0, profile)
        later = [{"role": ROLES[turn.speaker], "content": turn.text} for turn in target.turns]
        return [{"role": "system", "content": ROLE}, {"role": "user", "content": "\n\n".join(parts)}, *later]

    def _line(self, trait: str, score: float, scale: Scale) -> str:
        name = trait.replace("_", " ").title()
        if self.levels == "numbers":
            return f"{name}: {scale.show(score)} ({scale.show(scale.min)}-{scale.show(scale.max)})"
        return f"{name}: {scale.show(score)} {LEVEL_WORDS[round(scale.fraction(score) * (len(LEVEL_WORDS) - 1))]}"

    def layout(self) -> dict[str, Any]:
        own = any(getattr(type(self), name) is not getattr(EssayPrompter, name) for name in STORED_METHODS)
        kind = "custom" if own else "essay"
        return {"kind": kind, "order": self.order, "levels": self.levels, "passage": self.passage}

    @classmethod
    def restored(cls, options: dict[str, Any], model_dir: Path) -> Self:
        decoding = read_json(model_dir / DECODING_FILE)
        if decoding.pop(OWN_CLASS, False) and cls is EssayPrompter:
            raise own_prompter_needed(model_dir)
        prompter = cls(**options, **decoding)
        prompter.profiles = ProfileBook.load(model_dir)
        prompter.guides = load_guides(model_dir, Manifest.read(model_dir).rubric) if prompter.is_guided else {}
        return prompter

    def decoding(self) -> dict[str, Any]:
        """The options that bear on sampling alone, and whether a subclass may have changed it."""
        names = ("plan_length", "length_spread", "level_guidance", "topic_guidance")
        marks = {} if type(self) is EssayPrompter else {OWN_CLASS: True}
        return {name: getattr(self, name) for name in names} | marks

    @property
    def is_guided(self) -> bool:
        return bool(self.level_guidance or self.topic_guidance or self.rollout_topic_guidance)

    def fit_guidance(self, examples: Sequence[Episode], rubric: Rubric, encode: Callable[[str], Sequence[int]]) -> None:
        pools = by_task(examples) if self.is_guided else {}
        self.guides = {task: WordGuide.fit(essays, rubric.tasks[task], encode) for task, essays in pools.items()}

    def for_rollouts(self) -> Prompter:
        other = copy(self)
        other.topic_guidance = self.rollout_topic_guidance
        return other

    def token_bias(self, target: Episode, rubric: Rubric) -> TokenBias | None:
        if (guide := self.guides.get(target.task)) is None:
            return None
        return guide.bias(target.scores, rubric.tasks[target.task], self.level_guidance, self.topic_guidance)

    def fit(self, examples: Sequence[Episode], token_counts: Sequence[int]) -> None:
        self.profiles, self._length_plans = ProfileBook(), {}
        for example, tokens in zip(examples, token_counts, strict=True):
            self.profiles.tasks.setdefault(example.task, []).append(RealProfile(example.scores, tokens))

    def planned_length(self, target: Episode, rubric: Rubric, rng: Random) -> int | None:
        if not (self.plan_length and (essays := self.profiles.tasks.get(target.task))):
            return None
        if target.task not in self._length_plans:
            self._length_plans[target.task] = LengthPlan.fit(essays, rubric.tasks[target.task])
        return self._length_plans[target.task].draw(target.scores, self.length_spread, rng)
