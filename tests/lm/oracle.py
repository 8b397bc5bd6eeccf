"""Log-probabilities from stock transformers and PEFT, one whole sequence at a time."""

from random import Random

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM

from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from swim.lm.sequences import TokenSequence


def shake(lm, scale=0.05, seed=0):
    """Make the adapter matter: a new one adds nothing."""
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in lm.adapter_parameters().items():
        if "lora_B" in name:
            parameter.data += scale * torch.randn(parameter.shape, generator=generator).to(lm.device)
    return lm


def adapted(folder, device="cpu", dtype=torch.float32, **options):
    torch.manual_seed(0)
    lm = LanguageModel(Backbone(str(folder), lora_rank=8, **options), torch.device(device), dtype)
    lm.network.train()
    return shake(lm)


def stock_copy(lm, folder):
    lm.save_adapter(folder)
    base = AutoModelForCausalLM.from_pretrained(lm.backbone.name, dtype=torch.float32, attn_implementation="eager")
    return PeftModel.from_pretrained(base, folder, is_trainable=True, torch_device="cpu")


def plain_logprobs(model, sequences, temperature=1.0, stop_ids=()):
    parts = []
    for sequence in sequences:
        logits = model(torch.tensor([sequence.prompt + sequence.completion])).logits[0, len(sequence.prompt) - 1 : -1]
        forbidden = torch.zeros_like(logits)
        if sequence.bias:
            forbidden[:, sequence.bias.tokens] = torch.tensor(sequence.bias.values, dtype=logits.dtype)
        forbidden[: sequence.min_tokens, list(stop_ids)] = -torch.inf
        distribution = ((logits + forbidden) / temperature).log_softmax(-1)
        parts.append(distribution[range(len(logits)), list(sequence.completion)])
    return torch.cat(parts)


def branching_sequences(seed=0):
    """A system prompt, two tasks, two profiles on each and several essays on those; then the awkward cases."""
    rng = Random(seed)

    def tokens(count):
        return tuple(rng.randrange(3, 700) for _ in range(count))

    system = tokens(100)
    sequences = []
    for task in (tokens(210), tokens(20)):
        for profile in (tokens(100), tokens(7)):
            sequences += [TokenSequence(system + task + profile, tokens(rng.randint(1, 40)), m) for m in (0, 3)]
    first = sequences[0]
    sequences += [
        first,
        TokenSequence(first.prompt, first.completion + tokens(5)),
        TokenSequence(first.prompt[:150], first.prompt[150:160]),
        TokenSequence(tokens(1), tokens(1)),
    ]
    rng.shuffle(sequences)
    return sequences
