"""Detection of lines that have nothing to translate."""

import regex

from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.languages import (
    get_base_language,
    may_contain_han,
    uses_latin_script,
    uses_tibetan_script,
)
from fairseq_stroke.tokenizers.spans import SpanKind, find_spans

_SCRIPTS = {"ja": r"\p{Han}\p{Hiragana}\p{Katakana}", "ko": r"\p{Han}\p{Hangul}", "th": r"\p{Thai}"}


def contains_source_text(text: str, language: str) -> bool:
    """Return whether a line has a letter of its language outside URLs, identifiers and markup.

    Args:
        text: One line, raw or normalized.
        language: The source language. If its script is unknown, a letter of any script counts.
    """
    text = normalize_source(text)
    letter = rf"(?=[\p{{L}}〇])[{_get_script_classes(language)}]"
    position = 0
    for span in find_spans(text, protect_latin_words=False):
        # A number such as 14亿 needs translating.
        if span.kind is not SpanKind.NUMBER or span.text.isascii():
            if regex.search(letter, text[position : span.start]):
                return True
            position = span.end
    return bool(regex.search(letter, text[position:]))


def _get_script_classes(language: str) -> str:
    """Return the contents of a character class for the scripts of `language`."""
    if classes := _SCRIPTS.get(get_base_language(language)):
        return classes
    if may_contain_han(language):
        return r"\p{Han}"
    if uses_tibetan_script(language):
        return r"\p{Tibetan}"
    return r"\p{Latin}" if uses_latin_script(language) else r"\p{L}"
