"""One student's records in order of time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from swim.core.episode import Episode, Split

Describe = Callable[[Sequence[Episode], Episode | None], str]


class History:
    """Numbers the records, splits them by time, and gives each a profile that saw only earlier ones."""

    def __init__(self, student: str, records: Iterable[Episode], describe: Describe, profile_every: int) -> None:
        ordered = sorted(records, key=lambda record: record.time)
        self.records = [replace(record, student=student, id=f"{student}-{i}") for i, record in enumerate(ordered)]
        self.times = [record.time for record in ordered]
        self.describe = describe
        self.profile_every = profile_every
        self.snapshots: dict[int, str] = {}

    def split(self, val_share: float, test_share: float) -> dict[Split, list[Episode]]:
        """The oldest train and the newest test. Records of one time stay together, and the first time trains."""
        usable = [record for record in self.records if not record.history_only]
        starts = [i for i in range(1, len(usable)) if usable[i].time != usable[i - 1].time]

        def cut(share_after: float, places: list[int]) -> int:
            return min(places, key=lambda i: abs(len(usable) * (1 - share_after) - i), default=len(usable))

        test = cut(test_share, starts) if test_share else len(usable)
        val = cut(test_share + val_share, [i for i in starts if i < test] or [test]) if val_share else test
        parts: dict[Split, list[Episode]] = {"train": usable[:val], "val": usable[val:test], "test": usable[test:]}
        return {split: [replace(record, split=split) for record in part] for split, part in parts.items()}

    def profiled(self, record: Episode) -> Episode:
        return replace(record, profile=self.profile(bisect_left(self.times, record.time), record))

    def profile(self, earlier: int, upcoming: Episode) -> str:
        """After so many records."""
        if self.profile_every == 1:
            return self.describe(self.records[:earlier], upcoming)
        earlier = min(earlier, len(self.times) - 1)
        earlier = bisect_left(self.times, self.times[earlier - earlier % self.profile_every])
        if earlier not in self.snapshots:
            self.snapshots[earlier] = self.describe(self.records[:earlier], None)
        return self.snapshots[earlier]
