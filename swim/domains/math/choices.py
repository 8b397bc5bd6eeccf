"""Choices that give neither the key nor a student's answer away."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from swim.core.batches import chunks
from swim.core.hashing import derive_seed
from swim.domains.math.problems import Problem

PROBLEMS_TOGETHER = 4
WRONG_ANSWERS = 3


def commonest(answers: Counter[str]) -> list[str]:
    return sorted(answers, key=lambda answer: (-answers[answer], answer))


def shared_choices(
    problems: Mapping[str, Problem], wrong: Mapping[str, Counter[str]], untrained: Collection[str], seed: int
) -> dict[str, list[str]]:
    """For each problem, the keys and the commonest `wrong` answers of the four problems in its group.

    The four have the same choices, so a rule that does not read the problem finds at most one of their keys. Problems
    whose text is in `untrained` go together, or the key that a model has never seen would stand out.
    """
    choices: dict[str, list[str]] = {}
    order = _alike_but_for_their_keys(problems, untrained, seed)
    for group in chunks(order, PROBLEMS_TOGETHER):
        donors = group if len(group) == PROBLEMS_TOGETHER else order[-PROBLEMS_TOGETHER:]
        answers = {a for name in donors for a in (problems[name].keys[0], *commonest(wrong[name])[:WRONG_ANSWERS])}
        choices |= dict.fromkeys(group, sorted(answers))
    return choices


def _alike_but_for_their_keys(problems: Mapping[str, Problem], untrained: Collection[str], seed: int) -> Sequence[str]:
    """An order in which neighbours share a skill, and a key comes again only after all the others."""
    met, places = Counter[tuple[bool, str, str]](), {}
    for name in sorted(problems, key=lambda name: derive_seed(seed, name)):
        kind = problems[name].text not in untrained, problems[name].skill
        met[*kind, problems[name].keys[0]] += 1
        places[name] = *kind, met[*kind, problems[name].keys[0]]
    return sorted(places, key=places.__getitem__)
