import pytest
import torch

from swim.lm.memory import Footprint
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
