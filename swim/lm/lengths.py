"""Whether a corpus fits a model, found without its weights."""

from swim.core.batches import by_task
from swim.core.data import SwimDataModule
from swim.core.errors import UserError, name_some
from swim.core.records import Example
from swim.lm.chat import ChatRenderer


def text_lengths(chat: ChatRenderer, data: SwimDataModule) -> dict[str, int]:
    """The tokens of each example's text and its end, by id."""
    return {example.id: len(chat.completion(example.text)) for example in data.corpus.examples}


def check_lengths(chat: ChatRenderer, data: SwimDataModule, lengths: dict[str, int]) -> None:
    """Name the examples that do not fit the model, since cutting would lose either the profile or the ending."""

    def prompt(example: Example) -> int:
        return len(chat.prompt(data.prompter.messages(example, data.rubric), data.prompter.picture(example)))

    limit, too_long = chat.context_length, []
    for pool in by_task(data.corpus.examples).values():
        # Prompts on one task differ by far less than their own length, so most need no rendering.
        surely_fits = limit - 2 * prompt(pool[0])
        too_long += [e.id for e in pool if lengths[e.id] > surely_fits and prompt(e) + lengths[e.id] > limit]
    if too_long:
        raise UserError(
            f"With their prompts, these examples exceed the {limit} tokens that {chat.tokenizer.name_or_path} reads: "
            f"{name_some(too_long)}. Use a model with a longer context, shorten the task text, or remove them."
        )
