"""The Latin words and numbers of a source sentence, which a translation should keep."""

import regex

from fairseq_stroke.tokenizers.spans import SpanKind, find_spans

_NON_LATIN_LETTER = regex.compile(r"(?=\p{L})\P{Latin}")
_LATIN_OR_DIGIT = regex.compile(r"[\p{Latin}0-9]")


def find_copyable_spans(source: str) -> list[str]:
    """Return the text of each Latin word, number or link in `source`, in order."""
    # In a sentence that is all Latin script, ordinary words are to be translated.
    spans = find_spans(source, protect_latin_words=bool(_NON_LATIN_LETTER.search(source)))
    return [span.text for span in spans if span.kind is not SpanKind.MARKUP]


def contains_span(text: str, span: str) -> bool:
    """Return whether `span` occurs in `text` with no Latin letter or digit on either side."""
    start = text.find(span)
    while start >= 0:
        end = start + len(span)
        if not _LATIN_OR_DIGIT.search(text[start - 1 : start] + text[end : end + 1]):
            return True
        start = text.find(span, start + 1)
    return False
