"""The options that select what is read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

Row = Sequence[str]
"""The source, if it is requested, and then each reference, if the target is requested."""


@dataclass(frozen=True)
class ReaderOptions:
    """Which sides to read from a file, and the user's overrides of what is detected.

    Attributes:
        source: The source language, or None to skip the source side.
        target: The target language, or None to skip the target side.
        encoding: The text encoding.
        columns: A table's columns, by number (from 1) or by name: the source, then each reference.
        sheet: The name of a workbook's sheet.
        has_header: Whether a table has a header row.
        input_format: The format of a file whose suffix names none, such as "csv" or "lines".
        is_hypothesis: Whether the target side is a system's output instead of its references.
    """

    source: str | None
    target: str | None
    encoding: str | None = None
    columns: Sequence[int | str] | None = None
    sheet: str | None = None
    has_header: bool | None = None
    input_format: str | None = None
    is_hypothesis: bool = False

    @property
    def languages(self) -> list[str]:
        """The language of each requested side, source first."""
        return list(filter(None, (self.source, self.target)))

    @property
    def source_only(self) -> "ReaderOptions":
        """The options for a file that holds the source side."""
        return replace(self, target=None)

    @property
    def target_only(self) -> "ReaderOptions":
        """The options for a file that holds references."""
        return replace(self, source=None)
