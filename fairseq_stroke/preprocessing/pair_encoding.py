"""Tokenizing a sentence pair, with matching placeholders for its protected spans."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from fairseq_stroke.data.placeholders import (
    PLACEHOLDERS_PER_KIND,
    get_placeholder,
    isolate_placeholders,
)
from fairseq_stroke.data.span_policy import (
    HAN_NUMERALS_KEY,
    SpanPolicy,
    get_context_keys,
    is_latin_script,
    tokenize_around_spans,
)
from fairseq_stroke.preprocessing.row_store import RowStore
from fairseq_stroke.preprocessing.synthetic_spans import (
    AlignedSpan,
    SpanSynthesizer,
    choose_synthetic_rates,
)
from fairseq_stroke.preprocessing.word_alignment import align_words, build_word_splitter
from fairseq_stroke.tokenizers.span_rendering import find_in_target
from fairseq_stroke.tokenizers.spans import Span, SpanKind
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_POLICY_SAMPLE_ROWS = 60_000
_ALIGNMENT_SAMPLE_CHARACTERS = 400_000
_MIN_TRANSLATED_COUNT = 2
_MIN_TRANSLATED_FRACTION = 0.8
_MIN_HAN_NUMERAL_COUNT = 20
_MIN_CAPACITY_PAIRS = 100
_MIN_SPAN_CAPACITY = 2
_ZERO_OFFSET_PROBABILITY = 0.3
_MARKUP = f"[{get_placeholder(SpanKind.MARKUP, 0)}-{get_placeholder(SpanKind.MARKUP, -1)}]"
_OPENING_MARKUP = re.compile(rf"(?:^| )({_MARKUP}+)(?=\w)")


@dataclass(frozen=True)
class PairEncoder:
    """Turns normalized pairs into the tokens that a model trains on.

    Attributes:
        source: The source's text processor.
        target: The target's text processor.
        policy: Which spans to protect, or None for none.
        synthesizer: Adds synthetic spans to training pairs.
    """

    source: TextProcessor
    target: TextProcessor
    policy: SpanPolicy | None = None
    synthesizer: SpanSynthesizer | None = None

    def copy_unloaded(self) -> "PairEncoder":
        """Return a copy without loaded tokenizers, which cannot be sent to a worker process."""
        synthesizer = self.synthesizer
        if synthesizer:
            splitter = synthesizer.splitter and replace(synthesizer.splitter)
            synthesizer = replace(synthesizer, splitter=splitter)
        return PairEncoder(replace(self.source), replace(self.target), self.policy, synthesizer)

    def encode_pair(
        self, source: str, target: str, is_training: bool
    ) -> tuple[list[str], list[str]]:
        """Return the tokens of `source` and of `target`.

        If `is_training`, a span is replaced only if the target has it, and placeholder indices
        start at a random offset so that all are trained. Otherwise the source is encoded as
        for translation.
        """
        if self.policy is None:
            return self.source.tokenize(source), self.target.tokenize(target)
        spans = [s for s in self.policy.detect_spans(source) if self.policy.is_protected(s, source)]
        aligned, offset = _align_spans(spans, target, self.target.language), 0
        if is_training:
            rng = Random(zlib.crc32(f"{source}\t{target}".encode()))
            aligned = [item for item in aligned if item.target_range]
            if self.synthesizer:
                for item in self.synthesizer.synthesize_spans(source, target, rng):
                    aligned += [item] * all(_are_disjoint(item, other) for other in aligned)
            if aligned and rng.random() > _ZERO_OFFSET_PROBABILITY:
                offset = rng.randrange(PLACEHOLDERS_PER_KIND)
        if not aligned:
            return self.source.tokenize(source), self.target.tokenize(target)
        placeholders: dict[Span, str] = {}
        replacements, counts = [], Counter[SpanKind]()
        for item in sorted(aligned, key=lambda item: (item.span.start, item.span.end)):
            kind = item.span.kind
            if counts[kind] < PLACEHOLDERS_PER_KIND:
                placeholders[item.span] = get_placeholder(kind, offset + counts[kind])
                counts[kind] += 1
                if item.target_range:
                    replacements.append((*item.target_range, placeholders[item.span]))
        for start, end, placeholder in sorted(replacements, reverse=True):
            target = target[:start] + placeholder + target[end:]
        # With the space after an opening tag, the next word keeps its usual subwords.
        target = _OPENING_MARKUP.sub(r"\1 ", target)
        items = tokenize_around_spans(self.source, source, list(placeholders))
        source_tokens = [placeholders[item] if isinstance(item, Span) else item for item in items]
        return source_tokens, isolate_placeholders(self.target.tokenize(target))


def train_pair_encoder(rows: RowStore, source: TextProcessor, target: TextProcessor) -> PairEncoder:
    """Learn from the training `rows` which spans are translated, and which words align.

    Args:
        rows: The normalized training pairs.
        source: The source's text processor.
        target: The target's text processor.
    """
    sample = rows.sample_rows(_POLICY_SAMPLE_ROWS)
    policy = SpanPolicy(
        not is_latin_script("".join(row[0] for row in sample[:: len(sample) // 500 + 1]))
    )
    totals, translated_counts, kind_counts = Counter[str](), Counter[str](), Counter[SpanKind]()
    span_counts = []
    for source_text, target_text, *_ in sample:
        aligned = _align_spans(policy.detect_spans(source_text), target_text, target.language)
        kind_counts.update({item.span.kind for item in aligned if item.target_range})
        span_counts.append(sum(bool(item.target_range) for item in aligned))
        for item in aligned:
            keys = get_context_keys(item.span, source_text)
            totals.update(keys)
            if not item.target_range and item.span.text.lower() not in target_text.lower():
                translated_counts.update(keys)
    translated_contexts = frozenset(
        key
        for key, count in translated_counts.items()
        if count >= max(_MIN_TRANSLATED_COUNT, _MIN_TRANSLATED_FRACTION * totals[key])
    )
    # Only a target language that never uses digits, such as Classical Tibetan, translates them all.
    if translated_counts[HAN_NUMERALS_KEY] < max(
        _MIN_HAN_NUMERAL_COUNT, 0.97 * totals[HAN_NUMERALS_KEY]
    ):
        translated_contexts -= {HAN_NUMERALS_KEY}
    fractions = {kind: kind_counts[kind] / len(sample) for kind in SpanKind}
    stride = sum(len(row[0]) for row in sample) // _ALIGNMENT_SAMPLE_CHARACTERS + 1
    splitters = build_word_splitter(source), build_word_splitter(target)
    synthesizer = SpanSynthesizer(
        align_words(sample[::stride], splitters),
        splitters[0],
        choose_synthetic_rates(len(rows), fractions),
    )
    # The capacity is the largest span count that enough training pairs reach.
    rank = min(len(sample) - 1, _MIN_CAPACITY_PAIRS * len(sample) // len(rows))
    capacity = max(_MIN_SPAN_CAPACITY, sorted(span_counts, reverse=True)[rank])
    policy = replace(policy, translated_contexts=translated_contexts, span_capacity=capacity)
    return PairEncoder(source, target, policy, synthesizer)


def _align_spans(spans: Sequence[Span], target: str, target_lang: str) -> list[AlignedSpan]:
    """Match each span to its first free occurrence in `target`. Longer spans choose first."""
    is_taken, aligned = bytearray(len(target)), []
    occurrences: dict[str, list[tuple[int, int]]] = {}
    for span in sorted(spans, key=lambda span: -len(span.text)):
        if span.text not in occurrences:
            occurrences[span.text] = find_in_target(span, target, target_lang)[::-1]
        ranges = occurrences[span.text]
        while ranges and any(is_taken[slice(*ranges[-1])]):
            ranges.pop()
        target_range = ranges.pop() if ranges else None
        if target_range:
            is_taken[slice(*target_range)] = b"\1" * (target_range[1] - target_range[0])
        aligned.append(AlignedSpan(span, target_range))
    return aligned


def _are_disjoint(first: AlignedSpan, second: AlignedSpan) -> bool:
    """Return whether two spans overlap on neither side."""
    sides = (
        ((first.span.start, first.span.end), (second.span.start, second.span.end)),
        (first.target_range, second.target_range),
    )
    return all(not (a and b) or a[1] <= b[0] or b[1] <= a[0] for a, b in sides)
