"""Which spans of a source sentence are protected, as learned from the training data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from fairseq_stroke.data.placeholders import PLACEHOLDERS_PER_KIND
from fairseq_stroke.hanzi.strokes import HAN_PATTERN
from fairseq_stroke.tokenizers.spans import Span, SpanKind, find_spans
from fairseq_stroke.tokenizers.text_processor import TextProcessor

HAN_NUMERALS_KEY = "\t"
"""The context key that all numbers in Han numerals share."""

# A format specifier of a numeric type, or before a measure word, stands for a number.
_NUMERIC_SPECIFIER = regex.compile(
    r"%(?:\(\w+\))?[0-9.$]*[dif](?![A-Za-z])"
    r"|(?:%[(\w)$]+|\$?\{[\w:.]*\}) ?[个個次条條件位天年秒元只本张張项項]",
    regex.ASCII,
)
_LATIN_LETTER = regex.compile(r"\p{Latin}")


@dataclass(frozen=True)
class SpanPolicy:
    """A model's exceptions to span protection.

    Attributes:
        protects_latin_words: False if the source language is itself written in Latin script.
        translated_contexts: The keys, from `get_context_keys`, of the spans that the training
            targets translate instead of copying, such as 3 before 个.
        span_capacity: The most spans in one sentence of which training had many examples.
    """

    protects_latin_words: bool = True
    translated_contexts: frozenset[str] = frozenset()
    span_capacity: int = PLACEHOLDERS_PER_KIND

    def detect_spans(self, text: str) -> list[Span]:
        """Return every span of the normalized `text`, protected or not."""
        return [
            replace(span, kind=SpanKind.NUMBER)
            if _NUMERIC_SPECIFIER.match(text, span.start)
            else span
            for span in find_spans(text, self.protects_latin_words)
        ]

    def is_protected(self, span: Span, text: str) -> bool:
        """Return whether `span`, which lies in `text`, must be copied to the translation."""
        return self.translated_contexts.isdisjoint(get_context_keys(span, text))


def get_context_keys(span: Span, text: str) -> list[str]:
    """Return the keys under which the translation of `span` in `text` is counted.

    Whether a number is translated depends on the next character; a word may always be.
    A date or an amount such as 3万 has no key of its own, since a model would get its value wrong.
    """
    key = f"{span.text}\t{text[span.end : span.end + 2].strip()[:1]}"
    if span.kind is SpanKind.WORD:
        return [key, span.text]
    if HAN_PATTERN.match(span.text):
        return [HAN_NUMERALS_KEY]
    return [] if HAN_PATTERN.search(span.text) else [key]


def is_latin_script(text: str) -> bool:
    """Return whether nine in ten letters of `text` are Latin. Technical Chinese stays far below."""
    return 10 * len(_LATIN_LETTER.findall(text)) > 9 * sum(map(str.isalpha, text))


def tokenize_around_spans(
    processor: TextProcessor, text: str, spans: Sequence[Span]
) -> list[str | Span]:
    """Tokenize the normalized `text` with `processor`, keeping each of `spans` as one item."""
    items: list[str | Span] = []
    start = 0
    for span in spans:
        items += _tokenize_text(processor, text[start : span.start])
        items.append(span)
        start = span.end
    return [*items, *_tokenize_text(processor, text[start:])]


def _tokenize_text(processor: TextProcessor, text: str) -> Iterable[str]:
    return processor.tokenize(text.strip()) if text.strip() else ()
