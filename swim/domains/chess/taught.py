"""The positions that a simulator was trained on, which a tutor must not be tested on."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from swim.core.episode import Episode
from swim.core.hashing import digest, example_hash
from swim.core.runs import Manifest, private_twin, read_json, write_json
from swim.domains.chess.positions import position_of
from swim.students.pseudonyms import pseudonym


def positions_file(model_dir: Path) -> Path:
    """It is private, since a position can be looked up in a public archive, which names its players."""
    return private_twin(model_dir) / "positions.json"


def write_positions(model_dir: Path, records: Iterable[Episode]) -> None:
    write_json(positions_file(model_dir), sorted({digest(position_of(record.problem)) for record in records}))


def taught_positions(model_dir: Path, moves: Iterable[Episode]) -> set[str]:
    """Of the positions of these moves, which bear their players' own names, those that the model was trained on.

    The manifest also covers earlier stages, and is all that format 1 has, but knows a move only by its player and time.
    """
    positions = set(read_json(file) if (file := positions_file(model_dir)).exists() else ())
    hashes = set(Manifest.read(model_dir).training_hashes)

    def is_taught(move: Episode) -> bool:
        as_stored = (replace(move, student=pseudonym(move.student, keyed)) for keyed in (True, False))
        return digest(position_of(move.problem)) in positions or not hashes.isdisjoint(map(example_hash, as_stored))

    return {position_of(move.problem) for move in filter(is_taught, moves)}
