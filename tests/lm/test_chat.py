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
