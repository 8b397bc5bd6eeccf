import torch

from swim.lm.choices import choice_logprobs
from swim.lm.sequences import TokenSequence
from tests.lm.oracle import adapted, plain_logprobs, stock_copy


def test_choices_have_the_probabilities_of_separate_plain_passes(tiny_llama, tmp_path):
    """Only a choice that begins another, as a promotion's square or 0.2 does, is scored with its end token."""
    lm = adapted(tiny_llama)
    stock, prompts = stock_copy(lm, tmp_path), [(5, 6, 7, 8), (5, 6, 9)]
    choices = [("e2e4", "g1f3", "e2e3", "e7e8q", "e7e8n"), ("0.25", "0.2", "7")]
    for prompt, options, found in zip(prompts, choices, choice_logprobs(lm, prompts, choices, 8), strict=True):
        replies = [lm.chat.completion(option)[: None if option == "0.2" else -1] for option in options]
        totals = torch.stack([plain_logprobs(stock, [TokenSequence(prompt, reply)]).sum() for reply in replies])
        torch.testing.assert_close(found, totals.detach().log_softmax(0), atol=1e-4, rtol=0)
