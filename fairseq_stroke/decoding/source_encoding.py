"""From a raw line to the sentences that the model translates, with their spans replaced."""

import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from fairseq_stroke.corpus.lines import check_line_length
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.copy_placeholders import PLACEHOLDER_SUBWORDS, ProtectedWord
from fairseq_stroke.data.placeholders import get_placeholder
from fairseq_stroke.data.span_policy import SpanPolicy, is_latin_script, tokenize_around_spans
from fairseq_stroke.decoding.glossary import Glossary
from fairseq_stroke.decoding.sentence_parts import Items, SentenceLimits, merge_span_lists
from fairseq_stroke.decoding.unsegmented_input import segment_raw_tokens
from fairseq_stroke.errors import InputError
from fairseq_stroke.features.copy_markers import CopyMarkerFeature
from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.hanzi.pinyin import is_personal_name, transliterate_word
from fairseq_stroke.languages import get_base_language
from fairseq_stroke.tokenizers.sentence_splitting import split_clauses, split_sentences
from fairseq_stroke.tokenizers.source_text import contains_source_text
from fairseq_stroke.tokenizers.span_rendering import render_span
from fairseq_stroke.tokenizers.spans import Span, SpanKind
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_MIN_MAX_SENTENCE_LENGTH = 100
_ASCII_PUNCTUATION = str.maketrans({"。": ".", "、": ", "})


@dataclass(frozen=True)
class SourceSentence:
    """One input of the model.

    Attributes:
        words: The source tokens, without </s>.
        spans: For each index of `words` that stands for a protected span, the target token that
            the translation must contain, and the text that replaces that token.
        verbatim_text: If not None, the translation; the model is not run.
    """

    words: list[str]
    spans: dict[int, tuple[str, str]] = field(default_factory=dict)
    verbatim_text: str | None = None

    @property
    def display_words(self) -> list[str]:
        """`words`, with the text of each span in place of its placeholder."""
        return [
            self.spans[index][1] if index in self.spans else word
            for index, word in enumerate(self.words)
        ]


SourceLine = list[SourceSentence]


