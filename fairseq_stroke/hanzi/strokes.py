"""Stroke sequences of characters and words, in five classes: 1 横, 2 竖, 3 撇, 4 点, 5 折."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from fairseq_stroke.errors import InputError

STROKE_CLASS_COUNT = 5
RESOURCE_DIRECTORY = Path(__file__).parent / "resources"

HAN_PATTERN = re.compile("[\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
"""Matches one Han character."""
_ENTRY_PATTERN = re.compile(r"(?P<character>\S)[\s,;]+(?P<strokes>[1-5]+)")


class StrokeTable:
    """Maps a character to its stroke classes in writing order: 大 is "134"."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        """
        Args:
            entries: The stroke sequence of each character, as digits from 1 to 5.
        """
        self.entries = dict(entries)

    @classmethod
    def load_default(cls) -> "StrokeTable":
        """Load the table that the package includes."""
        return cls.from_text((RESOURCE_DIRECTORY / "strokes.tsv").read_text(encoding="utf-8"))

    @classmethod
    def from_text(cls, text: str) -> "StrokeTable":
        """Parse `text`, the output of `to_text`."""
        return cls({line[0]: line[2:] for line in text.splitlines()})

    def to_text(self) -> str:
        """Serialize the table as sorted lines of a character, a tab and its strokes."""
        entries = sorted(self.entries.items())
        return "".join(f"{character}\t{strokes}\n" for character, strokes in entries)

    def merge_entries(self, lines: Iterable[str], file_name: str) -> "StrokeTable":
        """Return a copy in which a user's entries extend or override this table's.

        Args:
            lines: The lines of the user's table. Blank lines and `#` comments are skipped.
            file_name: The origin of `lines`, for error messages.
        """
        entries = dict(self.entries)
        for line_number, line in enumerate(lines, 1):
            line = unicodedata.normalize("NFKC", line).strip(" \t\r,;")
            if not line or line.startswith("#"):
                continue
            match = _ENTRY_PATTERN.fullmatch(line)
            if match is None:
                raise InputError(
                    f"{file_name}, line {line_number}: invalid entry {line[:40]!r}. "
                    "Write one character, a tab, and its strokes as digits 1 to 5: 大\t134"
                )
            entries[match["character"]] = match["strokes"]
        return StrokeTable(entries)

    def shuffle_entries(self) -> "StrokeTable":
        """Return a control table: a fixed permutation of the sequences among the characters."""
        characters = sorted(self.entries)
        permuted = sorted(characters, key=lambda key: hashlib.sha256(key.encode()).digest())
        sequences = map(self.entries.__getitem__, characters)
        return StrokeTable(dict(zip(permuted, sequences, strict=True)))

    def get_strokes(self, word: str) -> str:
        """Concatenate the strokes of `word`. Letters, digits and punctuation have none."""
        return "".join([self.entries.get(character, "") for character in word])

    def find_missing_characters(self, word: str) -> list[str]:
        """Return the Han characters of `word` that have no entry."""
        characters = HAN_PATTERN.findall(word)
        return [character for character in characters if character not in self.entries]
