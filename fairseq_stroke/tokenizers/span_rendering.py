"""The notations of a protected span in the target language."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import product

import regex

from fairseq_stroke.hanzi.numerals import SCALE_EXPONENTS, format_decimal
from fairseq_stroke.languages import get_base_language, may_contain_han
from fairseq_stroke.tokenizers.dates import list_date_notations, render_date
from fairseq_stroke.tokenizers.spans import Amount, Span, SpanKind, parse_amount

_MAX_SCALED_DECIMALS = 3
_SCALE_SUFFIXES = {
    12: (" trillion", "-trillion", "tn"),
    9: (" billion", "-billion", "bn", " bn"),
    6: (" million", "-million", "m"),
    3: (" thousand",),
}
_HAN_SCALE_SUFFIXES = {8: ("亿", "億", " 亿"), 4: ("万", "萬", " 万")}
_PERCENT_SUFFIXES = ("%", " %", " percent", " per cent", "-percent")
_RANGE_SEPARATORS = ("-", " - ", "~", " to ")
_LOWER_BOUND_PREFIXES = ("more than ", "More than ", "over ", "Over ")

# One character for one, so that offsets into the folded target are offsets into the target.
_FOLDING_TABLE = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"},
    **{ord("༠") + digit: ord("0") + digit for digit in range(10)},
    **str.maketrans("’–−‑\u00a0\u202f\u2009", "'---   "),
}
_QUANTITY = (
    r"(\D{0,4}?)((?:0|[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(?:[, ][0-9]{3}){1,5})(?:\.[0-9]+)?)(%?)"
)
_QUANTITY_PATTERN = re.compile(_QUANTITY)
_RANGE_PATTERN = re.compile(r"([^-~]+)[-~]([^-~]+)")
_TIME_OR_SCORE_PATTERN = re.compile(r"[0-9]{1,3}:([0-9]{1,3})")
_UNIT_PATTERN = re.compile(r"([-+]?[0-9][0-9.,]*)([A-Za-zμ°]\S*)")
_WORD_START_PATTERN = regex.compile(r"(?![\p{Latin}0-9_])|(?<![\p{Latin}0-9_]\.?)")
_WORD_END_PATTERN = regex.compile(
    r"(?<![\p{Latin}\p{M}0-9_])|(?![\p{Latin}\p{M}0-9_²³]|\.[\p{Latin}0-9_]|\+\+|(?<=[CF])#)"
)
_NUMBER_START_PATTERN = regex.compile(
    r"(?=\p{Sc})|(?<![\p{Latin}\p{N}_]|[0-9][.:/]|(?<![^ (])[-.])(?!(?<=[0-9],)[0-9]{3}(?![0-9]))"
)
_NUMBER_END_PATTERN = regex.compile(
    r"(?![\p{N}_]|[.:/][0-9]|,[0-9]{3}(?![0-9])| ?[万萬亿億]|[ -](?:[mb]|tr)illion)"
    r"(?=\P{Latin}|$|(?:st|nd|rd|th|s|[ap]\.?m|[AP]M|k[mg]|[cm]m|ft|k?mph|lbs?)(?!\p{Latin}))"
)
_DIGIT_CONTINUATION_PATTERN = regex.compile(r"(?<=[0-9])(?:,[0-9]| [0-9]{3}(?![0-9]))")


def render_span(span: Span, target_lang: str) -> str:
    """Return the text that stands for `span` in a translation into `target_lang`.

    Only a date or an amount with Han units differs from `span.text`. 14亿 is "1.4 billion" in
    English, unchanged in Chinese and Japanese, and "1400000000" elsewhere, since separators and
    scale words differ among languages.
    """
    language = get_base_language(target_lang)
    if span.kind is SpanKind.NUMBER and (date := render_date(span.text, language)):
        return date
    amount = parse_amount(span.text) if span.kind is SpanKind.NUMBER else None
    if amount is None or (may_contain_han(language) and language != "ko"):
        return span.text
    return _render_amount(amount, language)


def find_in_target(span: Span, target_text: str, target_lang: str) -> list[tuple[int, int]]:
    """Find the occurrences of `span` in a reference or a translation, in any equivalent notation.

    Args:
        span: A span of the source line.
        target_text: The text to search.
        target_lang: The language of `target_text`, which determines its number separators.

    Returns:
        Ordered, disjoint (start, end) offsets into `target_text`. Each covers what `render_span`
        would replace, and none is part of a longer number or word.
    """
    language = get_base_language(target_lang)
    text = target_text if target_text.isascii() else target_text.translate(_FOLDING_TABLE)
    candidates = []
    for notation in _list_notations(span.text, span.kind, language):
        start = text.find(notation)
        while start >= 0:
            if _is_whole(text, start, start + len(notation), span.kind, language):
                candidates.append((start, start + len(notation)))
            start = text.find(notation, start + 1)
    ranges: list[tuple[int, int]] = []
    for start, end in sorted(candidates, key=lambda offsets: (offsets[0], -offsets[1])):
        if not ranges or start >= ranges[-1][1]:
            ranges.append((start, end))
    return ranges


def _is_whole(text: str, start: int, end: int, kind: SpanKind, language: str) -> bool:
    """Return whether `text[start:end]` is not part of a longer number or word."""
    if kind is not SpanKind.NUMBER:
        return bool(_WORD_START_PATTERN.match(text, start) and _WORD_END_PATTERN.match(text, end))
    if language != "en" and not may_contain_han(language):
        # Here a comma can be the decimal point, and a space can separate thousands.
        offsets = (max(start - 1, 0), end)
        if any(_DIGIT_CONTINUATION_PATTERN.match(text, offset) for offset in offsets):
            return False
    return bool(_NUMBER_START_PATTERN.match(text, start) and _NUMBER_END_PATTERN.match(text, end))


def _render_amount(amount: Amount, language: str) -> str:
    if language != "en":
        numbers = [amount.prefix + format_decimal(value) for value in amount.values]
        return "-".join(numbers) + "+" * amount.is_lower_bound
    numbers = [amount.prefix + _format_english(value) for value in amount.values]
    return _LOWER_BOUND_PREFIXES[0] * amount.is_lower_bound + " to ".join(numbers)


def _format_english(value: Decimal) -> str:
    for word, exponent in SCALE_EXPONENTS.items():
        if value >= 10**exponent:
            coefficient = format_decimal(value, exponent, ",")
            if len(coefficient.partition(".")[2]) <= _MAX_SCALED_DECIMALS:
                return f"{coefficient} {word}"
            break
    return format_decimal(value, separator=",")


@lru_cache(maxsize=1 << 14)
def _list_notations(text: str, kind: SpanKind, language: str) -> frozenset[str]:
    """Return the folded strings that are equivalent to the span text `text` in `language`."""
    if kind is SpanKind.NUMBER and (dates := frozenset(list_date_notations(text, language))):
        return frozenset(date.translate(_FOLDING_TABLE) for date in dates)
    amount = parse_amount(text) if kind is SpanKind.NUMBER else None
    text = text.translate(_FOLDING_TABLE)
    notations = {text}
    if match := _UNIT_PATTERN.fullmatch(text):
        notations.add(f"{match[1]} {match[2]}")
    if match := _TIME_OR_SCORE_PATTERN.fullmatch(text):
        notations.add(text.replace(":", "-"))
        if len(match[1]) == 2:
            notations.add(text.replace(":", "."))
    if amount:
        notations.add(_render_amount(amount, language))
        bounds = [amount.prefix + format_decimal(value) for value in amount.values]
    elif kind is SpanKind.NUMBER:
        bounds = list(match.groups()) if (match := _RANGE_PATTERN.fullmatch(text)) else [text]
    else:
        return frozenset(notations)
    bound_notations = [_list_number_notations(bound, language) for bound in bounds]
    if len(bounds) == 1:
        notations |= bound_notations[0]
    else:
        for minimum, separator, maximum in product(
            bound_notations[0], _RANGE_SEPARATORS, bound_notations[1]
        ):
            notations.add(minimum + separator + maximum)
            # The bounds can share a suffix: 3 to 5 million, 10-20%.
            suffix = maximum[len(maximum.rstrip("% -abcdefghijklmnopqrstuvwxyz")) :]
            if suffix and minimum.endswith(suffix):
                notations.add(minimum.removesuffix(suffix) + separator + maximum)
    if amount and amount.is_lower_bound:
        notations |= set(map("".join, product(_LOWER_BOUND_PREFIXES, notations)))
    return frozenset(notations)


def _list_number_notations(text: str, language: str) -> set[str]:
    """Return the notations of `text`: one number, with its sign, currency symbol or percent."""
    match = _QUANTITY_PATTERN.fullmatch(text)
    if match is None or len(text) > 40:
        return {text}
    prefix, digits, percent = match.groups()
    digits = digits.replace(",", "").replace(" ", "")
    value = Decimal(digits)
    grouped = format(value, ",f")
    numbers = {digits, grouped, grouped.replace(",", " ")}
    if language != "en" and not may_contain_han(language):
        numbers |= {number.translate(str.maketrans(",.", ".,")) for number in numbers}
    scales = _HAN_SCALE_SUFFIXES if may_contain_han(language) else _SCALE_SUFFIXES
    for exponent, suffixes in scales.items():
        if value >= 10**exponent:
            coefficients = {format_decimal(value, exponent, separator) for separator in ("", ",")}
            numbers |= set(map("".join, product(coefficients, suffixes)))
    suffixes = _PERCENT_SUFFIXES if percent else ("",)
    return {text, *(prefix + number + suffix for number, suffix in product(numbers, suffixes))}