class SourceEncoder:
    """Normalizes a line, protects its spans, splits it into sentences and tokenizes them."""

    def __init__(
        self,
        bundle: PreprocessingBundle,
        languages: tuple[str, str],
        copy_feature: CopyMarkerFeature | None = None,
        glossary: Glossary | None = None,
        copy_unk: bool = False,
    ) -> None:
        """
        Args:
            bundle: The model's bundle.
            languages: The source and the target language.
            copy_feature: The model's --literals copy feature, if it has one.
            glossary: Terms to protect in addition to the detected spans.
            copy_unk: Whether a subword model, which never writes <unk>, gets out-of-vocabulary
                personal names as spans in pinyin.
        """
        self._bundle = bundle
        self._source_lang, self._target_lang = languages
        self._processor = bundle.source or TextProcessor(self._source_lang, "spaces")
        self._copy_feature = copy_feature
        self._glossary = glossary
        self._policy = bundle.span_policy or SpanPolicy(
            not is_latin_script("".join(bundle.vocabularies[0][4:200]))
        )
        self.has_placeholders = bundle.protects_spans or copy_feature is not None
        self._has_han_target = get_base_language(self._target_lang) in ("zh", "ja")
        self._copies_names = copy_unk and self.has_placeholders and bundle.has_subword_target
        self._limits = SentenceLimits(
            max(_MIN_MAX_SENTENCE_LENGTH, 2 * bundle.sentence_split_threshold),
            self._policy.span_capacity,
            shares_placeholders=copy_feature is not None,
        )
        if glossary and not self.has_placeholders:
            raise InputError(
                "a glossary requires placeholders, and this model has none. Train it on data that "
                "was prepared without --no-protect-spans."
            )

    def encode_line(
        self, line: str, split: bool = True, apply_bpe: Callable[[str], str] | None = None
    ) -> SourceLine:
        """Encode one raw line. A blank line has no sentences.

        Args:
            line: The text.
            split: Whether to split it into sentences. A line with more spans than there are
                placeholders is split regardless.
            apply_bpe: fairseq's --tokenizer and --bpe, for data from fairseq-preprocess.
        """
        check_line_length(line, f"the line that starts with {line[:20]!r}")
        text = normalize_source(line) if self._processor.apply_nfkc else normalize_target(line)
        if not text:
            return []
        spans = self._policy.detect_spans(text)
        terms = self._glossary.find_terms(text, spans) if self._glossary else []
        if not terms and not contains_source_text(text, self._source_lang):
            return [SourceSentence([normalize_target(line)], verbatim_text=line)]
        protected = self._select_protected_spans(text, spans, terms)
        spans = _merge_spans(spans, terms)
        sentences = []
        for start, end in split_sentences(text, spans) if split else [(0, len(text))]:
            sentence_text = text[start:end]
            parts = self._tokenize_sentence(
                sentence_text,
                _shift_spans(spans, start, end),
                _shift_spans(protected, start, end),
                split,
            )
            for items in parts:
                sentence = self._build_sentence(items, sentence_text if len(parts) == 1 else None)
                if apply_bpe and sentence.verbatim_text is None:
                    sentence = SourceSentence(apply_bpe(" ".join(sentence.words)).split())
                sentences.append(sentence)
        return sentences

    def _select_protected_spans(
        self, text: str, spans: Sequence[Span], terms: Sequence[Span]
    ) -> list[Span]:
        """Return the spans that get a placeholder, each with the text for the translation."""
        if not self.has_placeholders:
            return []
        protected = [
            replace(span, text=render_span(span, self._target_lang))
            for span in spans
            if self._policy.is_protected(span, text)
            and not (self._copy_feature and self._copy_feature.is_common_word(span.text))
        ]
        return _merge_spans(protected, terms)

    def _tokenize_sentence(
        self, text: str, spans: Sequence[Span], protected: Sequence[Span], split: bool
    ) -> list[Items]:
        """Tokenize one sentence into as few parts as the model's limits allow."""
        limits = self._limits
        if not split:
            limits = replace(limits, max_length=sys.maxsize, span_capacity=sys.maxsize)
        items = self._tokenize_text(text, protected)
        if limits.fits(items):
            return [items]
        if len(items) > limits.max_length:
            limits = replace(limits, max_length=self._bundle.sentence_split_threshold)
        protected = merge_span_lists(text, protected, "、" if self._has_han_target else ", ")
        covered = {offset for span in protected for offset in range(span.start, span.end)}
        spans = sorted([*protected, *(s for s in spans if s.start not in covered)], key=_get_start)
        items = self._tokenize_text(text, protected)
        if limits.fits(items):
            return [items]
        return limits.pack_clauses(
            [
                self._tokenize_text(text[start:end], _shift_spans(protected, start, end))
                for start, end in split_clauses(text, spans)
            ]
        )

    def _tokenize_text(self, text: str, protected: Sequence[Span]) -> Items:
        items = tokenize_around_spans(self._processor, text, protected)
        if self._processor.segmentation == "spaces" and self._bundle.source:
            items = segment_raw_tokens(items, self._bundle.source_ids)
        return list(map(self._protect_name, items)) if self._copies_names else items

    def _protect_name(self, item: str | Span) -> str | Span:
        if isinstance(item, Span) or item in self._bundle.source_ids or not is_personal_name(item):
            return item
        return Span(0, 0, item if self._has_han_target else transliterate_word(item), SpanKind.WORD)

    def _build_sentence(self, items: Items, text: str | None) -> SourceSentence:
        """Assign the placeholders. `text` is the sentence, unless `items` is only a part of it."""
        words = [item.text if isinstance(item, Span) else item for item in items]
        unprotected = " ".join(item for item in items if isinstance(item, str))
        if not contains_source_text(unprotected, self._source_lang):
            if text is None or any(word.strip("▁") not in text for word in words):
                text = _join_without_source_text(items)
            if not self._has_han_target:
                text = normalize_target(text.translate(_ASCII_PUNCTUATION))
            return SourceSentence([text], verbatim_text=text)
        spans = {}
        for index, placeholder in self._assign_placeholders(items, words):
            spans[index] = placeholder, items[index].text  # type: ignore[union-attr]
        return SourceSentence(words, spans)

    def _assign_placeholders(self, items: Items, words: list[str]) -> Iterator[tuple[int, str]]:
        """Yield each span's index and target token, and put its source token in `words`."""
        spans = {index: item for index, item in enumerate(items) if isinstance(item, Span)}
        if self._copy_feature is None:
            counts: Counter[object] = Counter()
            for index, span in spans.items():
                words[index] = get_placeholder(span.kind, counts[span.kind])
                counts[span.kind] += 1
                yield index, words[index]
        elif spans:
            for index, span in spans.items():
                words[index] = ProtectedWord(span.text)
            indices = self._copy_feature.assign_placeholders(words)
            yield from ((index, PLACEHOLDER_SUBWORDS[indices[words[index]]]) for index in spans)


def _shift_spans(spans: Sequence[Span], start: int, end: int) -> list[Span]:
    """Return the `spans` between the offsets `start` and `end`, relative to `start`."""
    first, last = (bisect_left(spans, offset, key=_get_start) for offset in (start, end))
    return [Span(s.start - start, s.end - start, s.text, s.kind) for s in spans[first:last]]


def _get_start(span: Span) -> int:
    return span.start


def _merge_spans(spans: Sequence[Span], terms: Sequence[Span]) -> list[Span]:
    """Add glossary `terms` to `spans`. A run of Latin words keeps the parts that no term covers."""
    if not terms:
        return list(spans)
    covered = {offset for term in terms for offset in range(term.start, term.end)}
    merged = list(terms)
    for span in spans:
        if covered.isdisjoint(range(span.start, span.end)):
            merged.append(span)
        elif len(span.text) == span.end - span.start:
            start = span.start
            for word in span.text.split(" "):
                if start not in covered:
                    merged.append(Span(start, start + len(word), word, span.kind))
                start += len(word) + 1
    return sorted(merged, key=_get_start)


def _join_without_source_text(items: Items) -> str:
    """Join spans, foreign words and punctuation, with a space before all but the punctuation."""
    texts = []
    for item in items:
        text = item.text if isinstance(item, Span) else item.strip("▁￭")
        texts.append(" " * (isinstance(item, Span) or text[:1].isalnum()) + text)
    return "".join(texts).strip()
