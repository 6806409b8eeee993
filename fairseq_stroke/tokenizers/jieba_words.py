"""The jieba tokenizer for Chinese words, and its user dictionary."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise

from fairseq_stroke.errors import InputError
from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.hanzi.script_conversion import (
    OPENCC_TO_SIMPLIFIED,
    TO_SIMPLIFIED,
    compute_conversion_fingerprint,
    convert,
    converts_to_simplified,
)
from fairseq_stroke.hanzi.word_dictionary import compute_dictionary_fingerprint
from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer
from fairseq_stroke.tokenizers.jieba_segmenter import JiebaSegmenter

# Without a count, only jieba's own tags may follow a Latin word: "Blue kite" is not a tagged word.
_ENTRY_PATTERN = re.compile(
    r"(?P<word>\S+)(?: (?P<count>[0-9]{1,15})(?: [a-zA-Z]+)?"
    r"|(?<![a-zA-Z]) [a-z]+| (?:[a-z]{1,2}|nrfg|nrt|eng))?"
)


@TOKENIZERS.register("jieba")
class JiebaTokenizer(Tokenizer):
    """Splits Chinese into jieba's words. `model` is the output of `parse_user_dictionary`.

    jieba's dictionary is Simplified, so other text is split at the offsets of its Simplified form.
    """

    sides = ("source",)

    def tokenize(self, text: str) -> list[str]:
        simplified_text = text
        if not converts_to_simplified(self.conversion):
            simplified_text = convert(text, OPENCC_TO_SIMPLIFIED)
        words = self._split_words(simplified_text if len(simplified_text) == len(text) else text)
        if simplified_text != text:
            offsets = accumulate(map(len, words), initial=0)
            words = [text[start:end] for start, end in pairwise(offsets)]
        return [word for word in words if word != " "]

    @classmethod
    def compute_fingerprints(cls) -> dict[str, str]:
        return {
            "jieba": compute_dictionary_fingerprint(),
            "opencc": compute_conversion_fingerprint(OPENCC_TO_SIMPLIFIED),
        }

    def _split_words(self, text: str) -> list[str]:
        segmenter, literal_pattern = self._segmenter_and_pattern
        if literal_pattern is None:
            return segmenter.split_words(text)
        words: list[str] = []
        for index, part in enumerate(literal_pattern.split(text)):
            words += [part] if index % 2 else segmenter.split_words(part)
        return words

    @cached_property
    def _segmenter_and_pattern(self) -> tuple[JiebaSegmenter, re.Pattern[str] | None]:
        """The segmenter, and a pattern for the entries that jieba would split at a symbol."""
        segmenter, literals = JiebaSegmenter(), []
        conversion = TO_SIMPLIFIED if self.conversion == TO_SIMPLIFIED else OPENCC_TO_SIMPLIFIED
        for entry in self.model.decode().splitlines():
            if "\t" not in entry:  # Format 1 has a space, a Simplified word and an exact count.
                word, _, count = entry.partition(" ")
                segmenter.add_word(word, int(count or segmenter.compute_min_count(word)))
                continue
            word, _, count = entry.partition("\t")
            word = convert(word, conversion)
            if count == "0":
                segmenter.add_word(word, 0)
            elif segmenter.can_segment(word):
                segmenter.add_word(word, max(int(count or 0), segmenter.compute_min_count(word)))
            else:
                literals.append(re.escape(word))
        return segmenter, re.compile(f"({'|'.join(reversed(literals))})") if literals else None


def parse_user_dictionary(lines: Iterable[str], file_name: str) -> str:
    """Validate a user dictionary, and serialize it as the model of a `JiebaTokenizer`.

    Args:
        lines: Entries in jieba's format: a word, an optional count and an optional tag.
        file_name: The origin of `lines`, for error messages.

    Returns:
        Lines of a word, a tab and an optional count. Shorter words come first, because the
        minimum count of a word depends on the counts of its parts.
    """
    counts = {}
    for line_number, line in enumerate(map(normalize_source, lines), 1):
        if match := _ENTRY_PATTERN.fullmatch(line):
            counts[match["word"]] = int(match["count"]) if match["count"] else ""
        elif line:
            raise InputError(
                f"{file_name}, line {line_number}: invalid entry {line[:40]!r}. Write one word "
                "without spaces, then optionally its count and its part-of-speech tag."
            )
    return "".join(f"{word}\t{counts[word]}\n" for word in sorted(counts, key=len))
