"""Whether a corpus fits a model, found without its weights."""

from swim.core.data import SwimDataModule
from swim.core.episode import Episode
from swim.core.errors import UserError, name_some
from swim.lm.chat import ChatRenderer


def text_lengths(chat: ChatRenderer, data: SwimDataModule) -> dict[str, int]:
    """The tokens of each example's text and its end, by id."""
    return {example.id: len(chat.completion(data.prompter.reply(example))) for example in data.corpus.examples}


def check_lengths(chat: ChatRenderer, data: SwimDataModule, lengths: dict[str, int]) -> None:
    """Name the examples that do not fit the model, since cutting would lose either the profile or the ending."""

    limit, prompter = chat.context_length, data.prompter
    frames: dict[object, int] = {}

    def fits(example: Episode) -> bool:
        messages, picture = prompter.messages(example, data.rubric), prompter.picture(example)
        choices = prompter.choices(example)
        shape = (*(message["role"] for message in messages), picture and picture.size)
        if shape not in frames:
            frames[shape] = len(chat.prompt([{**message, "content": "?"} for message in messages], picture))
        own = lengths.get(example.id) or len(chat.completion(example.text))
        # No token is shorter than a byte, so most prompts need no tokenising.
        texts = [*(message["content"] for message in messages), max(choices, key=_size, default="")]
        if frames[shape] + sum(map(_size, texts)) + own <= limit:
            return True
        reply = max([own, *(len(chat.completion(choice)) for choice in choices)])
        return len(chat.prompt(messages, picture)) + reply <= limit

    # Evaluation may add targets of its own, such as a record with another student's advice.
    examples = [*data.corpus.examples, *data.evaluated("val"), *data.evaluated("test")]
    if too_long := dict.fromkeys(example.id for example in examples if not fits(example)):
        raise UserError(
            f"With their prompts, these examples exceed the {limit} tokens that {chat.tokenizer.name_or_path} reads: "
            f"{name_some(too_long)}. Use a model with a longer context, shorten the task text, or remove them."
        )


def _size(text: str) -> int:
    return len(text.encode())
