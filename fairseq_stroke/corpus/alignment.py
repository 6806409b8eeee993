"""Pairing the segments of several files, by ID where they share IDs and otherwise by position."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from fairseq_stroke.corpus.readers.base import BLANK_ROW, Reader, Record
from fairseq_stroke.corpus.readers.table import SAMPLE_ROWS
from fairseq_stroke.errors import InputError


def align_records(
    readers: Sequence[Reader], streams: Sequence[Iterator[Record]], skip_counts: list[Counter[str]]
) -> Iterator[Record]:
    """Yield one record for each segment, with its texts from all files.

    Args:
        readers: The files' readers. The first file determines the order.
        streams: The segments of each file.
        skip_counts: For each file, receives the count of blank rows after the other files' end.
    """
    samples = [list(islice(stream, SAMPLE_ROWS)) for stream in streams]
    streams = [chain(sample, stream) for sample, stream in zip(samples, streams, strict=True)]
    indexes = {
        position: _SegmentIndex(streams[position], readers[0], readers[position])
        for position in range(1, len(readers))
        if _share_ids(readers[0], samples[0], readers[position], samples[position])
    }
    positional = [position for position in range(len(readers)) if position not in indexes]
    rows = zip_longest(*(streams[position] for position in positional))
    for row_count, row in enumerate(rows):
        if None in row:
            names = [readers[position].file.name for position in positional]
            skip_counts[0][BLANK_ROW] += _count_final_blanks(names, row_count, chain([row], rows))
            break
        if len(row[0].texts) > 1:
            raise InputError(
                f"{readers[0].file.name} holds {len(row[0].texts)} texts in each row, but the "
                "source or the hypothesis must be one. Select it with --columns."
            )
        records = list(row)
        for position, index in indexes.items():
            records.insert(position, index.pop_record(row[0]))
        texts: list[str] = []
        defect = ""
        for record in records:
            texts += record.texts
            defect = defect or record.defect
        yield Record(texts, "", defect)
    for index in indexes.values():
        index.check_exhausted()


def _share_ids(
    first: Reader, first_sample: list[Record], other: Reader, other_sample: list[Record]
) -> bool:
    """Each side may have IDs of its own, as Tatoeba's sentences do. Those do not align."""
    if first.requires_matching_ids and other.requires_matching_ids:
        return True
    first_ids, other_ids = (
        {record.segment_id for record in sample} - {""} for sample in (first_sample, other_sample)
    )
    return 2 * len(first_ids & other_ids) > max(len(first_ids), len(other_ids))


class _SegmentIndex:
    """Looks up segments by ID in a stream. Only those that are out of order are kept in memory."""

    def __init__(self, records: Iterator[Record], first: Reader, other: Reader) -> None:
        self._records, self._names = records, f"{first.file.name} and {other.file.name}"
        self._pending: defaultdict[str, deque[Record]] = defaultdict(deque)
        self._width = 1

    def pop_record(self, first_record: Record) -> Record:
        segment_id = first_record.segment_id
        if not _has_content(first_record):
            return Record([""] * self._peek_width())
        while segment_id not in self._pending:
            if not self._read_next_record():
                raise self._build_error(segment_id)
        record = self._pending[segment_id].popleft()
        if not self._pending[segment_id]:
            del self._pending[segment_id]
        return record

    def check_exhausted(self) -> None:
        if self._pending or self._read_next_record():
            raise self._build_error(next(iter(self._pending)))

    def _peek_width(self) -> int:
        if not self._pending:
            self._read_next_record()
        return self._width

    def _read_next_record(self) -> bool:
        record = next(filter(_has_content, self._records), None)
        if record is not None:
            self._pending[record.segment_id].append(record)
            self._width = len(record.texts)
        return record is not None

    def _build_error(self, segment_id: str) -> InputError:
        return InputError(
            f"only one of {self._names} has segment {segment_id or 'without an ID'}. "
            "Both files must have the same segment IDs."
        )


def _has_content(record: Record) -> bool:
    return bool(record.segment_id or "".join(record.texts).strip())


def _count_final_blanks(
    names: Sequence[str], aligned_count: int, rows: Iterator[Sequence[Record | None]]
) -> int:
    """Count `rows`, which follow the end of the shortest file, and raise if any has text."""
    line_counts, has_text = [aligned_count] * len(names), False
    for row in rows:
        for position, record in enumerate(row):
            if record is not None:
                line_counts[position] += 1
                has_text = has_text or bool("".join(record.texts).strip())
    if has_text:
        other = next(index for index, count in enumerate(line_counts) if count != line_counts[0])
        raise InputError(
            f"{names[0]} has {line_counts[0]:,} lines but {names[other]} has "
            f"{line_counts[other]:,}. Line N of each file must belong to the same sentence."
        )
    return max(line_counts) - aligned_count
