"""`swim inspect` for students' answers."""

from collections import Counter
from statistics import median

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swim.core.episode import SPLITS
from swim.students.data import StudentDataModule


def describe_students(data: StudentDataModule) -> None:
    records, names = data.records(), {student: name for name, student in sorted(data.names.items())}
    counts = Counter((record.student, record.split, record.guided) for record in records)
    table = Table(
        "Student", "Name in the data", "In the pool", *(f"{split}: plain + guided" for split in SPLITS), box=None
    )
    for student in data.roster.students:
        sizes = (f"{counts[student, split, False]} + {counts[student, split, True]}" for split in SPLITS)
        pooled = "unknown" if data.pool is None else "yes" if student in data.pool else "no"
        table.add_row(student, Text(names[student]), pooled, *sizes)
    splits = Counter(record.split for record in records)
    print(f"{len(records):,} records: {', '.join(f'{splits[split]:,} {split}' for split in SPLITS)}")
    Console(width=120).print(table)

    if pool := [record for record in records if record.pooled]:
        share = sum(record.guided for record in pool) / len(pool)
        print(f"The pool: {len(pool):,} records of {len({r.student for r in pool}):,} students, {share:.0%} guided")
    if modes := Counter(record.mode for record in records if record.guided):
        print(f"Guided records: {', '.join(f'{count:,} {mode}' for mode, count in sorted(modes.items()))}")
    chats = (data.prompter.messages(record, data.rubric) for record in records)
    words = [sum(len(turn["content"].split()) for turn in chat) for chat in chats] or [0]
    print(f"Words in a prompt: min {min(words)}, median {median(words):.0f}, max {max(words)}")
