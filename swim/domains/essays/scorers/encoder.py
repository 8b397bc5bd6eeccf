"""A fine-tuned text encoder that classifies each trait's level: a judge that shares nothing with the other scorers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from swim.core.batches import by_task, chunks
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hardware import fastest_dtype
from swim.core.paths import Source
from swim.core.rubric import Rubric, Scores
from swim.domains.essays.scorers.level_head import LevelHead
from swim.domains.essays.scorers.padding import encoder_tokens, like_lengths, pad
from swim.eval.scoring.base import NeuralScorer, within
from swim.lm.weights import explained_loading, load_whole, read_tensors, save_pretrained, write_tensors

HEAD_FILE = "head.safetensors"
USUAL_TOKENS = 128
"""Token states are summed and divided by the root of their number, so that length shows. Here that is their mean."""

TEXTS_AT_ONCE = 512


class EncoderScorer(NeuralScorer):
    """Reads an essay of any length, a window at a time. Word embeddings stay as pretrained.

    Args:
        name: An encoder such as DeBERTa or BERT, on the Hub or in a folder.
        window: The most tokens that the encoder sees together.
        dropout: Dropout while training.
    """

    kind = "encoder"
    network: Any

    def __init__(
        self,
        name: Source = Source("sentence-transformers/all-MiniLM-L6-v2"),  # noqa: B008
        window: int = 512,
        dropout: float = 0.1,
    ) -> None:
        self.name = name
        self.window = window
        self.dropout = dropout

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "window": self.window, "dropout": self.dropout}

    def setup(self, rubric: Rubric, device: torch.device) -> None:
        self._open(self.name, rubric, device)

    def fit(self, train: Sequence[Episode], val: Sequence[Episode]) -> None:
        self.network.head.centre_on(by_task(train))

    def save(self, model_dir: Path) -> None:
        save_pretrained(self.network.encoder, model_dir)
        self.tokenizer.save_pretrained(model_dir)
        write_tensors(model_dir / HEAD_FILE, self.network.head.state_dict())

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self._open(str(model_dir), rubric, device, use_safetensors=True)
        self.network.head.load_state_dict(read_tensors(model_dir / HEAD_FILE))

    def freeze(self) -> None:
        self.network.eval().requires_grad_(False)
        self.fast = fastest_dtype(self.network.encoder.device) == torch.bfloat16

    def _open(self, source: str, rubric: Rubric, device: torch.device, **options: Any) -> None:
        self.rubric, self.fast = rubric, False
        with explained_loading(source):
            self.tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            encoder = load_whole(AutoModel, source, dtype=torch.float32, **options)
        if encoder.config.is_encoder_decoder:
            raise UserError(f"{source} is not an encoder. Name one such as DeBERTa, or use swim.ArTS for a T5 model.")
        most = min(self.tokenizer.model_max_length, encoder.config.max_position_embeddings)
        if not 8 <= self.window <= most:
            raise UserError(f"--model.scorer.window must be from 8 to {most} for {source}, not {self.window}.")
        encoder.get_input_embeddings().requires_grad_(False)
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = self.dropout
        head = LevelHead(rubric, encoder.config.hidden_size)
        self.network = nn.ModuleDict({"encoder": encoder, "head": head}).to(device)

    def _summaries(self, examples: Sequence[Episode]) -> Tensor:
        """One vector for each essay, from passes over windows of like length."""
        encoder = self.network.encoder
        device = encoder.device
        texts = [example.text for example in examples]
        encoded = self.tokenizer(texts, truncation=True, max_length=self.window, return_overflowing_tokens=True)
        windows, owners = encoded["input_ids"], torch.tensor(encoded["overflow_to_sample_mapping"], device=device)
        sums = torch.zeros(len(texts), encoder.config.hidden_size, device=device)
        counts = torch.zeros(len(texts), 1, device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.fast or torch.is_autocast_enabled(device.type)):
            for rows in like_lengths(windows, encoder_tokens(device)):
                mask = pad([[1] * len(windows[row]) for row in rows], device)
                states = encoder(pad([windows[row] for row in rows], device), attention_mask=mask).last_hidden_state
                sums = sums.index_add(0, owners[rows], (states.float() * mask[..., None]).sum(1))
                counts.index_add_(0, owners[rows], mask.sum(1, keepdim=True).float())
        return sums / (counts * USUAL_TOKENS).sqrt()

    def _logits(self, examples: Sequence[Episode]) -> Tensor:
        return self.network.head(self._summaries(examples), [example.task for example in examples])

    def losses(self, examples: Sequence[Episode]) -> Tensor:
        """The mean cross-entropy over each essay's scored traits."""
        logits, levels = self._logits(examples), self.network.head.levels(examples)
        entropies = F.cross_entropy(logits.mT, levels, ignore_index=-1, reduction="none")
        return entropies.sum(1) / (levels >= 0).sum(1).clamp(min=1)

    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    @torch.no_grad()
    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        scores = []
        for batch in chunks(examples, TEXTS_AT_ONCE):
            chances = self._logits(batch).softmax(-1)
            means = (chances * torch.arange(chances.shape[-1], device=chances.device)).sum(-1)
            for example, row in zip(batch, means.tolist(), strict=True):
                level, scales = dict(zip(self.rubric.traits, row, strict=True)), self.rubric.tasks[example.task].traits
                scores.append({trait: within(s, s.min + s.step * level[trait]) for trait, s in scales.items()})
        return scores
