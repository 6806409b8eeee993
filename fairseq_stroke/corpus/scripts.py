"""The script in which a language is written, from Unicode CLDR."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import regex

from fairseq_stroke.languages import get_base_language

LETTER = regex.compile(r"\p{L}")

_COMPOSITE_SCRIPTS = {
    "Hans": ("Han",),
    "Hant": ("Han",),
    "Jpan": ("Han", "Hiragana", "Katakana"),
    "Kore": ("Hangul", "Han"),
}
_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}"


@dataclass(frozen=True)
class Script:
    """A writing system.

    Attributes:
        code: Its ISO 15924 code, such as "Latn".
        own_units: Matches each of its words, or each character of Chinese and Japanese.
        foreign_units: The same for all other scripts but Latin, which any text may contain.
    """

    code: str
    own_units: regex.Pattern[str]
    foreign_units: regex.Pattern[str]

    def is_used_in(self, text: str) -> bool:
        """Return whether `text` has letters of this script, and is not mostly in another."""
        if not self.own_units.search(text):
            return False
        if text.isascii() or not (foreign_count := len(self.foreign_units.findall(text))):
            return True
        own_count = len(self.own_units.findall(text))
        if self.code == "Latn":
            return foreign_count <= 2 * own_count  # A word is worth two Han characters.
        return 2 * foreign_count <= own_count or foreign_count < 3


@cache
def get_script(language: str) -> Script | None:
    """Return the usual script of `language`, or None if the code is unknown."""
    from babel.core import get_global  # Slow to import.

    base_language = get_base_language(language)
    base_language = get_global("language_aliases").get(base_language, base_language)
    if not (locale := get_global("likely_subtags").get(base_language)):
        return None
    code = locale.split("_")[1]
    try:
        own = "".join(rf"\p{{Script={name}}}" for name in _COMPOSITE_SCRIPTS.get(code, (code,)))
        foreign = rf"[\p{{L}}--[{own}\p{{Latin}}\p{{Common}}]]"
        return Script(code, _compile_units(rf"[\p{{L}}&&[{own}]]"), _compile_units(foreign))
    except regex.error:  # Unicode does not encode every script that CLDR names.
        return None


def _compile_units(letters: str) -> regex.Pattern[str]:
    word = rf"{letters}[[{letters}\p{{M}}]--[{_SYLLABIC}]]*"
    return regex.compile(rf"[{letters}&&[{_SYLLABIC}]]|{word}", regex.VERSION1)
