"""The interface of an input format, and the registry of formats by file suffix."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from fairseq_stroke.corpus.input_file import InputFile
from fairseq_stroke.corpus.options import Row
from fairseq_stroke.registry import Registry

HEADER_ROW = "header row"
"""The skip reason of a table's header, which is reported but not counted as a dropped row."""
BLANK_ROW = "blank row"


class Record(NamedTuple):
    """One row of a file. A reader yields a record for every row, so that all are counted.

    Attributes:
        texts: The requested sides, as raw text. A missing side is "".
        skip_reason: Why the row is not a segment, such as "metadata line"; else "".
        defect: Why the text of this segment is unusable, such as "error cell"; else "".
        segment_id: An ID by which the segments of two files are matched, or "".
        payload: The row in its format's own terms, for a writer.
    """

    texts: Row = ()
    skip_reason: str = ""
    defect: str = ""
    segment_id: str = ""
    payload: object = None


class Reader(ABC):
    """An input format. An instance reads one file, once.

    Attributes:
        format_name: The format's name in the summary and in error messages.
        signature: Matches the start of a file in this format, if its content identifies it.
        has_columns: Whether --columns applies.
        requires_matching_ids: Whether two files must have the same segment IDs.
    """

    format_name: ClassVar[str]
    signature: ClassVar[re.Pattern[str] | None] = None
    has_columns: ClassVar[bool] = False
    requires_matching_ids: ClassVar[bool] = False

    def __init__(self, file: InputFile) -> None:
        """
        Args:
            file: The open file, with the sides that are requested from it.
        """
        self.file = file

    @abstractmethod
    def read_records(self) -> Iterator[Record]:
        """Yield a record for each row, or raise `InputError` with the file's name and the line."""

    def select_sides(self, source: str, *references: str) -> Row:
        """Return those of `source` and `references` that are requested."""
        options = self.file.options
        return [*([source] if options.source else []), *(references if options.target else [])]


READERS: Registry[type[Reader]] = Registry("input format", "fairseq_stroke.corpus.readers")
"""Readers by lower-case suffix, such as ".tsv". Without its dot, a key is an --input-format."""
