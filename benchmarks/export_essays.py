"""Write a run's held-out essays for others to score: `python -m benchmarks.export_essays RUN ASAP FILE.jsonl.gz`.

An essay that shares 20 words in a row with a passage or any real essay is left out, since those may not be passed on.
"""

import gzip
import json
import sys
from pathlib import Path

from swim.core.paths import Location
from swim.core.runs import Run, read_jsonl
from swim.domains.essays.asap.data import AsapDataModule
from swim.text.overlap import tokens

WORDS_IN_A_ROW = 20


def runs_of_words(text: str) -> set[int]:
    """Words are split in two ways, so that it does not matter which of them a reader would call words."""
    return {
        hash(tuple(words[start : start + WORDS_IN_A_ROW]))
        for words in (tokens(text), text.lower().split())
        for start in range(len(words) - WORDS_IN_A_ROW + 1)
    }


def main(run: str, asap: str, out: str) -> None:
    corpus = AsapDataModule(path=Location(asap)).corpus
    real = [*(e.text for e in corpus.examples), *(f"{t.passage} {t.text}" for t in corpus.rubric.tasks.values())]
    protected = {found for text in real for found in runs_of_words(text)}
    rows = [row for row in read_jsonl(Run(Path(run)).predictions) if row["sample"] == 0]
    kept = [{"id": row["id"], "text": row["text"]} for row in rows if protected.isdisjoint(runs_of_words(row["text"]))]
    Path(out).write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in kept).encode(), mtime=0))
    print(f"Kept {len(kept)} of {len(rows)} essays.")


if __name__ == "__main__":
    main(*sys.argv[1:])
