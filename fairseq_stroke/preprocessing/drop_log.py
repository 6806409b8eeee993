"""Counting the rows that `prepare` drops, and listing their text."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import IO

from fairseq_stroke.corpus.options import Row


class DropLog:
    """The dropped rows of one split.

    The log names no file or line, so that one corpus gives the same data-bin in every format.

    Attributes:
        counts: The number of rows by reason, including rows without text, which are not listed.
    """

    def __init__(self, file: IO[str], split: str) -> None:
        """
        Args:
            file: Receives one JSON object for each listed row.
            split: The split's name.
        """
        self._file, self._split = file, split
        self.counts: Counter[str] = Counter()

    def add_rows(self, reason: str, rows: Iterable[Row]) -> None:
        """Count and list `rows`, which were dropped for `reason`."""
        for source, *targets in rows:
            self.counts[reason] += 1
            target = next(filter(None, targets), "")
            entry = {"split": self._split, "reason": reason, "source": source, "target": target}
            self._file.write(json.dumps(entry, ensure_ascii=False) + "\n")

    def describe_counts(self, counts: Counter[str] | None = None) -> str:
        """Format `counts`, by default all, as in "duplicate: 3, untranslated: 1"."""
        counts = +(self.counts if counts is None else counts)
        return ", ".join(f"{reason}: {count:,}" for reason, count in counts.items())
