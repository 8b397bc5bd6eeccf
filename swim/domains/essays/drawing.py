"""How simulated essays are drawn."""

from dataclasses import dataclass
from math import inf

from swim.core.errors import UserError

MAX_BEST_OF = 128


@dataclass(frozen=True)
class Drawing:
    """The options of `swim simulate` that do not decide the targets.

    Args:
        best_of: Draw this many essays for each target, and keep the one that the verifier finds closest.
        temperature: 1 samples the model as it was trained; 0 is greedy.
        allow_copies: Keep and mark an essay that copies a training essay, where by default it is drawn again.
        batch_size: Texts drawn at once. Fewer need less memory and are saved sooner, but take longer in all.
    """

    best_of: int = 1
    temperature: float = 1.0
    allow_copies: bool = False
    batch_size: int = 128

    def __post_init__(self) -> None:
        if not 1 <= self.best_of <= MAX_BEST_OF:
            raise UserError(f"--best-of must be from 1 to {MAX_BEST_OF}, not {self.best_of}.")
        if not 0 <= self.temperature < inf:
            raise UserError(f"--temperature must be 0 or more, not {self.temperature}.")
        if self.batch_size < 1:
            raise UserError(f"--batch-size must be at least 1, not {self.batch_size}.")
