from dataclasses import replace

import pytest

from swim.core.data import SwimDataModule
from swim.core.episode import Example
from swim.core.errors import UserError
from swim.core.prompter import Prompter
from swim.core.records import Corpus
from swim.core.rubric import Rubric
from swim.lm.chat import ChatRenderer
from swim.lm.lengths import check_lengths, text_lengths
from tests.tiny_models import chat_tokenizer

LONG = "ü9 " * 100


class Asks(Prompter):
    """An example's id is its prompt, and any choice follows a bar."""

    def messages(self, target, rubric):
        return [{"role": "user", "content": target.id.partition("|")[0]}]

    def choices(self, target):
        return tuple(target.id.split("|")[1:])

    def layout(self):
        return {}


class Data(SwimDataModule):
    prompter = Asks()

    def __init__(self, held_out, control=None):
        super().__init__()
        self.held_out, self.control = held_out, control

    def read(self):
        splits = {"short": "train", self.held_out: "test"}
        examples = [Example(id=name, task="1", text="Yes.", scores={}, split=split) for name, split in splits.items()]
        return Corpus(Rubric({}), examples)

    def evaluated(self, split):
        targets = super().evaluated(split)
        return targets + [replace(target, id=self.control) for target in targets if self.control]


@pytest.mark.parametrize(
    ("data", "prompt", "reply"),
    [
        pytest.param(Data(LONG), LONG, "Yes.", id="a held-out prompt far longer than its task's first"),
        pytest.param(Data("brief", control=LONG), LONG, "Yes.", id="a target that only evaluation makes"),
        pytest.param(Data(f"brief|Yes.|{LONG}"), "brief", LONG, id="a choice"),
    ],
)
def test_the_limit_is_exact(data, prompt, reply):
    chat = ChatRenderer(chat_tokenizer())
    chat.context_length = len(chat.prompt([{"role": "user", "content": prompt}]) + chat.completion(reply))
    check_lengths(chat, data, text_lengths(chat, data))
    chat.context_length -= 1
    with pytest.raises(UserError, match=f"exceed the {chat.context_length} tokens"):
        check_lengths(chat, data, text_lengths(chat, data))
