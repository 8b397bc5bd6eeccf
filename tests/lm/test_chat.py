import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from swim.core.errors import UserError
from swim.lm.chat import ChatRenderer
from tests.tiny_models import TEMPLATE, chat_tokenizer

CHAT = [{"role": "system", "content": "Be a student."}, {"role": "user", "content": "Write about {otters}."}]
THINKING = TEMPLATE + "{% if add_generation_prompt and enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
RENDERER = ChatRenderer(chat_tokenizer())


def test_prompt_and_essay_are_what_the_real_template_gives(downloaded):
    tokenizer = AutoTokenizer.from_pretrained(downloaded("HuggingFaceTB/SmolLM2-135M-Instruct"))
    chat = ChatRenderer(tokenizer)
    whole = tokenizer.apply_chat_template([*CHAT, {"role": "assistant", "content": "Otters eat."}], return_dict=False)
    assert list(chat.prompt(CHAT) + chat.completion("Otters eat.")) == whole[:-1]  # a newline follows the end token


def test_one_end_token_is_taught_though_it_is_also_the_padding():
    assert RENDERER.tokenizer.pad_token_id == RENDERER.end_id
    completion = RENDERER.completion("Otters eat.")
    assert completion.index(RENDERER.end_id) == len(completion) - 1


def test_the_end_token_is_the_templates_even_if_eos_is_another():
    tokenizer = chat_tokenizer()
    tokenizer.eos_token = "<|endoftext|>"
    chat = ChatRenderer(tokenizer, eos_ids=[9])
    assert (chat.end_id, chat.stop_ids) == (2, [0, 2, 9])


def test_the_empty_think_block_is_in_the_prompt_and_never_taught():
    tokenizer = chat_tokenizer(THINKING)
    tokenizer.add_tokens(["<think>", "</think>"])
    chat = ChatRenderer(tokenizer)
    assert tokenizer.decode(chat.prompt(CHAT)).endswith("assistant\n<think>\n\n</think>\n\n")
    assert tokenizer.convert_tokens_to_ids("<think>") not in chat.completion("I <think> so")


@given(st.lists(st.sampled_from(["<|im_end|>", "<|im_start|>", "<", "{{ x }}", "{0}", "é", " a", "\n"])).map("".join))
def test_control_tokens_and_braces_in_text_stay_text(text):
    prompt = RENDERER.prompt([{"role": "user", "content": text}])
    assert [token for token in prompt if token < 3] == [1, 2, 1]
    assert RENDERER.tokenizer.decode(prompt) == f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n"
    assert RENDERER.text(RENDERER.completion(text)) == text.strip()


def test_a_template_without_a_system_turn_still_gets_the_instruction():
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('no system turn') }}{% endif %}" + TEMPLATE
    chat = ChatRenderer(chat_tokenizer(strict))
    assert chat.text(chat.prompt(CHAT)) == "user\nBe a student.\n\nWrite about {otters}.\nassistant"


def test_a_model_without_a_chat_template_is_refused():
    with pytest.raises(UserError, match="no chat template"):
        ChatRenderer(chat_tokenizer(None))


def turns(content="{{ m.content }}", loop="messages", opening=""):
    template = TEMPLATE.replace("{{ m.content }}", content).replace("in messages", f"in {loop}")
    return template.replace("assistant\n{% endif %}", f"assistant\n{opening}{{% endif %}}")


def before_replies(marks):
    return f"{{% if m.role == 'assistant' %}}{marks}{{% endif %}}{{{{ m.content }}}}"


EMPTY_THOUGHT = "<think>\n\n</think>\n\n"


@pytest.mark.parametrize(
    "template",
    [
        pytest.param("{{ bos_token }}" + TEMPLATE, id="BOS"),
        pytest.param(turns("{{ m.content | trim }}"), id="trimmed"),
        pytest.param(turns(before_replies("<final>\n")), id="a mark before the reply"),
        pytest.param(turns(before_replies(EMPTY_THOUGHT), opening="<think>\n"), id="always thinks"),
        pytest.param(turns("{% for part in m.content %}{{ part.text }}{% endfor %}"), id="parts only"),
    ],
)
def test_a_prompt_and_its_reply_are_the_templates_own_chat(template):
    tokenizer = chat_tokenizer(template)
    tokenizer.bos_token = "<|endoftext|>"
    tokenizer.add_bos_token = True
    chat, reply = ChatRenderer(tokenizer), "Otters eat. \n"
    whole = [*CHAT, {"role": "assistant", "content": reply}]
    if "part" in template:
        whole = [message | {"content": [{"type": "text", "text": message["content"]}]} for message in whole]
    expected = tokenizer.apply_chat_template(whole, return_dict=False)[:-1]
    assert list(chat.prompt(CHAT) + chat.completion(reply)) == expected
    assert all(words in chat.text(expected) for words in ("Be a student.", "{otters}", "Otters eat."))


def test_a_thought_that_the_template_opens_is_closed():
    chat = ChatRenderer(chat_tokenizer(turns(opening="<think>\n")))
    assert chat.tokenizer.decode(chat.prompt(CHAT)).endswith(f"assistant\n{EMPTY_THOUGHT}")


def test_a_template_is_told_one_date_on_every_day():
    chat = ChatRenderer(chat_tokenizer("{{ strftime_now('%Y-%m-%d %H:%M') }}" + TEMPLATE))
    assert chat.text(chat.prompt(CHAT)).startswith("2024-07-26 00:00")
    with pytest.raises(UserError, match="another prompt on every day"):
        ChatRenderer(chat_tokenizer("{% set style = '%d' %}{{ strftime_now(style) }}" + TEMPLATE))


def test_a_system_turn_that_the_template_would_drop_joins_the_users():
    chat = ChatRenderer(chat_tokenizer(turns(loop="messages if m.role != 'system'")))
    assert chat.text(chat.prompt(CHAT)) == "user\nBe a student.\n\nWrite about {otters}.\nassistant"


def test_an_end_token_that_is_not_marked_as_special_stays_out_of_the_text():
    tokenizer = chat_tokenizer(TEMPLATE.replace("<|im_end|>", "<over>"))
    tokenizer.add_tokens(["<over>"])
    chat = ChatRenderer(tokenizer)
    assert chat.end_id == tokenizer.convert_tokens_to_ids("<over>")
    assert chat.text(chat.completion("Otters eat.")) == "Otters eat."


def test_a_template_without_an_end_token_takes_eos_or_is_refused():
    tokenizer = chat_tokenizer(TEMPLATE.replace("<|im_end|>", "").replace("<|im_start|>", "### "))
    assert ChatRenderer(tokenizer).end_id == tokenizer.eos_token_id
    tokenizer.eos_token = None
    with pytest.raises(UserError, match="no token that ends a turn"):
        ChatRenderer(tokenizer)


@pytest.mark.parametrize("template", [turns(loop="messages[:1]"), turns("{{ m.words }}"), "{% if %}"])
def test_a_template_that_loses_a_turn_is_refused(template):
    with pytest.raises(UserError, match="cannot show a user's turn and its reply"):
        ChatRenderer(chat_tokenizer(template))


def test_a_chat_that_the_template_refuses_gets_its_reason():
    short = "{% if messages | length > 2 %}{{ raise_exception('one question only') }}{% endif %}" + TEMPLATE
    with pytest.raises(UserError, match="refuses a prompt: one question only"):
        ChatRenderer(chat_tokenizer(short)).prompt([*CHAT, *CHAT])
