"""Dates such as 2027年1月8日, which are protected whole so that no model can alter the month."""

import datetime
import re
from collections.abc import Iterator
from functools import cache

from fairseq_stroke.languages import get_base_language

_YEAR = "[12][0-9]{3}"
DATE_PATTERN = re.compile(
    rf"(?P<start_year>{_YEAR}) ?年? ?[至到] ?(?P<end_year>{_YEAR}) ?年(?! ?[0-9])"
    rf"|(?:(?P<year>{_YEAR}) ?年 ?)?(?P<month>1[0-2]|0?[1-9]) ?月"
    r"(?:份| ?(?P<day>3[01]|[12][0-9]|0?[1-9]) ?[日号號])?"
)
_LEAP_YEAR = 2000


def render_date(text: str, target_lang: str) -> str | None:
    """Return the span text `text` as `target_lang` writes it, or None if it is not a date."""
    return next(list_date_notations(text, target_lang), None)


def list_date_notations(text: str, target_lang: str) -> Iterator[str]:
    """Yield the ways in which `target_lang` writes the date `text`, the usual one first."""
    match = DATE_PATTERN.fullmatch(text)
    language = get_base_language(target_lang)
    if match is None:
        return
    if language in ("zh", "ja"):
        yield text
    elif match["start_year"]:
        separators = (" to ", "-", " and ") if language == "en" else ("-",)
        yield from (match["start_year"] + mark + match["end_year"] for mark in separators)
    else:
        year, month, day = (int(match[name] or 0) for name in ("year", "month", "day"))
        yield _format_date(year, month, day, language)
        if language == "en" and (day or year):
            yield from _list_english_notations(year, month, day)


@cache
def _format_date(year: int, month: int, day: int, language: str) -> str:
    """Use CLDR's long format, or ISO 8601's order for an unknown language. 0 omits a field."""
    from babel import Locale, UnknownLocaleError, dates  # Slow to import.

    try:
        locale, date = Locale.parse(language), datetime.date(year or _LEAP_YEAR, month, day or 1)
    except (ValueError, UnknownLocaleError):
        return "-".join(f"{value:02}" for value in (year, month, day) if value)
    if year and day:
        return dates.format_date(date, "long", locale)
    if year or day:
        return dates.format_skeleton("yMMMM" if year else "MMMMd", date, locale=locale)
    return dates.format_date(date, "LLLL", locale)


def _list_english_notations(year: int, month: int, day: int) -> Iterator[str]:
    name = _format_date(0, month, 0, "en")
    days = [f"{day}{suffix}" for suffix in ("", "st", "nd", "rd", "th")]
    forms = [
        form for text in days for form in (f"{name} {text}", f"{text} {name}", f"{text} of {name}")
    ]
    for form in forms if day else [name, f"{name} of"]:
        yield from (f"{form} {year}", f"{form}, {year}") if year else (form,)
