"""Parsing the progress lines of fairseq-train's JSON log."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_PROGRESS_LINE = re.compile(r"train_inner\W+(?:INFO\W+?)?(\{.*\})$")


@dataclass(frozen=True)
class ProgressRecord:
    """One progress line. `epochs` is fractional, and `tokens_per_second` is 0 if unknown."""

    epochs: float
    updates: float
    tokens_per_second: float


def parse_progress_record(line: str) -> ProgressRecord | None:
    """Parse the log line `line`, or return None if it is not a complete progress line."""
    if not (match := _PROGRESS_LINE.search(line)):
        return None
    try:
        values = json.loads(match[1])
    except ValueError:  # A kill truncated the line.
        return None
    return ProgressRecord(*(float(values.get(key, 0)) for key in ("update", "num_updates", "wps")))


def read_progress_records(log_path: Path) -> Iterator[ProgressRecord]:
    """Yield the progress records of the file `log_path`."""
    with log_path.open(encoding="utf-8", errors="replace") as lines:
        yield from filter(None, map(parse_progress_record, lines))
