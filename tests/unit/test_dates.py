"""Dates and product names as single spans."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.tokenizers.span_rendering import find_in_target, render_span
from fairseq_stroke.tokenizers.spans import find_spans


def render_spans(text, language="en"):
    return [render_span(span, language) for span in find_spans(text)]


@given(st.dates(datetime.date(1000, 1, 1), datetime.date(2999, 12, 31)))
def test_full_date_keeps_its_value(date):
    (span,) = find_spans(f"他生于{date.year}年{date.month}月{date.day}日。")
    assert render_span(span, "en") == f"{date:%B} {date.day}, {date.year}"
    assert len(find_in_target(span, f"Born on {date.day} {date:%B} {date.year}.", "en")) == 1


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("我3月去", "en", ["March"]),
        ("11月5号和2020年2月份", "en", ["November 5", "February 2020"]),
        ("2019年至2021年", "en", ["2019 to 2021"]),
        ("3个月，13月，1.5月", "en", ["3", "13", "1.5"]),
        ("2月30日", "en", ["02-30"]),
        ("2027年1月8日", "de", ["8. Januar 2027"]),
        ("2027年1月8日", "ja", ["2027年1月8日"]),
        ("2027年1月8日", "xx", ["2027-01-08"]),
        ("用iPhone 15和Python 3.14，Tom 5岁", "en", ["iPhone 15", "Python 3.14", "Tom", "5"]),
    ],
)
def test_partial_dates_and_versions(text, language, expected):
    assert render_spans(text, language) == expected
