import pytest
import torch
from lightning.pytorch import Callback

import swim
from swim.runs.checkpoints import TimedCheckpoint
from tests.modules.training import grpo, practice, sft, trainer


class Crash(Exception):
    pass


class Batches(Callback):
    def __init__(self, crash_after=None):
        self.ids = []
        self.crash_after = crash_after

    def on_train_batch_start(self, trainer, module, batch, _):
        if len(self.ids) == self.crash_after:
            raise Crash
        self.ids.append([example.id for example in batch])


@pytest.fixture
def make(tiny_llama, tiny_t5, adapter):
    def verifier():
        torch.manual_seed(0)
        return swim.Verifier(swim.ArTS(str(tiny_t5)), lr=1e-2)

    return {
        "sft": lambda: sft(tiny_llama, dropout=0.3, schedule="cosine"),
        "grpo": lambda: grpo(adapter, group_size=2, minibatches=2, max_new_tokens=4, schedule="cosine"),
        "verifier": verifier,
    }


def fit(module, *callbacks, checkpoint=None):
    data = practice(tasks=["recess"], batch_size=36)  # three batches an epoch, the last one short
    trainer(*callbacks, max_epochs=2, limit_val_batches=1, enable_checkpointing=True).fit(
        module, datamodule=data, ckpt_path=checkpoint, weights_only=True
    )
    return module


@pytest.mark.parametrize("kind", ["sft", "grpo", "verifier"])
def test_a_resumed_run_sees_the_same_batches_and_ends_with_the_same_weights(make, tmp_path, kind):
    unbroken = Batches()
    expected = fit(make[kind](), unbroken, TimedCheckpoint(tmp_path / "unbroken.ckpt", 99)).state_dict()
    for epoch in (unbroken.ids[:3], unbroken.ids[3:]):
        assert len({name for batch in epoch for name in batch}) == 96
    assert unbroken.ids[:3] != unbroken.ids[3:]

    for crash_after in (2, 3, 4):
        path = tmp_path / f"{crash_after}.ckpt"
        before, after = Batches(crash_after), Batches()
        with pytest.raises(Crash):
            fit(make[kind](), before, TimedCheckpoint(path, minutes=0))
        resumed = fit(make[kind](), after, TimedCheckpoint(path, minutes=99), checkpoint=path)
        assert before.ids + after.ids == unbroken.ids
        torch.testing.assert_close(resumed.state_dict(), expected, atol=0, rtol=0)

    nothing_left = Batches()
    finished = fit(make[kind](), nothing_left, TimedCheckpoint(path, 99), checkpoint=path)
    assert nothing_left.ids == []
    torch.testing.assert_close(finished.state_dict(), expected, atol=0, rtol=0)


def test_a_checkpoint_holds_both_adapters_and_nothing_frozen(make, tmp_path):
    path = tmp_path / "last.ckpt"
    trainer(TimedCheckpoint(path, 99), max_steps=1, enable_checkpointing=True).fit(
        make["grpo"](), datamodule=practice()
    )
    checkpoint = torch.load(path, weights_only=True)
    names = list(checkpoint["state_dict"])
    assert sorted({tuple(name.split(".")[-3:-1]) for name in names}) == [
        (matrix, adapter) for matrix in ("lora_A", "lora_B") for adapter in ("default", "reference")
    ]
    assert "hyper_parameters" not in checkpoint

    del checkpoint["state_dict"][names[0]]
    torch.save(checkpoint, path)
    with pytest.raises(swim.UserError, match=f"does not fit this model: they differ in {names[0]}"):
        trainer(max_steps=2).fit(make["grpo"](), datamodule=practice(), ckpt_path=path)
