"""Raw Chinese input to a model that was trained on text with spaces between words."""

from collections.abc import Collection, Iterator

import regex

from fairseq_stroke.tokenizers.spans import Span

_HAN_BESIDE_PUNCTUATION = regex.compile(r"\p{Han}[,。?!，？！]|[,。?!，？！]\p{Han}")
_ONLY_HAN = regex.compile(r"\p{Han}{3,}")
_MAX_WORD_LENGTH = 8


def segment_raw_tokens(items: list[str | Span], vocabulary: Collection[str]) -> list[str | Span]:
    """Segment a sentence that evidently has no spaces, by longest match with the vocabulary.

    Args:
        items: The sentence, split at its spaces and spans.
        vocabulary: The model's source words.
    """
    unknown = [item for item in items if isinstance(item, str) and item not in vocabulary]
    is_one_run = len(items) == 1 and any(map(_ONLY_HAN.fullmatch, unknown))
    if not is_one_run and not any(map(_HAN_BESIDE_PUNCTUATION.search, unknown)):
        return items
    segmented: list[str | Span] = []
    for item in items:
        segmented += _match_longest_words(item, vocabulary) if isinstance(item, str) else [item]
    return segmented


def _match_longest_words(text: str, vocabulary: Collection[str]) -> Iterator[str]:
    start = 0
    while start < len(text):
        ends = range(min(len(text), start + _MAX_WORD_LENGTH), start, -1)
        end = next((end for end in ends if text[start:end] in vocabulary), start + 1)
        yield text[start:end]
        start = end
