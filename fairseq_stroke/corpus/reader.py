"""Reading one file, or several aligned files, for `prepare`, `translate` and `score`."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairseq_stroke.corpus.alignment import align_records
from fairseq_stroke.corpus.format_detection import choose_reader
from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.corpus.lines import MAX_LINE_CHARACTERS, check_line_length
from fairseq_stroke.corpus.options import ReaderOptions, Row
from fairseq_stroke.corpus.readers.base import HEADER_ROW, Reader, Record
from fairseq_stroke.corpus.streams import open_binary_file, split_suffixes
from fairseq_stroke.errors import InputError

logger = logging.getLogger(__name__)

_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")


@dataclass
class ReadReport:
    """What was read. It is complete when the last segment has been read.

    Attributes:
        files: For each file, its name, its format and what was detected in it.
        segment_count: The number of segments that were returned.
        skip_counts: The number of other rows, by reason. A header row is not counted.
        reference_count: The number of references in a segment.
    """

    files: list[str] = field(default_factory=list)
    segment_count: int = 0
    skip_counts: Counter[str] = field(default_factory=Counter)
    reference_count: int = 0

    @property
    def row_count(self) -> int:
        """The number of rows that were read."""
        return self.segment_count + self.skip_counts.total()


def read_rows(path: Path, options: ReaderOptions) -> Iterator[Row]:
    """Yield the sides that `options` requests, for each segment of the file `path`."""
    return _read_texts([path], [options])


def read_aligned(
    paths: Sequence[Path], first_options: ReaderOptions, other_options: ReaderOptions
) -> Iterator[Row]:
    """Yield the texts of each segment in several files, as one row.

    Args:
        paths: The source or the hypothesis, and then the files of references.
        first_options: The options for the first file. A target side in it is the hypothesis.
        other_options: The options for the other files.
    """
    first_options = replace(first_options, is_hypothesis=not first_options.source)
    return _read_texts(paths, [first_options, *[other_options] * (len(paths) - 1)])


def read_segments(
    paths: Sequence[Path], options: Sequence[ReaderOptions], report: ReadReport
) -> Iterator[Record]:
    """Yield the aligned segments of one or more files, including those with a defect.

    Args:
        paths: The files.
        options: The options for each file.
        report: Receives the description of each file, and the counts.
    """
    with ExitStack() as stack:
        readers = list(map(stack.enter_context, map(open_reader, paths, options)))
        _distribute_columns(readers)
        skip_counts: list[Counter[str]] = [Counter() for _ in readers]
        streams = list(map(_count_skipped_records, readers, skip_counts))
        aligned = align_records(readers, streams, skip_counts) if len(paths) > 1 else streams[0]
        for record in aligned:
            report.segment_count += 1
            report.reference_count = len(record.texts) - 1
            yield record
        for counts in skip_counts:
            report.skip_counts |= counts  # A row that every file skips is one row.
        report.files = list(map(describe_reader, readers))


@contextmanager
def open_reader(path: Path, options: ReaderOptions) -> Iterator[Reader]:
    """Open the file or pipe `path` with the reader for its format and with `options`."""
    with open_binary_file(path) as stream:
        yield choose_reader(InputFile(stream, str(path), options), split_suffixes(path)[0])


def read_checked_records(reader: Reader) -> Iterator[Record]:
    """Yield the records of `reader`. A format with escapes can hold text that a line cannot."""
    for number, record in enumerate(reader.read_records(), 1):
        for text in record.texts:
            if len(text) > MAX_LINE_CHARACTERS:
                check_line_length(text, f"{reader.file.name}, row {number}")
            if _INVALID_CHARACTER.search(text):
                raise InputError(
                    f"{reader.file.name}, row {number}: a NUL or an invalid character. Remove it."
                )
        yield record


def describe_reader(reader: Reader) -> str:
    """Return the file's name and format, and what `reader` detected in it."""
    return f"{reader.file.name} ({'; '.join([reader.format_name, *reader.file.details])})"


def _read_texts(paths: Sequence[Path], options: Sequence[ReaderOptions]) -> Iterator[Row]:
    report = ReadReport()
    for record in read_segments(paths, options, report):
        if record.defect:
            raise InputError(
                f"{' or '.join(map(str, paths))}, segment {report.segment_count}: "
                f"{record.defect}. Replace it with text."
            )
        yield record.texts
    for description in report.files:
        if "; column" in description:
            logger.info("read %s", description)
    for reason, count in report.skip_counts.items():
        logger.info("rows skipped (%s): %d", reason, count)


def _count_skipped_records(reader: Reader, skip_counts: Counter[str]) -> Iterator[Record]:
    for record in read_checked_records(reader):
        if not record.skip_reason:
            yield record
        elif record.skip_reason != HEADER_ROW:
            skip_counts[record.skip_reason] += 1


def _distribute_columns(readers: Sequence[Reader]) -> None:
    """If several files are tables, the first entry of --columns is for the first file."""
    first, *others = readers
    columns = first.file.options.columns
    if not columns or not first.has_columns:
        return
    for reader in others:
        # One column of one file is never both the hypothesis and its reference.
        is_same_file = Path(reader.file.name).samefile(first.file.name)
        remaining_columns = columns[1:] or (None if is_same_file else columns)
        reader.file.options = replace(reader.file.options, columns=remaining_columns)
