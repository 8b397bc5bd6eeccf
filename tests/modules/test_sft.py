from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from lightning.pytorch import Callback

import swim
from swim.lm.sequences import TokenSequence
from tests.lm.oracle import adapted, stock_copy
from tests.modules.training import Gradients, practice, sft, trainer


def test_the_loss_is_transformers_own_on_the_essay_and_end_token(tiny_llama, tmp_path):
    class Expect(Callback):
        def on_train_batch_start(self, trainer, module, batch, _):
            stock, tokenizer = stock_copy(module.lm, tmp_path), module.lm.chat.tokenizer
            rows = []
            for example in batch:
                messages = module.data.prompter.messages(example, module.data.rubric)
                prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
                essay = tokenizer.encode(example.text + "<|im_end|>")
                rows.append(torch.tensor([prompt + essay, [-100] * len(prompt) + essay]))
            ids, labels = torch.stack([F.pad(row, (0, 900 - row.shape[1]), value=-100) for row in rows], dim=1)
            self.loss = stock(input_ids=ids.clamp(min=0), labels=labels).loss.item()

    expect = Expect()
    run = trainer(expect, max_steps=2)
    run.fit(sft(tiny_llama), datamodule=practice())
    assert run.callback_metrics["train/loss"] == pytest.approx(expect.loss, abs=1e-4)


def test_in_a_mean_over_texts_a_short_one_weighs_as_much_as_a_long_one(tiny_llama):
    module = sft(tiny_llama, mean_over="texts", opening_weight=2)
    module.lm = adapted(tiny_llama)
    weights = module.token_weights([TokenSequence((1,), (2, 3)), TokenSequence((1,), (2, 3, 4, 5, 6, 7))])
    assert weights.tolist() == pytest.approx([0.5, 0.5, 0.2, 0.2, 0.2, 0.2, 0.1, 0.1])


def test_the_gradient_does_not_depend_on_the_token_budget(tiny_llama):
    whole, cut = Gradients(), Gradients()
    trainer(whole, max_steps=1).fit(sft(tiny_llama, token_budget=10**6), datamodule=practice())
    trainer(cut, max_steps=1).fit(sft(tiny_llama, token_budget=30), datamodule=practice())
    torch.testing.assert_close(cut.flat(), whole.flat())


class Rewritten(swim.PracticeDataModule):
    def __init__(self, rewrite, **options):
        super().__init__(**options)
        self.rewrite = rewrite

    def read(self):
        corpus = super().read()
        return replace(corpus, examples=[replace(e, text=self.rewrite(e)) for e in corpus.examples])


def test_an_overfitted_model_stops(tiny_llama):
    module, run = sft(tiny_llama, eval_temperature=0), trainer(max_steps=30)
    data = Rewritten(lambda _: "I like otters.", batch_size=2, max_eval=3)
    run.fit(module, datamodule=data)
    run.test(module, datamodule=data, verbose=False)
    assert [(row["text"], row["finished"]) for row in module.predictions] == [("I like otters.", True)] * 3


def test_an_essay_that_does_not_fit_is_named_before_training(tiny_llama):
    data = Rewritten(lambda example: "word " * 3000 if example.id == "p007" else example.text)
    with pytest.raises(swim.UserError, match=r"exceed the 2048 tokens .*: p007\. "):
        trainer().fit(sft(tiny_llama), datamodule=data)


def test_the_model_trains_in_training_mode_before_and_after_validation(tiny_llama):
    class Modes(Callback):
        def __init__(self):
            self.seen = []

        def on_train_batch_start(self, trainer, module, *_):
            self.seen.append({part.training for part in module.network.modules()})

    modes = Modes()
    options = {"limit_val_batches": 1, "val_check_interval": 1, "num_sanity_val_steps": 1}
    trainer(modes, max_steps=2, **options).fit(sft(tiny_llama), datamodule=practice())
    assert modes.seen == [{True}, {True}]


@pytest.mark.parametrize("precision", ["16-true", "bf16-true"])
def test_unsafe_precisions_are_refused(tiny_llama, precision):
    with pytest.raises(swim.UserError, match="Use bf16-mixed or 32-true"):
        trainer(precision=precision).fit(sft(tiny_llama), datamodule=practice())


def test_the_learning_rate_warms_up_and_ends_with_the_run(tiny_llama):
    class Rates(Callback):
        def __init__(self):
            self.seen = []

        def on_train_batch_end(self, trainer, *_):
            self.seen.append(float(trainer.callback_metrics["train/lr"]))

    rates = Rates()
    module = sft(tiny_llama, schedule="linear", warmup=1 / 3, lr=4e-3)
    trainer(rates, max_epochs=2, limit_train_batches=3).fit(module, datamodule=practice())
    assert rates.seen == pytest.approx([4e-3 / 3, 8e-3 / 3, 4e-3, 3e-3, 2e-3, 1e-3])
