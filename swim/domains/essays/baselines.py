"""The prompting baselines of the SWIM paper (section 3.2), in swim's own wording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, Literal

from swim.core.batches import by_task
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed, example_hash
from swim.core.prompter import Message, SplitData
from swim.core.rubric import Rubric, Scale, Task, plain_number
from swim.domains.essays.profiles import strength
from swim.domains.essays.prompts import EssayPrompter

CONTRASTS = (
    "This is how students differ on each trait. Place the essay between the two ends according to its score, and "
    "where this differs from your own idea of good writing, follow this."
)
LOOKUPS = "The raters describe work with these scores as follows. Match each description, and do no better."
REQUEST = "Write this student's essay."

Ladder = dict[float, str]
"""The described scores of one trait, each with its descriptor."""


class BaselinePrompter(EssayPrompter):
    """The trained models' prompt, with help from the rubric and from real essays for a model that is not trained.

    Args:
        method: `naive` gives the scores alone. `ctp` (contrastive trait prompting) adds how the two ends of each
            trait differ, and `srlp` (score-level rubric lookup) the descriptor of each target score.
        shots: Real essays from the validation split to show first, the same for all targets on a task.
        descriptors: For a trait, two or more descriptors from lowest to highest, spread evenly over its scale. They
            replace the rubric's own, and unlike an edit to the rubric they leave the data the same.
    """

    def __init__(
        self,
        method: Literal["naive", "ctp", "srlp"] = "naive",
        shots: int = 0,
        descriptors: dict[str, list[str]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if shots < 0:
            raise UserError(f"--data.prompt.shots must be 0 or more, not {shots}.")
        self.method = method
        self.shots = shots
        self.descriptors = descriptors or {}
        self.stock_descriptors: Mapping[str, Mapping[str, Sequence[str]]] = {}
        """Those that swim has for a known corpus, by task and trait."""
        self.examples: dict[str, list[Episode]] = {}

    def setup(self, data: SplitData) -> None:
        rubric = data.rubric
        for trait, texts in self.descriptors.items():
            if trait not in rubric.traits or len(texts) < 2:
                raise UserError(
                    f"--data.prompt.descriptors needs two or more texts for one of {', '.join(rubric.traits)}, "
                    f"but has {len(texts)} for {trait}."
                )
        test_texts = {example_hash(example) for example in data.examples("test")}
        pools = by_task([example for example in data.examples("val") if example_hash(example) not in test_texts])
        for name in by_task([*data.examples("val"), *data.examples("test")]):
            if self.method != "naive" and not self._ladders(name, rubric):
                raise UserError(
                    f"{self.method.upper()} needs descriptors of a trait's levels, and task {name} has none. Give "
                    "--data.prompt.descriptors, add `descriptors` to the rubric, or use --data.prompt.method naive."
                )
            if len(pool := pools.get(name, [])) < self.shots:
                raise UserError(
                    f"Task {name} has {len(pool)} validation essays to show, fewer than --data.prompt.shots "
                    f"{self.shots}. Lower that, or leave the task out with --data.tasks."
                )
            self.examples[name] = spanning(pool, self.shots, rubric, data.split_seed)

    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        """Each shot is a turn of its own. Only the first turn states the task."""
        ladders = self._ladders(target.task, rubric)
        shots = [shot for shot in self.examples[target.task] if shot.id != target.id] if self.shots else []
        scores_only = replace(rubric, tasks={target.task: Task("", rubric.tasks[target.task].traits)})
        system, _ = super().messages(target, rubric)
        if self.method == "ctp":
            contrasts = _listing(CONTRASTS, {trait: contrast(ladder) for trait, ladder in ladders.items()})
            system = {**system, "content": f"{system['content']}\n\n{contrasts}"}
        chat = [system]
        for turn, example in enumerate([*shots, target]):
            _, user = super().messages(example, scores_only if turn else rubric)
            lookups = {t: describe(example.scores[t], ladders[t]) for t in ladders if t in example.scores}
            help_ = [_listing(LOOKUPS, lookups)] if self.method == "srlp" and lookups else []
            chat.append({**user, "content": "\n\n".join([user["content"], *help_, REQUEST])})
            if turn < len(shots):
                chat.append({"role": "assistant", "content": example.text})
        return chat

    def layout(self) -> dict[str, Any]:
        return super().layout() | {"method": self.method, "shots": self.shots, "descriptors": self.descriptors}

    def _ladders(self, task: str, rubric: Rubric) -> dict[str, Ladder]:
        """A contrast takes two described levels, and a lookup one."""
        given = {**self.stock_descriptors.get(task, {}), **self.descriptors}
        ladders = {
            trait: spread_ladder(given[trait], scale) if trait in given else own_ladder(scale)
            for trait, scale in rubric.tasks[task].traits.items()
        }
        return {trait: ladder for trait, ladder in ladders.items() if len(ladder) > (self.method == "ctp")}


def spanning(pool: Sequence[Episode], count: int, rubric: Rubric, seed: int) -> list[Episode]:
    """The essays nearest to even steps from the weakest to the strongest, shuffled."""
    if not count:
        return []
    left = sorted(pool, key=lambda essay: (-len(essay.scores), derive_seed(seed, "shot", essay.id)))
    strengths = [strength(essay.scores, essay.task, rubric) for essay in left]
    low, high = min(strengths), max(strengths)
    chosen = []
    for step in range(count):
        goal = low + (high - low) * (step / (count - 1) if count > 1 else 0.5)
        nearest = min(range(len(left)), key=lambda i: round(abs(strengths[i] - goal), 6))
        chosen.append(left.pop(nearest))
        del strengths[nearest]
    Random(seed).shuffle(chosen)  # in rising order, they would ask for a better essay next
    return chosen


def _listing(heading: str, texts: dict[str, str]) -> str:
    return "\n".join([heading, *(f"{trait.replace('_', ' ').title()}: {text}" for trait, text in texts.items())])


def own_ladder(scale: Scale) -> Ladder:
    return {score: text for score, text in zip(scale.values, scale.descriptors, strict=False) if text}


def spread_ladder(descriptors: Sequence[str], scale: Scale) -> Ladder:
    """Descriptors, lowest first, at even steps over the scale. On a sum of two raters, one rater's levels double."""
    step = scale.span / (len(descriptors) - 1)
    return {plain_number(scale.min + rung * step): text for rung, text in enumerate(descriptors)}


def describe(score: float, ladder: Ladder) -> str:
    """A score's descriptor or, where it has none, those of its nearest neighbours."""
    if (score := plain_number(score)) in ladder:
        return ladder[score]
    below = max((rung for rung in ladder if rung < score), default=None)
    above = min((rung for rung in ladder if rung > score), default=None)
    sides = [] if below is None else [f'Better than "{ladder[below]}"']
    return " ".join(sides + ([] if above is None else [f'Weaker than "{ladder[above]}"']))


def contrast(ladder: Ladder) -> str:
    return f"At the high end: {ladder[max(ladder)]} At the low end: {ladder[min(ladder)]}"
