"""Batch token sequences so that little of the work is spent on padding."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def encoder_tokens(device: torch.device) -> int:
    """Padded tokens in one pass of an encoder. A CPU is fastest when the attention scores stay in its cache."""
    return 16384 if device.type == "cuda" else 768


def like_lengths(inputs: list[list[int]], budget: int) -> Iterator[list[int]]:
    """Rows from longest to shortest, in groups that fit `budget` tokens once padded."""
    rows = sorted(range(len(inputs)), key=lambda row: -len(inputs[row]))
    while rows:
        count = max(1, budget // len(inputs[rows[0]]))
        yield rows[:count]
        rows = rows[count:]


def pad(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device)
