import pytest
import torch

from benchmarks.gpu.tensors import peak_bytes
from swim.lm.logprobs import backpropagate
from swim.lm.memory import Footprint
from swim.lm.sequences import TokenSequence
from swim.lm.tree import pack
from tests.lm.oracle import adapted


@pytest.mark.parametrize("architecture", ["llama", "qwen3"])
def test_weights_adapter_and_keys_are_counted_exactly(tiny_model, architecture):
    lm = adapted(tiny_model(architecture), dtype=torch.bfloat16)
    footprint = Footprint(lm.backbone.config(), lm.dtype, lora_rank=lm.backbone.lora_rank)
    assert footprint.weights == sum(p.nbytes for p in lm.network.parameters() if not p.requires_grad)
    assert footprint.adapter_size == sum(p.numel() for p in lm.adapter_parameters().values())
    kept = lm.blocks.key_values(pack([(5, 6, 7)]), {})
    assert 3 * footprint.kv_token == sum(key.nbytes + value.nbytes for key, value in kept.values())


@pytest.mark.parametrize(("checkpointing", "dropout"), [(False, 0), (False, 0.1), (True, 0)])
def test_the_estimate_is_a_little_above_an_updates_tensors(tiny_model, checkpointing, dropout):
    lm = adapted(tiny_model("qwen3", num_hidden_layers=4, intermediate_size=512), lora_dropout=dropout)
    lm.checkpointing = checkpointing
    sequences = [TokenSequence((5,) * 200, (10 + i,) * 33) for i in range(8)]
    peak = peak_bytes(lambda: backpropagate(lm, sequences, lambda logprobs, _: logprobs.sum(), 256), lm.network)
    footprint = Footprint(lm.backbone.config(), lm.dtype, None, lm.backbone.lora_rank, dropout)
    assert 1 < footprint.training(256, 233, checkpointing, "cpu") / peak < 1.5
