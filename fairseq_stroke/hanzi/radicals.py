"""The Kangxi radical of each character. Variant forms such as 氵 and 水 are one radical."""

import unicodedata
from bisect import bisect_right

from fairseq_stroke.hanzi.strokes import RESOURCE_DIRECTORY

RADICALS = 214
"""The number of Kangxi radicals. Radical IDs run from 1 to this value."""
_KANGXI_BLOCK_START = 0x2F00


class RadicalTable:
    """Maps characters to radical IDs. It stores ranges, as Unicode orders characters by radical."""

    def __init__(self, text: str) -> None:
        """
        Args:
            text: One range per line: its first code point in hexadecimal, a tab, and its
                radical ID, or 0 for characters without a radical.
        """
        self.text = text
        fields = text.split()
        self._range_starts = [int(start, 16) for start in fields[::2]]
        self._range_radical_ids = [0, *map(int, fields[1::2])]

    @classmethod
    def load_default(cls) -> "RadicalTable":
        """Load the table that the package includes."""
        return cls((RESOURCE_DIRECTORY / "radicals.tsv").read_text(encoding="utf-8"))

    def get_radical_ids(self, word: str) -> list[int]:
        """Return one radical ID for each Han character of `word`."""
        indices = (bisect_right(self._range_starts, ord(character)) for character in word)
        return list(filter(None, map(self._range_radical_ids.__getitem__, indices)))

    def get_radicals(self, word: str) -> str:
        """Return the radicals of `word` as unified ideographs: 河泉 gives 水水."""
        radical_ids = self.get_radical_ids(word)
        symbols = "".join(chr(_KANGXI_BLOCK_START + radical_id - 1) for radical_id in radical_ids)
        return unicodedata.normalize("NFKC", symbols)
