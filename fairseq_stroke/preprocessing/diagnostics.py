"""Checking a sample of a corpus for swapped sides, and for text that is already preprocessed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fairseq_stroke.corpus.discovery import Corpus
from fairseq_stroke.corpus.options import Row
from fairseq_stroke.corpus.scripts import LETTER, get_script
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.strokes import HAN_PATTERN
from fairseq_stroke.languages import get_base_language, may_contain_han
from fairseq_stroke.preprocessing.cleaning import MIN_SCRIPT_FRACTION


class _PreprocessingTrace(NamedTuple):
    description: str
    pattern: re.Pattern[str]
    min_line_fraction: float
    remedy: str


_TRACES = (
    _PreprocessingTrace("BPE-encoded", re.compile(r"\S@@ "), 0.05, "sed -E 's/@@( |$)//g'"),
    _PreprocessingTrace(
        "SentencePiece-encoded", re.compile("^▁|▁.* ▁"), 0.5, "sed 's/ //g; s/▁/ /g'"
    ),
    _PreprocessingTrace("WordPiece-encoded", re.compile(r"\w ##\w"), 0.05, "sed 's/ ##//g'"),
    _PreprocessingTrace(
        "escaped",
        re.compile(r"&(apos|quot|amp|lt|gt|#\d{2,3});|\w @-@ \w"),
        0.01,
        "sacremoses detokenize, or Python's html.unescape",
    ),
    _PreprocessingTrace("tokenized", re.compile(r"[A-Za-z] \.$"), 0.5, "sacremoses detokenize"),
)


def check_corpus_sample(corpus: Corpus, sample: Sequence[Row]) -> list[str]:
    """Return warnings about `sample`, normalized rows of `corpus`, or reject the corpus."""
    warnings = []
    sides = [[row[side] for row in sample if row[side]] for side in (0, 1)]
    languages = corpus.options.languages
    for side, other_side in ((0, 1), (1, 0)):
        path, lines = corpus.paths[min(side, len(corpus.paths) - 1)], sides[side]
        if get_base_language(languages[side]) == "zh" and lines:
            _check_chinese_side(str(path), lines, sides[other_side], languages[other_side])
        location = f"the {('source', 'target')[side]} text in {path}"
        warnings += _check_script(location, lines, languages[side], languages[other_side])
        for trace in _TRACES:
            count = sum(bool(trace.pattern.search(line)) for line in lines)
            if count > 1 and count >= trace.min_line_fraction * len(lines):
                warnings.append(
                    f"{location} is already {trace.description} ({count:,} of {len(lines):,} "
                    f"sampled lines). `prepare` expects raw text: undo that with {trace.remedy}."
                )
    return warnings


def _check_chinese_side(
    name: str, lines: list[str], other_lines: list[str], other_language: str
) -> None:
    han_count, other_han_count = (
        sum(bool(HAN_PATTERN.search(line)) for line in side) for side in (lines, other_lines)
    )
    is_swapped = other_han_count > 2 * han_count and not (
        han_count and may_contain_han(other_language)
    )
    if is_swapped or not han_count:
        raise InputError(
            f"{name} should hold Chinese, but has Han characters in {han_count:,} of "
            f"{len(lines):,} sampled lines. "
            + (
                "The other side has them, so the sides seem to be swapped. "
                "Exchange the files, or -s and -t."
                if is_swapped
                else "Check the file and its encoding, and that the sides are not swapped."
            )
        )


def _check_script(location: str, lines: list[str], language: str, other_language: str) -> list[str]:
    script, other_script = get_script(language), get_script(other_language)
    lines = [line for line in lines if LETTER.search(line)]
    if not script or (count := sum(map(script.is_used_in, lines))) >= MIN_SCRIPT_FRACTION * len(
        lines
    ):
        return []
    finding = (
        f"{location} should be in {language}, but only {count:,} of {len(lines):,} sampled lines "
        f"use its script ({script.code})"
    )
    # Latin letters may be a romanization, such as Wylie for Tibetan.
    is_other_script = other_script and other_script.code != "Latn" and script.code == "Latn"
    if (
        other_script
        and is_other_script
        and 2 * sum(map(other_script.is_used_in, lines)) > len(lines)
    ):
        raise InputError(f"{finding}; most are in {other_language}. Check the file, and -s and -t.")
    return [f"{finding}. The wrong-script filter does not check this side."]
