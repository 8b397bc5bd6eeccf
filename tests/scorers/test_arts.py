from dataclasses import replace

import pytest
import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

import swim
from swim.domains.essays.scorers import t5_encoder
from swim.domains.essays.scorers.arts_target import Target, input_text
from tests.tiny_models import practice_texts

RUBRIC = swim.Rubric(
    {
        "1": swim.Task("", {"overall": swim.Scale(2, 12), "word_choice": swim.Scale(1, 3, 0.5)}),
        "2": swim.Task("", {"overall": swim.Scale(0, 3), "content": swim.Scale(0, 3)}),
    },
    ("overall", "content", "word_choice"),
)
ESSAYS = [swim.Example(f"e{i}", str(1 + i % 2), "test", text, {}) for i, text in enumerate(practice_texts()[:12])]


def arts(name, **options):
    scorer = swim.ArTS(str(name), dropout=0, **options)
    scorer.setup(RUBRIC, torch.device("cpu"))
    return scorer


def target_text(scores):
    return ", ".join(f"{trait.replace('_', ' ')} {scores.get(trait, 'nan')}" for trait in reversed(RUBRIC.traits))


def test_input_and_target_are_the_published_text(downloaded):
    tokenizer = AutoTokenizer.from_pretrained(downloaded("google-t5/t5-small"))
    assert input_text(replace(ESSAYS[1], text="Hello.")) == "score the essay of the prompt 2: Hello."
    tokens, _, _ = Target(RUBRIC, "2", tokenizer).tokens({"overall": 3, "content": 0})
    assert tokens == tokenizer.encode("word choice nan, content 0, overall 3")


@pytest.mark.parametrize("real", [False, True])
def test_scores_equal_generate_limited_to_legal_targets(tiny_t5, downloaded, real):
    name = downloaded("google-t5/t5-small") if real else tiny_t5
    scorer, model, essays = arts(name), T5ForConditionalGeneration.from_pretrained(name), ESSAYS[: 4 if real else None]
    if not real:
        torch.manual_seed(0)
        for parameter in scorer.network.parameters():
            parameter.data += 0.3 * torch.randn_like(parameter)  # so that the essay matters
        model.load_state_dict(scorer.network.state_dict())
    expected = []
    for essay in essays:
        (first, one), (second, other) = RUBRIC.tasks[essay.task].traits.items()
        legal = [{first: a, second: b} for a in one.values for b in other.values]
        targets = {(0, *scorer.tokenizer.encode(target_text(scores))): scores for scores in legal}

        def allowed(_, so_far, targets=targets):
            return [target[len(so_far)] for target in targets if target[: len(so_far)] == tuple(so_far.tolist())]

        inputs = scorer.tokenizer(input_text(essay), return_tensors="pt")["input_ids"]
        expected.append(
            targets[tuple(model.generate(inputs, prefix_allowed_tokens_fn=allowed, max_new_tokens=60)[0].tolist())]
        )
    assert real or len({str(scores) for scores in expected}) > 4
    assert scorer.score(essays) == expected


def test_the_unpadded_encoder_equals_transformers_own(tiny_t5, monkeypatch):
    monkeypatch.setattr(t5_encoder, "TOKENS_AT_ONCE", 200)
    scorer = arts(tiny_t5)
    inputs = scorer._inputs(ESSAYS)
    with torch.no_grad():
        expected = [scorer.network.encoder(torch.tensor([ids])).last_hidden_state[0] for ids in inputs]
        torch.testing.assert_close(t5_encoder.encode_unpadded(scorer.network.encoder, inputs, torch.float32), expected)


def test_the_loss_is_transformers_own_on_the_whole_target(tiny_t5):
    scorer = arts(tiny_t5)
    essays = [
        replace(ESSAYS[0], scores={"overall": 11, "word_choice": 1.5}),
        replace(ESSAYS[1], scores={"overall": 0, "content": 2}),
    ]
    texts = [
        [torch.tensor([scorer.tokenizer.encode(text)]) for text in (input_text(e), target_text(e.scores))]
        for e in essays
    ]
    expected = [scorer.network(input_ids=ids, labels=labels).loss.item() for ids, labels in texts]
    assert scorer.losses(essays).tolist() == pytest.approx(expected, abs=1e-4)


def test_a_blank_score_is_not_taught(tiny_t5):
    tokenizer = AutoTokenizer.from_pretrained(tiny_t5)
    tokens, is_score, is_known = Target(RUBRIC, "2", tokenizer).tokens({"overall": 3})

    def taught(mask):
        return tokenizer.decode([token for token, keep in zip(tokens, mask, strict=True) if keep])

    assert (taught(is_known), taught(is_score)) == ("word choice nan, content overall 3</s>", "3</s>")


def test_line_breaks_read_as_spaces(downloaded):
    scorer = arts(downloaded("google-t5/t5-small"))
    flat, paragraphs = scorer._inputs([replace(ESSAYS[0], text=text) for text in ("One. Two.", "One.\n\nTwo.")])
    assert flat == paragraphs


def test_a_long_essay_is_named_and_a_long_generated_one_is_counted(tiny_t5):
    scorer, essays = arts(tiny_t5, max_length=300), [ESSAYS[0], replace(ESSAYS[1], text="otters " * 400)]
    with pytest.raises(swim.UserError, match=r"reads 300 tokens, and these essays are longer: e1\. "):
        scorer.check(essays)
    assert [set(scores) for scores in scorer.score(essays)] == [{"overall", "word_choice"}, {"overall", "content"}]
    assert scorer.texts_cut == 1


def test_the_default_length_covers_all_of_asap(real_data, downloaded):
    data = swim.AsapDataModule(path=real_data / "asap", tasks=[1, 2, 8])
    scorer = swim.ArTS(downloaded("google-t5/t5-small"))
    scorer.setup(data.rubric, torch.device("cpu"))
    assert 1024 < max(map(len, scorer._tokenize(data.corpus.examples))) <= scorer.max_length
