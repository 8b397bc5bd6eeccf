"""Have a model check the answer keys."""

import re
from collections.abc import Mapping

from swim.domains.math.problems import Problem
from swim.students.chat_model import ChatModel

REQUEST = "Solve this problem briefly. End with the word AGREE if the key is right, and with DISAGREE if it is not."


def doubted(problems: Mapping[str, Problem], model: ChatModel) -> set[str]:
    """The problems whose key the model does not confirm. A key that was repaired from a date is not put to it."""
    asked = {name: problem for name, problem in problems.items() if not problem.repaired}
    replies = model.ask([f"{REQUEST}\n\nProblem: {p.text}\nKey: {' or '.join(p.keys)}" for p in asked.values()])
    verdicts = (re.findall(r"\b(?:DIS)?AGREE\b", reply)[-1:] for reply in replies)
    return {name for name, verdict in zip(asked, verdicts, strict=True) if verdict != ["AGREE"]}
