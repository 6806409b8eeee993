"""Splitting of a long token sequence into sentences, for systems that see only tokens."""

from collections.abc import Callable, Sequence
from itertools import pairwise

_SENTENCE_TERMINATORS = "。!?;！？；｡།༎"
_CLAUSE_TERMINATORS = ",、:，："
_CLOSING_MARKS = "”’」』》〉】)）]"
_TOKEN_MARKERS = "▁￭"
_MIN_SENTENCE_LIMIT = 100


def split_token_sequence(tokens: Sequence[str], threshold: int) -> list[tuple[int, int]]:
    """Split a long line at sentence ends, and a very long sentence at clause ends.

    Args:
        tokens: The source tokens of one line.
        threshold: The token count up to which a line is not split.

    Returns:
        Consecutive (start, end) index ranges that cover `tokens`.
    """
    if len(tokens) <= threshold:
        return [(0, len(tokens))] if tokens else []
    tokens = [token.strip(_TOKEN_MARKERS) or " " for token in tokens]
    sentence_limit = max(_MIN_SENTENCE_LIMIT, 2 * threshold)
    sentence_ends = _find_boundaries(tokens, 0, len(tokens), _ends_sentence)
    ranges = []
    for start, end in pairwise([0, *sentence_ends, len(tokens)]):
        if end - start > sentence_limit:
            clause_ends = set(_find_boundaries(tokens, start, end, _ends_clause))
            while end - start > threshold:
                indices = range(start + threshold, start, -1)
                boundary = next((index for index in indices if index in clause_ends), indices[0])
                ranges.append((start, boundary))
                start = boundary
        ranges.append((start, end))
    return ranges


def _find_boundaries(
    tokens: Sequence[str], start: int, end: int, is_terminator: Callable[[Sequence[str], int], bool]
) -> list[int]:
    """Return the index after each terminator in `tokens[start:end]` and its closing marks."""
    boundaries = []
    is_terminated, is_quoted = False, False
    for index in range(start, end):
        token = tokens[index]
        is_closing = token[0] in _CLOSING_MARKS or (token == '"' and is_quoted)
        is_quoted ^= token == '"'
        if is_terminated and not is_closing and not is_terminator(tokens, index):
            boundaries.append(index)
        is_terminated = is_terminator(tokens, index) or (is_terminated and is_closing)
    return boundaries


def _ends_sentence(tokens: Sequence[str], index: int) -> bool:
    if tokens[index] == ".":  # Not the dot of os.path or of 3.5.
        return not all(token.isascii() for token in tokens[max(0, index - 1) : index + 2])
    return tokens[index][-1] in _SENTENCE_TERMINATORS


def _ends_clause(tokens: Sequence[str], index: int) -> bool:
    return tokens[index][-1] in _CLAUSE_TERMINATORS
