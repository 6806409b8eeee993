"""What the cells of a column say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from fairseq_stroke.corpus.schema.labels import Label, may_be_label
from fairseq_stroke.corpus.scripts import LETTER, get_script
from fairseq_stroke.languages import get_base_language, is_language

_IDENTIFIER = regex.compile(
    r"CC[- ]?(BY|0)|https?://\S*$|(?=\D*\d)[!-~]+$|[\d\s年月日号第条时分秒:：/.-]+([AP]M)?$"
)
_NON_LATIN_LETTER = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.VERSION1)
_LANGUAGE_CODE = regex.compile("[A-Za-z]{2,3}([_-][A-Za-z]{2,4})?")
_MAX_SAMPLE_CELLS = 500


def is_identifier(cell: str) -> bool:
    """Return whether `cell` is a number, ID, date, link or credit instead of text."""
    return not LETTER.search(cell) or bool(_IDENTIFIER.match(cell))


@dataclass(frozen=True)
class Column:
    """A column of a table.

    Attributes:
        index: Its position, from 0.
        cells: A sample of its non-blank cells below the header.
        name: Its header cell, or "".
        label: The meaning of `name`.
    """

    index: int
    cells: Sequence[str]
    name: str = ""
    label: Label = Label()

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]], index: int) -> "Column":
        """Sample the column at `index` of `rows`."""
        cells = [cell for row in rows if index < len(row) and (cell := row[index].strip())]
        return cls(index, cells[:: -(-len(cells) // _MAX_SAMPLE_CELLS) or 1])

    def __str__(self) -> str:
        return f"{self.index + 1} ({self.name})" if self.name else str(self.index + 1)

    @cached_property
    def text_cells(self) -> list[str]:
        """The cells that are not identifiers."""
        return [cell for cell in self.cells if not is_identifier(cell)]

    @cached_property
    def language_codes(self) -> set[str]:
        """The languages in a column of language codes, such as `tgt_lang`; otherwise empty."""
        values = set(self.cells)
        if not all(map(_LANGUAGE_CODE.fullmatch, values)):
            return set()
        # Without such a header, "is" or "no" is more likely a word than a code.
        is_named = "lang" in self.name.lower() or "语言" in self.name
        return (
            set(map(get_base_language, values))
            if is_named or all(map(is_language, values))
            else set()
        )

    @cached_property
    def holds_text(self) -> bool:
        """Whether most cells are text, and not identifiers or language codes."""
        return 2 * len(self.text_cells) >= max(1, len(self.cells)) and not self.language_codes

    @cached_property
    def is_categorical(self) -> bool:
        """Whether a few short values repeat, as the names of sources or domains do."""
        values = set(self.cells)
        if len(values) == 1 and len(self.cells) > 4:
            return True
        return 2 * len(values) <= len(self.cells) and all(map(may_be_label, values))

    @cached_property
    def non_latin_fraction(self) -> float:
        """The fraction of the text cells that have letters of a script other than Latin."""
        return sum(map(has_non_latin_letters, self.text_cells)) / max(1, len(self.text_cells))

    @property
    def mean_length(self) -> float:
        """The mean number of characters in a cell."""
        return sum(map(len, self.cells)) / max(1, len(self.cells))

    def fits_language(self, language: str) -> bool:
        """Return whether the column holds text, mostly in the script of `language`."""
        if not self.holds_text or not (script := get_script(language)):
            return False
        match_count = sum(map(script.is_used_in, self.text_cells))
        if script.code == "Latn":  # Text in any language may hold Latin names and code.
            return 2 * match_count >= len(self.text_cells) and self.non_latin_fraction <= 0.5
        return 2 * match_count > len(self.text_cells)


def has_non_latin_letters(text: str) -> bool:
    """Return whether `text` has a letter of a script other than Latin."""
    return not text.isascii() and bool(_NON_LATIN_LETTER.search(text))
