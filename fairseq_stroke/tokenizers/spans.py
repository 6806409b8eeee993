"""Detection of protected spans: the parts of a source line that a translation must reproduce."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache
from itertools import takewhile

import regex

from fairseq_stroke.hanzi.normalization import map_ranges_to_raw, normalize_source
from fairseq_stroke.hanzi.numerals import (
    APPROXIMATION_MARKS,
    HAN_DIGITS,
    HAN_UNITS,
    parse_numeral,
)
from fairseq_stroke.tokenizers import span_patterns
from fairseq_stroke.tokenizers.dates import DATE_PATTERN


class SpanKind(Enum):
    """The class of a protected span."""

    NUMBER = "number"
    """A number, an amount, a date, a time, a version, a phone number or a range."""
    WORD = "word"
    """Latin words, an identifier, a path, a URL, an e-mail address or a format specifier."""
    MARKUP = "markup"
    """A tag, or a run of emoji."""


@dataclass(frozen=True)
class Span:
    """The characters `start` to `end` of a line."""

    start: int
    end: int
    text: str
    """The normalized form of those characters."""
    kind: SpanKind


@dataclass(frozen=True)
class Amount:
    """The value of a span with Han units, such as 3.5万 or 3至5万."""

    prefix: str
    """The sign and the currency symbol."""
    values: tuple[Decimal, ...]
    """One value, or the two bounds of a range."""
    is_lower_bound: bool
    """Whether the span means "more than", as 5000多万 does."""


# Most Chinese lines have no span, and this test is much faster than the full grammar.
_CANDIDATE_PATTERN = re.compile(
    "[万萬亿億千仟]|[^\u4e00-\u9fff\u3000-\u3011 ,.?!:;\"'()‘-”—·，？！：；]"
)
_PLAIN_WORD_PATTERN = regex.compile(r"[\p{Latin}\p{M}]++(?:[-'’/.][\p{Latin}\p{M}]++)*+")
_CODE_PATTERN = regex.compile(r"\p{Ll}\p{Lu}|\w\w\.\w|\.\w\w|/.*/")
_NAME_PATTERN = regex.compile(r"[\p{Latin}0-9][\p{Latin}\p{M}0-9'’.&+#-]*+")
_NAME_GAP_PATTERN = regex.compile(
    r" & | |(?<=(?<!\p{Latin})(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof))\. (?=\p{Lu})"
)
_VERSION_PATTERN = regex.compile(
    r"[0-9]++(?:\.[0-9]++)*+"
    r"(?! ?[年月日号岁歲点點时時分秒天周个個元美块塊次名位人倍件条條种種台家米公英字比]"
    r"| \p{Latin})"
)
_INFLECTION_PATTERN = re.compile(r"st|nd|rd|th|'?s|er?|ème|º|ª")
_IDIOM_PATTERN = re.compile(
    "十[万萬](?:火急|八千里|个为什么|個為什麼)|一千零一夜|(?<=不怕)一[万萬]"
)


def find_spans(text: str, protect_latin_words: bool = True) -> list[Span]:
    """Find the protected spans of a line, in linear time.

    Args:
        text: One line, raw or normalized; both give the same span texts. Script conversion
            would alter the Han characters of a URL, so it comes afterward.
        protect_latin_words: Whether plain Latin words are spans. Pass False for a source language
            in Latin script, in which a comma between digits is also a decimal separator.

    Returns:
        Ordered, disjoint spans, with offsets into `text`.
    """
    if not _CANDIDATE_PATTERN.search(text):
        return []
    normalized_text = normalize_source(text)
    spans = list(_scan_spans(normalized_text, protect_latin_words))
    if protect_latin_words:
        spans = _merge_names(normalized_text, spans)
    if normalized_text == text or not spans:
        return spans
    ranges = map_ranges_to_raw(text, normalized_text, [(span.start, span.end) for span in spans])
    return [
        Span(start, end, span.text, span.kind)
        for (start, end), span in zip(ranges, spans, strict=True)
    ]


@lru_cache(maxsize=1 << 12)
def parse_amount(text: str) -> Amount | None:
    """Return the value of the span text `text`, or None if it is not a number with Han units."""
    match = _compile_pattern(span_patterns.AMOUNT).fullmatch(text)
    value = match and parse_numeral(match["numeral"])
    if match is None or value is None:
        return None
    is_lower_bound = any(mark in text for mark in APPROXIMATION_MARKS)
    if match["minimum"] is None:
        return Amount(match["prefix"], (value,), is_lower_bound)
    # The minimum shares the units of the maximum in 3至5万, but not in 5000至1万.
    units = regex.search(r"(?:(?<=[0-9] ?)[十百千]|[百千](?=$|[万萬亿億]))?[万萬亿億]*$", text)
    shared_units = units[0] if units else ""
    if match["minimum"].endswith("百"):
        shared_units = shared_units.lstrip("百")
    minimum = parse_numeral(match["minimum"] + shared_units)
    if not shared_units or minimum is None or minimum >= value:
        return None
    return Amount(match["prefix"], (minimum, value), False)


def _scan_spans(text: str, protect_latin_words: bool) -> Iterator[Span]:
    """Yield the spans of the normalized `text`, with one span for each Latin word."""
    pattern, fallback_pattern = _compile_grammar(protect_latin_words)
    position = 0
    while match := pattern.search(text, position):
        start = match.start()
        if date := DATE_PATTERN.match(text, start):
            position = date.end()
            yield Span(start, position, date[0], SpanKind.NUMBER)
            continue
        if match["amount"]:
            if amount_end := _find_amount_end(text, match):
                position = amount_end
                yield Span(start, position, text[start:position], SpanKind.NUMBER)
                continue
            fallback = fallback_pattern.match(text, start)
            if fallback is None:
                position = match.end("minimum") if match["minimum"] else match.end()
                continue
            match = fallback
        position, kind = match.end(), SpanKind.WORD
        if match["markup"]:
            kind = SpanKind.MARKUP
        elif match["number"]:
            suffix = match["suffix"]
            if not suffix or (not protect_latin_words and _INFLECTION_PATTERN.fullmatch(suffix)):
                yield Span(start, match.end("number"), match["number"], SpanKind.NUMBER)
                continue
        elif not protect_latin_words and _is_plain_word(match[0]):
            continue
        yield Span(start, position, match[0], kind)


def _find_amount_end(text: str, match: regex.Match[str]) -> int | None:
    """Return the end of the amount that `match` starts, or None if it is not surely a number."""
    start, end = match.span()
    numeral = match["numeral"]
    if not numeral[0].isascii():
        is_large = regex.search(f"[万萬亿億]|[千仟]零?[{HAN_DIGITS}]", numeral)
        is_approximate = regex.match(f"[三四五六七八九{HAN_UNITS}几幾]|分之", text[end : end + 2])
        is_number = is_large and not is_approximate and not _IDIOM_PATTERN.match(text, start)
        return end if is_number and parse_amount(match[0]) else None
    if parse_amount(match[0]):
        return end
    # In 3万5万, the first amount ends before the match does.
    ends = (index + 1 for index in range(*match.span("numeral")) if text[index] in HAN_UNITS)
    return max(takewhile(lambda index: parse_amount(text[start:index]), ends), default=None)


def _is_plain_word(text: str) -> bool:
    return bool(_PLAIN_WORD_PATTERN.fullmatch(text)) and not _CODE_PATTERN.search(text)


def _is_version(text: str, span: Span) -> bool:
    """Return whether the number `span` can end a name, as in iPhone 15, and is not a quantity."""
    match = _VERSION_PATTERN.match(text, span.start)
    return match is not None and match.end() == span.end


def _merge_names(text: str, spans: list[Span]) -> list[Span]:
    """Join each run of Latin words in `spans`, with a final version number, into one span."""
    runs: list[list[Span]] = []
    follows_name = False
    for span in spans:
        is_name = span.kind is SpanKind.WORD and bool(_NAME_PATTERN.fullmatch(span.text))
        is_version = span.kind is SpanKind.NUMBER and _is_version(text, span)
        gap = (
            (is_name or is_version)
            and follows_name
            and _NAME_GAP_PATTERN.match(text, runs[-1][-1].end)
        )
        if gap and gap.end() == span.start:
            runs[-1].append(span)
        else:
            runs.append([span])
        follows_name = is_name
    return [
        Span(run[0].start, run[-1].end, text[run[0].start : run[-1].end], run[0].kind)
        for run in runs
    ]


@cache
def _compile_pattern(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern)


@cache
def _compile_grammar(protect_latin_words: bool) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """Return the pattern of all spans, and the same pattern without amounts."""
    number = span_patterns.NUMBER
    if protect_latin_words:
        number = number.replace(f"(?:{span_patterns.DECIMAL_COMMA})?", "")
    suffix = rf"(?<=[0-9])(?:-(?=\p{{Lu}})|\.(?=x(?![A-Za-z])))?{span_patterns.WORD_CHARACTER}++"
    before_amounts = f"(?P<markup>{span_patterns.MARKUP})|{span_patterns.LITERAL}"
    after_amounts = (
        f"(?P<number>{number})(?P<suffix>{suffix}{span_patterns.WORD_TAIL})?|{span_patterns.WORD}"
    )
    return (
        regex.compile(
            f"(?={span_patterns.FIRST_CHARACTER})"
            f"(?:{before_amounts}|(?P<amount>{span_patterns.AMOUNT})|{after_amounts})"
        ),
        regex.compile(f"{before_amounts}|{after_amounts}"),
    )
