"""Teaching placeholders on a corpus with few spans, by treating aligned words as spans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

import regex

from fairseq_stroke.preprocessing.word_alignment import HAN_NUMERAL, WordPair, list_words
from fairseq_stroke.tokenizers.spans import Span, SpanKind
from fairseq_stroke.tokenizers.text_processor import TextProcessor

# For each kind: the number of training pairs that should have it, and their maximum fraction.
_QUOTAS = {
    SpanKind.NUMBER: (2000, 0.06),
    SpanKind.WORD: (3000, 0.12),
    SpanKind.MARKUP: (800, 0.03),
}
_NUMERAL_OVERSAMPLING = 15
"""Few pairs have a numeral, so those that do are selected this many times more often."""


@dataclass(frozen=True)
class AlignedSpan:
    """A source `span`, and the offsets of its counterpart in the target, if it has one."""

    span: Span
    target_range: tuple[int, int] | None


def choose_synthetic_rates(
    pair_count: int, natural_fractions: dict[SpanKind, float]
) -> tuple[tuple[SpanKind, float], ...]:
    """Return the probability that a pair gets synthetic spans of each kind.

    Args:
        pair_count: The size of the training set.
        natural_fractions: The fraction of pairs that already have a span of each kind.
    """
    return tuple(
        (kind, max(0.0, min(count / pair_count, max_fraction) - natural_fractions[kind]))
        for kind, (count, max_fraction) in _QUOTAS.items()
    )


@dataclass(frozen=True)
class SpanSynthesizer:
    """Selects words that are translated one to one, to be replaced by placeholders on both sides.

    Attributes:
        word_pairs: The result of `align_words`.
        splitter: Finds the source's words.
        rates: The result of `choose_synthetic_rates`.
    """

    word_pairs: tuple[WordPair, ...]
    splitter: TextProcessor | None
    rates: tuple[tuple[SpanKind, float], ...]

    @cached_property
    def _pairs_by_source(self) -> dict[str, WordPair]:
        return {pair.source: pair for pair in self.word_pairs}

    def synthesize_spans(self, source: str, target: str, rng: Random) -> list[AlignedSpan]:
        """Return synthetic spans for the pair `source` and `target`, or none; `rng` decides."""
        if not self.word_pairs:
            return []
        rates, spans = dict(self.rates), []
        if rng.random() < rates[SpanKind.NUMBER] * _NUMERAL_OVERSAMPLING / 2:
            spans += self._find_matches(
                HAN_NUMERAL.findall(source), source, target, SpanKind.NUMBER
            )
        kind = rng.choices([*rates, None], [*rates.values(), 1 - sum(rates.values())])[0]
        if kind is None:
            return spans
        words = [
            word for word in list_words(source, self.splitter) if not HAN_NUMERAL.fullmatch(word)
        ]
        if kind is SpanKind.MARKUP:
            return spans + _add_markup(
                self._find_matches(words, source, target, kind), source, target, rng
            )
        words = [
            w
            for w in words
            if w in self._pairs_by_source and self._pairs_by_source[w].is_content_word
        ]
        matches = self._find_matches(words, source, target, kind)
        if kind is SpanKind.NUMBER:  # Only to teach the order of several numbers in one sentence.
            return spans + matches if len(spans + matches) > 1 else spans
        return spans + rng.sample(matches, min(len(matches), rng.choice((1, 1, 2, 3, 6))))

    def _find_matches(
        self, words: Sequence[str], source: str, target: str, kind: SpanKind
    ) -> list[AlignedSpan]:
        return list(self._iterate_matches(words, source, target, kind))

    def _iterate_matches(
        self, words: Sequence[str], source: str, target: str, kind: SpanKind
    ) -> Iterator[AlignedSpan]:
        converted = self.splitter.convert(source) if self.splitter else source
        for word in words if len(converted) == len(source) else ():
            pair = self._pairs_by_source.get(word)
            source_range = pair and _find_only_occurrence(word, converted)
            if (
                pair
                and source_range
                and (target_range := _find_only_occurrence(pair.target, target))
            ):
                yield AlignedSpan(Span(*source_range, word, kind), target_range)


def _find_only_occurrence(word: str, text: str) -> tuple[int, int] | None:
    """Return the range of the lowercase `word`, if `text` has it exactly once as a whole word."""
    lowered = text.lower()
    if len(lowered) != len(text):
        return None
    ranges, start = [], lowered.find(word)
    while start >= 0:
        end = start + len(word)
        if not (_INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end)):
            ranges.append((start, end))
        start = lowered.find(word, end)
    return ranges[0] if len(ranges) == 1 else None


_SPACED_LETTER = r"[\p{L}\p{M}--\p{Han}\p{Hiragana}\p{Katakana}]"
_INSIDE_WORD = regex.compile(
    rf"(?V1)(?<={_SPACED_LETTER})(?=-?{_SPACED_LETTER})|(?<={_SPACED_LETTER}[-'’])"
)


def _add_markup(
    matches: Sequence[AlignedSpan], source: str, target: str, rng: Random
) -> list[AlignedSpan]:
    """Return empty spans: tags around an aligned word or the whole line, or one final emoji."""
    offsets = [(0, 0), (len(source), len(target))]
    if matches and rng.random() < 0.75:
        match = rng.choice(matches)
        offsets = list(
            zip((match.span.start, match.span.end), match.target_range or (), strict=True)
        )
    elif rng.random() < 0.6:
        offsets = offsets[1:]
    return [
        AlignedSpan(Span(offset, offset, "", SpanKind.MARKUP), (target_offset, target_offset))
        for offset, target_offset in offsets
    ]
