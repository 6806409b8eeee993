"""The interface of an output format, and the registry of formats by file suffix."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import count
from typing import IO, ClassVar

from fairseq_stroke.corpus.readers.base import Reader, Record
from fairseq_stroke.registry import Registry

_TRANSLATION_COLUMN = "machine_translation"
_LINE_BREAK = re.compile(r"[\t\n\r]+")


class Writer(ABC):
    """Writes the records that a reader of the same format yields, with their translations.

    Attributes:
        supports_nbest: Whether a segment may have several translations.
    """

    supports_nbest: ClassVar[bool] = True

    def __init__(self, reader: Reader, stream: IO[bytes]) -> None:
        """
        Args:
            reader: The reader of the input.
            stream: The output.
        """
        self.reader, self.stream = reader, stream

    @abstractmethod
    def write_record(self, record: Record, translations: Sequence[str]) -> None:
        """Write `record` with its `translations`, of which a skipped record has none."""

    def finish_document(self) -> None:  # noqa: B027
        """Write what follows the last record."""


WRITERS: Registry[type[Writer]] = Registry("output format", "fairseq_stroke.corpus.writers")
"""Writers by lower-case suffix. The input must be in the format that `READERS` has for it."""


def choose_column_name(existing_names: Collection[str]) -> str:
    """Return a name for the column of translations that is not among `existing_names`."""
    names = (f"{_TRANSLATION_COLUMN}_{n}" if n > 1 else _TRANSLATION_COLUMN for n in count(1))
    return next(name for name in names if name not in existing_names)


def replace_separators(text: str) -> str:
    """Replace the tabs and line breaks in `text`, which would shift columns or lines."""
    return _LINE_BREAK.sub(" ", text)
