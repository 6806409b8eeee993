"""Target-language notations of spans, and the values of Han numerals."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.hanzi.numerals import find_number_values, parse_numeral
from fairseq_stroke.tokenizers.span_rendering import find_in_target, render_span
from fairseq_stroke.tokenizers.spans import find_spans


def get_only_span(text):
    (span,) = find_spans(text)
    return span


def spell_number(number):
    """Write a positive integer in Han numerals, independently of the parser."""
    for size, unit in ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十")):
        if number >= size:
            quotient, remainder = divmod(number, size)
            rest = "零" * (remainder < size // 10) + spell_number(remainder) if remainder else ""
            return spell_number(quotient) + unit + rest
    return "一二三四五六七八九"[number - 1]


@pytest.mark.parametrize(
    ("text", "english", "german"),
    [
        ("14亿", "1.4 billion", "1400000000"),
        ("3.5万", "35,000", "35000"),
        ("1亿2000万", "120 million", "120000000"),
        ("3万5", "35,000", "35000"),
        ("1.2万亿", "1.2 trillion", "1200000000000"),
        ("1234.5678万", "12,345,678", "12345678"),
        ("-$2万", "-$20,000", "-$20000"),
        ("5000多万", "more than 50 million", "50000000+"),
        ("3至5万", "30,000 to 50,000", "30000-50000"),
        ("三至五百万", "3 million to 5 million", "3000000-5000000"),
        ("1,250", "1,250", "1,250"),
    ],
)
def test_rendering_keeps_value(text, english, german):
    span = get_only_span(text)
    for language, expected in {"en-GB": english, "de": german, "ja": text, "zh": text}.items():
        assert render_span(span, language) == expected
        assert find_in_target(span, f"a {expected}.", language) == [(2, 2 + len(expected))]


@given(st.integers(10_000, 10**13))
def test_han_numerals_round_trip(number):
    text = spell_number(number)
    assert parse_numeral(text) == number
    assert render_span(get_only_span(f"有{text}。"), "de") == str(number)


@given(st.decimals(Decimal("0.001"), 9999, places=3), st.sampled_from([("万", 4), ("亿", 8)]))
def test_english_rendering_is_exact(coefficient, unit):
    digits, _, scale = render_span(get_only_span(f"{coefficient}{unit[0]}"), "en").partition(" ")
    exponent = {"": 0, "million": 6, "billion": 9}[scale]
    assert Decimal(digits.replace(",", "")) * 10**exponent == coefficient * 10 ** unit[1]


@pytest.mark.parametrize(
    ("text", "language", "target", "expected"),
    [
        ("1250", "en", "1,250 or 1250, not 11250, 1250.5 or 1,250,000", ["1,250", "1250"]),
        ("14亿", "en", "1,400,000,000 or 1.4bn, not 11.4 billion", ["1,400,000,000", "1.4bn"]),
        ("14", "en", "14 million, 14:35, -14, A14, 3.14, 14², 14 cats", ["14"]),
        ("17%", "en", "17 percent, 17 cats, 17 percentage points", ["17 percent"]),
        ("5", "en", "the 5th, $5, 5km, 5G", ["5", "5", "5"]),
        ("1990", "en", "the mid-1990s", ["1990"]),
        ("300至500万", "en", "3 to 5 million", ["3 to 5 million"]),
        ("10%-20%", "en", "10–20%", ["10–20%"]),
        ("2:0", "en", "a 2-0 win", ["2-0"]),
        ("1250.5", "de", "1.250,5", ["1.250,5"]),
        ("5", "de", "3,5 oder 5,3", []),
        ("12", "bo", "ལོ་༡༢་", ["༡༢"]),
        ("35000", "zh", "有3.5万人", ["3.5万"]),
        ("os", "en", "os.path, cost, my_os, os.", ["os"]),
        ("C", "en", "C++, C#, C's", ["C"]),
        ("3.5mm", "en", "3.5 mm", ["3.5 mm"]),
        ("<b>", "en", "a<b>c", ["<b>"]),
    ],
)
def test_find_in_target(text, language, target, expected):
    ranges = find_in_target(get_only_span(text), target, language)
    assert [target[start:end] for start, end in ranges] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("二十个", "20"),
        ("一九八五年", "1985"),
        ("百分之五", "5"),
        ("三点半", "3 03 15 30"),
        ("十四亿", "1400000000 1400 1.4"),
        ("三四十", "30 40"),
        ("八十年代", "80 1980 2080"),
        ("七折", "7 70 30"),
        ("两个半小时", "2 2.5"),
        ("万一下雨，有12个", ""),
    ],
)
def test_number_values(text, expected):
    assert find_number_values(text) == set(expected.split())
