"""A user's glossary, whose terms become protected spans that carry their translation."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import regex

from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import read_rows
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.tokenizers.spans import Span, SpanKind

GlossarySource = Mapping[str, str] | str | os.PathLike[str]
"""Source terms mapped to target terms, or the path of a two-column table."""

_SPACED_CHARACTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9]"
_INSIDE_WORD = regex.compile(rf"(?<={_SPACED_CHARACTER})(?={_SPACED_CHARACTER})")


class Glossary:
    """Finds the longest source term at each position of a line."""

    def __init__(
        self, source: GlossarySource, bundle: PreprocessingBundle, languages: tuple[str, str]
    ) -> None:
        """
        Args:
            source: The entries, or their file.
            bundle: The model's bundle. Terms are normalized and converted as its source text is.
            languages: The source and the target language, which identify a table's columns.
        """
        self._bundle = bundle
        self._translations: dict[str, str] = {}
        for location, term, translation in _read_entries(source, languages):
            key, translation = self._convert(normalize_source(term)), normalize_target(translation)
            if not key or not translation:
                raise InputError(
                    f"{location}: {term!r} and {translation!r} must both be non-empty."
                )
            if self._translations.setdefault(key, translation) != translation:
                raise InputError(
                    f"{location}: {term!r} is translated as both {self._translations[key]!r} and "
                    f"{translation!r}. Keep one entry."
                )
        self._lengths = sorted(set(map(len, self._translations)), reverse=True)
        self._initials = {term[0] for term in self._translations}

    def find_terms(self, text: str, spans: Sequence[Span]) -> list[Span]:
        """Return the terms in a line as spans whose text is their translation.

        Args:
            text: The normalized line.
            spans: Its detected spans. A term may contain them, but never part of a number, a link
                or an identifier.
        """
        converted = self._convert(text)
        blocked = {
            offset
            for span in spans
            for offset in range(span.start + 1, span.end)
            if span.kind is not SpanKind.WORD or " " not in text[offset - 1 : offset + 1]
        }

        def is_boundary(offset: int) -> bool:
            return offset not in blocked and not _INSIDE_WORD.match(text, offset)

        terms: list[Span] = []
        compound_offsets = None
        for start, character in enumerate(converted):
            if character not in self._initials or (terms and start < terms[-1].end):
                continue
            for end in (start + length for length in self._lengths if start + length <= len(text)):
                translation = self._translations.get(converted[start:end])
                if translation is None or not (is_boundary(start) and is_boundary(end)):
                    continue
                if end - start == 1 and compound_offsets is None:
                    compound_offsets = self._find_compound_offsets(text, converted)
                if end - start > 1 or start not in (compound_offsets or ()):
                    terms.append(Span(start, end, translation, SpanKind.WORD))
                    break
        return terms

    def _convert(self, text: str) -> str:
        """Convert the script of `text`, keeping its offsets."""
        converted = self._bundle.source.convert(text) if self._bundle.source else text
        return converted if len(converted) == len(text) else text

    def _find_compound_offsets(self, text: str, converted: str) -> set[int]:
        """Return the offsets inside longer vocabulary words: 猫 is not a term in 熊猫 (panda)."""
        source = self._bundle.source
        if source is None or source.segmentation not in ("jieba", "spaces"):
            return set()
        offsets = [offset for offset, character in enumerate(converted) if character != " "]
        words = source.tokenize(text)
        return {
            offset
            for word, end in zip(words, accumulate(map(len, words)), strict=True)
            if len(word) > 1 and word in self._bundle.source_ids
            for offset in offsets[end - len(word) : end]
        }


def _read_entries(
    source: GlossarySource, languages: tuple[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Yield the location, the source term and the target term of each entry."""
    if isinstance(source, Mapping):
        for term, translation in source.items():
            if not (isinstance(term, str) and isinstance(translation, str)):
                raise InputError(f"glossary must map str to str, got {term!r}: {translation!r}.")
            yield "glossary", term, translation
        return
    for number, (term, *translations) in enumerate(
        read_rows(Path(source), ReaderOptions(*languages)), 1
    ):
        if term.strip() or "".join(translations).strip():
            yield f"{source}, entry {number}", term, translations[0]
