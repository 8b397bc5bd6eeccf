"""ArTS (Do, Kim and Lee, 2024): a T5 model that writes an essay's trait scores one after another."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, T5ForConditionalGeneration

from swim.core.batches import by_task
from swim.core.episode import Episode
from swim.core.errors import UserError, name_some
from swim.core.hardware import fastest_dtype
from swim.core.paths import Source
from swim.core.rubric import Rubric, Scores
from swim.domains.essays.scorers.arts_target import Reading, Target, input_text
from swim.domains.essays.scorers.padding import encoder_tokens, like_lengths, pad
from swim.domains.essays.scorers.t5_decoder import T5Decoder, output_scale
from swim.domains.essays.scorers.t5_encoder import encode_unpadded
from swim.eval.scoring.base import NeuralScorer, within
from swim.lm.weights import explained_loading, load_whole, save_pretrained

DECODER_TOKENS = 16384
"""Padded tokens of the essays that are decoded together."""


class ArTS(NeuralScorer):
    """Trait names are forced and choices limited to the rubric's values, so every output is a legal score.

    T5's tokenizer reads line breaks as spaces, in real and generated essays alike.

    Args:
        name: A T5 model on the Hub or in a folder.
        max_length: The most tokens to read. A longer essay of yours is refused; a generated one is cut, and counted.
        dropout: Dropout while training.
        loss_on: `target` trains on the whole target, as published; `scores` leaves out the forced tokens.
    """

    kind = "arts"
    network: Any

    def __init__(
        self,
        name: Source = Source("google-t5/t5-small"),  # noqa: B008
        max_length: int = 2048,
        dropout: float = 0.1,
        loss_on: Literal["target", "scores"] = "target",
    ) -> None:
        self.name = name
        self.max_length = max_length
        self.dropout = dropout
        self.loss_on = loss_on

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "max_length": self.max_length, "dropout": self.dropout, "loss_on": self.loss_on}

    def setup(self, rubric: Rubric, device: torch.device) -> None:
        self._open(self.name, rubric, device)

    def save(self, model_dir: Path) -> None:
        save_pretrained(self.network, model_dir)
        self.tokenizer.save_pretrained(model_dir)

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self._open(str(model_dir), rubric, device, use_safetensors=True)

    def freeze(self) -> None:
        self.network.eval().requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.Linear) and module is not self.network.lm_head:
                module.to(fastest_dtype(self.network.device))  # once, where autocast would in every call

    def _open(self, source: str, rubric: Rubric, device: torch.device, **options: Any) -> None:
        self.rubric = rubric
        self._open_tokenizer(source)
        with explained_loading(source):
            self.network = load_whole(
                T5ForConditionalGeneration,
                source,
                dtype=torch.float32,
                dropout_rate=self.dropout,
                attn_implementation="eager" if device.type == "cpu" else None,  # the CPU's fused kernel is the slower
                **options,
            ).to(device)
        self.targets = self._targets()

    def _open_tokenizer(self, source: str) -> None:
        with explained_loading(source):
            self.tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)

    def _targets(self) -> dict[str, Target]:
        return {task: Target(self.rubric, task, self.tokenizer) for task in self.rubric.tasks}

    def _tokenize(self, examples: Sequence[Episode]) -> list[list[int]]:
        texts = [input_text(example) for example in examples]
        return self.tokenizer(texts, verbose=False)["input_ids"] if texts else []

    def check_ahead(self, rubric: Rubric, examples: Sequence[Episode]) -> None:
        self._open_tokenizer(self.name)
        self.check(examples)

    def check(self, examples: Sequence[Episode]) -> None:
        lengths = {example.id: len(ids) for example, ids in zip(examples, self._tokenize(examples), strict=True)}
        if too_long := [name for name, length in lengths.items() if length > self.max_length]:
            raise UserError(
                f"The verifier reads {self.max_length} tokens, and these essays are longer: {name_some(too_long)}. "
                f"Shorten or remove them, or train the verifier with --model.scorer.max_length {max(lengths.values())}."
            )

    def _inputs(self, examples: Sequence[Episode]) -> list[list[int]]:
        inputs = self._tokenize(examples)
        self.texts_cut += sum(len(ids) > self.max_length for ids in inputs)
        return [ids[:-1][: self.max_length - 1] + ids[-1:] for ids in inputs]

    def _pad(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return pad(rows, self.network.device)

    def _encode(self, inputs: list[list[int]]) -> list[Tensor]:
        """The encoder's output for each input, from passes over inputs of like length."""
        # Looked up together: every lookup's gradient is a tensor the size of the vocabulary.
        tokens = torch.tensor([token for ids in inputs for token in ids], device=self.network.device)
        embedded = self.network.shared(tokens).split([len(ids) for ids in inputs])
        states: dict[int, Tensor] = {}
        for rows in like_lengths(inputs, encoder_tokens(self.network.device)):
            mask = self._pad([[1] * len(inputs[row]) for row in rows])
            padded = pad_sequence([embedded[row] for row in rows], batch_first=True)
            hidden = self.network.encoder(inputs_embeds=padded, attention_mask=mask).last_hidden_state
            states |= {row: state[: len(inputs[row])] for row, state in zip(rows, hidden.unbind(), strict=True)}
        return [states[row] for row in range(len(inputs))]

    def losses(self, examples: Sequence[Episode]) -> Tensor:
        """The mean cross-entropy of each essay's target. A blank score is not taught."""
        states = self._encode(self._inputs(examples))
        tokens, is_score, is_known = zip(*(self.targets[e.task].tokens(e.scores) for e in examples), strict=True)
        labels, taught = self._pad(tokens), self._pad(is_score if self.loss_on == "scores" else is_known)
        hidden = self.network.decoder(
            input_ids=F.pad(labels[:, :-1], (1, 0), value=self.network.config.decoder_start_token_id),
            encoder_hidden_states=pad_sequence(states, batch_first=True),
            encoder_attention_mask=self._pad([[1] * len(state) for state in states]),
            use_cache=False,
        ).last_hidden_state
        logits = self.network.lm_head(hidden[taught] * output_scale(self.network.config))
        entropies = F.cross_entropy(logits.float(), labels[taught], reduction="none")
        return entropies.new_zeros(taught.shape).masked_scatter(taught, entropies).sum(1) / taught.sum(1).clamp(min=1)

    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.rounded(examples, [reading.written for reading in self._read(examples)])

    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        return [
            {trait: within(s, reading.expected[trait]) for trait, s in self.rubric.tasks[example.task].traits.items()}
            for example, reading in zip(examples, self._read(examples), strict=True)
        ]

    @torch.no_grad()
    def _read(self, examples: Sequence[Episode]) -> list[Reading]:
        dtype = self.network.encoder.block[0].layer[0].SelfAttention.q.weight.dtype
        scores: dict[int, Reading] = {}
        with torch.autocast(self.network.device.type, dtype) if dtype == torch.bfloat16 else nullcontext():
            for task, pool in by_task(examples).items():
                inputs = self._inputs(pool)
                for rows in like_lengths(inputs, DECODER_TOKENS):
                    decoded = self._decode(self.targets[task], [inputs[row] for row in rows])
                    scores |= {id(pool[row]): result for row, result in zip(rows, decoded, strict=True)}
        return [scores[id(example)] for example in examples]

    def _decode(self, target: Target, inputs: list[list[int]]) -> list[Reading]:
        """Greedy decoding. All rows advance together, as far as the nearest choice that any of them faces."""
        device = self.network.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        states = encode_unpadded(self.network.encoder, inputs, dtype) if device == "cpu" else self._encode(inputs)
        decoder = T5Decoder(self.network, states, dtype)
        decodings = [target.decode(self.network.config.decoder_start_token_id) for _ in states]
        waiting = {row: next(decoding) for row, decoding in enumerate(decodings)}
        results: dict[int, Reading] = {}
        while waiting:
            count = min(len(pending) for pending, _ in waiting.values())
            fed = [waiting[row][0][:count] if row in waiting else [0] * count for row in range(len(states))]
            options = sorted({token for _, allowed in waiting.values() for token in allowed})
            logits = decoder.advance(self._pad(fed), options).tolist()
            for row, (pending, allowed) in list(waiting.items()):
                waiting[row] = (pending[count:], allowed)
                if len(pending) == count:
                    logit = dict(zip(options, logits[row], strict=True))
                    try:
                        waiting[row] = decodings[row].send([logit[token] for token in allowed])
                    except StopIteration as end:
                        results[row] = end.value
                        del waiting[row]
        return [results[row] for row in range(len(states))]
