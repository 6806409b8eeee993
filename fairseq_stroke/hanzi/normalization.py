"""Normalization of a line. Source text is folded to one spelling; target text keeps its own."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

import regex

from fairseq_stroke.hanzi.patterns import EMOJI, URL_CHARACTER, URL_HAN, URL_START
from fairseq_stroke.hanzi.strokes import RESOURCE_DIRECTORY

# Text copied from a PDF has radical forms (⻢, ⻔), which NFKC does not change.
_RADICAL_FORMS = {
    line[0]: line[2]
    for line in (RESOURCE_DIRECTORY / "radical_forms.tsv").read_text("utf-8").splitlines()
}
_UNIT_SYMBOLS = {
    symbol: unicodedata.normalize("NFKC", symbol).replace("2", "²").replace("3", "³")
    for symbol in "㎟㎠㎡㎢㎣㎤㎥㎦㎨㎯"
}
_REPLACEMENTS = _RADICAL_FORMS | _UNIT_SYMBOLS
_INVISIBLE = r"\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"
_INVISIBLE_PATTERN = regex.compile(f"[{_INVISIBLE}]")
# NFKC would turn these into plain digits or letters: 10² into 102, ①2 into 12, Go™ into GoTM.
_PRESERVED = (
    r"(?:(?![⑴-⒇㈠-㈩])[\p{No}\p{dt=super}\p{dt=sub}㋀-㋋㍘-㍰㏠-㏾]"
    r"|(?![‼⁉])\p{Extended_Pictographic}|[‼⁉](?=[\ufe0e\ufe0f]))"
)
_SEPARATORS = "，；：？！（）…‥﹐﹔﹕﹖﹗﹙﹚︐︓︔︕︖︙︵︶"
"""Chinese punctuation that NFKC turns into characters of URLs."""
# Nearly every line has only these characters, for which NFKC is the whole normalization.
_UNCOMMON_PATTERN = re.compile(
    "[^ -~\u4e00-\u9fff\u3000-\u3011\uff01-\uff5e‘-”…—·\u0f00-\u0f29\u0f34-\u0fff]"
)
_URL_OR_GROUPING_PATTERN = re.compile(r"://|www\.|,[0-9]{3}")


def normalize_target(line: str) -> str:
    """Remove byte-order marks from `line`, and collapse its whitespace to single spaces."""
    return " ".join(line.replace("\ufeff", "").split())


def normalize_source(line: str) -> str:
    """Apply NFKC to `line`, fold radical forms, drop invisible characters and collapse whitespace.

    The result has the same numbers, URLs and emoji as `line`. Superscripts, fractions, circled
    numbers and emoji sequences stay as they are, and a space keeps Chinese punctuation from
    becoming part of a number or a URL. The function is idempotent.
    """
    if not _UNCOMMON_PATTERN.search(line):
        folded = unicodedata.normalize("NFKC", line)
        if folded == line or not _URL_OR_GROUPING_PATTERN.search(folded):
            return " ".join(folded.split())
    for pattern, replacement in _compile_steps():
        line = pattern.sub(replacement, line)
    return " ".join(line.split())


def map_ranges_to_raw(
    raw_text: str, normalized_text: str, ranges: Sequence[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Convert character ranges of normalized text to ranges of the text that it came from.

    Args:
        raw_text: A line.
        normalized_text: `normalize_source(raw_text)`.
        ranges: Ordered, disjoint (start, end) offsets into `normalized_text`.

    Returns:
        Ordered, disjoint offsets into `raw_text`.
    """
    # Both texts have the same visible characters after decomposition, so their counts align them.
    raw_counts, normalized_counts = (
        list(accumulate(map(_count_visible_components, text), initial=0))
        for text in (raw_text, normalized_text)
    )
    raw_ranges, raw_end = [], 0
    for start, end in ranges:
        raw_start = max(raw_end, bisect_right(raw_counts, normalized_counts[start]) - 1)
        raw_end = max(raw_start, bisect_left(raw_counts, normalized_counts[end]))
        # An emoji can end with invisible selectors or tags.
        raw_end += end - bisect_left(normalized_counts, normalized_counts[end])
        raw_ranges.append((raw_start, raw_end))
    return raw_ranges


@cache
def _count_visible_components(character: str) -> int:
    if _INVISIBLE_PATTERN.match(character):
        return 0
    return len("".join(unicodedata.normalize("NFKD", character).split()))


@cache
def _compile_steps() -> list[tuple[regex.Pattern[str], str | Callable[[regex.Match[str]], str]]]:
    """Return the substitutions of `normalize_source`, in order."""
    url = (
        rf"{URL_START.replace('://', '[:：]//')}"
        rf"(?:{URL_CHARACTER}|[()\[\]]|{URL_HAN}|？(?=[a-z_]{{1,30}}=)|：(?=[0-9]{{2,5}}/))*+"
    )
    steps: dict[str, str | Callable[[regex.Match[str]], str]] = {
        rf"({EMOJI})|[\u2e80-\u2eff{''.join(_UNIT_SYMBOLS)}{_INVISIBLE}]": (
            lambda match: match[1] or _REPLACEMENTS.get(match[0], "")
        ),
        # A full-width comma is a thousands separator only between full-width digits.
        r"(?<=[０-９])，(?=[０-９]{3})": ",",
        rf"(?:(?!{_PRESERVED})[^{_SEPARATORS}])++": _apply_nfkc,
        r"(?<=(?<![0-9])[0-9]{1,3})[，﹐︐](?=[0-9]{3}(?![0-9]))": ", ",
        rf"{url}((?=（）|[{_SEPARATORS}]++[\p{{Latin}}!-~]))?": (
            lambda match: match[0] if match[1] is None else match[0] + " "
        ),
        f"[{_SEPARATORS}]": _apply_nfkc,
    }
    return [(regex.compile(pattern), replacement) for pattern, replacement in steps.items()]


def _apply_nfkc(match: regex.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])
