import subprocess
import sys
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForImageTextToText, AutoProcessor

from swim import UserError
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.samplers.vllm import VLLMSampler, objection
from swim.lm.sequences import TokenSequence
from tests.lm.oracle import adapted
from tests.lm.pictures import CHAT, Noise, groups
from tests.lm.sampler_checks import largest_gap

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(params=["idefics3", "qwen3_vl"])
def lm(request, tiny_model):
    return adapted(tiny_model(request.param))


def stock_logprobs(model, lm, picture, sequence):
    """One whole forward pass of transformers' model, from the pixels."""
    vision = lm.chat.vision
    tokens = torch.tensor([sequence.prompt + sequence.completion])
    inputs = dict(vision.processor([picture.draw()], return_tensors="pt", **vision.options(picture.size)))
    if vision.has_grid_positions:
        inputs["mm_token_type_ids"] = (tokens < 0).int()
    logits = model(input_ids=tokens.masked_fill(tokens < 0, vision.placeholder), **inputs).logits[0]
    return logits[len(sequence.prompt) - 1 : -1].log_softmax(-1)[range(len(sequence.completion)), sequence.completion]


@pytest.mark.parametrize("budget", [40, 10_000])
def test_logprobs_and_gradients_equal_the_stock_models(lm, tmp_path, budget):
    lm.checkpoint_activations()
    pictures = [Noise(128, 0), Noise(128, 0), Noise(192, 1), Noise(192, 1)]
    sequences = [TokenSequence(lm.chat.prompt(CHAT, p), tuple(range(9 + i, 30))) for i, p in enumerate(pictures)]
    ours = backpropagate(lm, sequences, lambda logprobs, _: logprobs.sum(), budget)
    lm.save_adapter(tmp_path)
    base = AutoModelForImageTextToText.from_pretrained(lm.backbone.name)
    stock = PeftModel.from_pretrained(base, tmp_path, is_trainable=True)
    theirs = torch.cat([stock_logprobs(stock, lm, *pair) for pair in zip(pictures, sequences, strict=True)])
    theirs.sum().backward()
    torch.testing.assert_close(ours, theirs.detach(), atol=1e-4, rtol=0)
    expected = {name: p.grad for name, p in stock.named_parameters() if p.requires_grad}
    assert not any("vis" in name or "connector" in name for name in expected)
    gradients = {name: p.grad for name, p in lm.adapter_parameters().items()}
    torch.testing.assert_close(gradients, expected, atol=1e-3, rtol=1e-3)


def test_another_picture_changes_the_logprobs(lm):
    sequences = [TokenSequence(lm.chat.prompt(CHAT, Noise(128, seed)), tuple(range(9, 30))) for seed in (0, 1, 0)]
    first, other, again = token_logprobs(lm, sequences, 999).chunk(3)
    assert torch.equal(first, again)
    assert (first - other).abs().max() > 1e-3


def test_sampler_and_trainer_agree_and_a_group_encodes_its_picture_once(lm):
    requests = groups(lm)
    drawn = BuiltinSampler().sample(lm, requests, 1.0)
    assert largest_gap(lm, requests, drawn, 1.0) < 1e-4
    sequences = [TokenSequence(r.prompt, c.tokens) for r, c in zip(requests, drawn, strict=True)]
    backpropagate(lm, sequences, lambda logprobs, _: logprobs.sum(), 50)
    assert lm.sight.features.cache_info().misses == 2


def test_a_typed_placeholder_stays_text(lm):
    typed = [{"role": "user", "content": "<image> <|image_pad|>"}]
    prompt = lm.chat.prompt(typed, Noise(128, 0))
    assert lm.chat.vision.placeholder not in prompt
    assert lm.chat.vision.collapse(prompt)[0].count(lm.chat.vision.placeholder) == 1


def test_mistakes_are_explained(lm, tiny_llama):
    with pytest.raises(UserError, match="multiple of"):
        lm.chat.prompt(CHAT, Noise(100, 0))
    with pytest.raises(UserError, match="cannot see pictures"):
        adapted(tiny_llama).chat.prompt(CHAT, Noise(128, 0))


def test_vllm_is_not_given_a_picture_of_a_size_that_it_refuses(tiny_model):
    lm = adapted(tiny_model("idefics3"))
    assert objection(lm, groups(lm, 512)) is None
    with pytest.raises(UserError, match="image_size is the one that it was made for"):
        VLLMSampler().sample(lm, groups(lm, 256), 1.0)


def test_smolvlm_gets_what_its_own_processor_gives(downloaded):
    lm, picture = adapted(downloaded(SMOLVLM)), Noise(512, 0)
    processor = AutoProcessor.from_pretrained(SMOLVLM)
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": CHAT[0]["content"]}]}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    inputs = processor(text=text, images=[picture.draw()], do_image_splitting=False, return_tensors="pt")
    prompt = lm.chat.prompt(CHAT, picture)
    assert [lm.chat.vision.placeholder if t < 0 else t for t in prompt] == inputs["input_ids"][0].tolist()
    with torch.no_grad():
        expected = lm.network(**inputs).logits[0, -1].log_softmax(-1)[100].item()
    assert token_logprobs(lm, [TokenSequence(prompt, (100,))], 999).item() == pytest.approx(expected, abs=0.05)


@pytest.mark.gpu
def test_vllm_and_the_trainer_agree_on_pictures(downloaded):
    pytest.importorskip("vllm")
    command = [sys.executable, "-m", "tests.lm.pictures", downloaded(SMOLVLM)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)
    assert "vLLM follows the trainer" in result.stdout, result.stderr[-4000:]
