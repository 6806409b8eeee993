"""The four placeholders through which --literals copy carries rare Latin words and numbers."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import regex

PLACEHOLDER_SUBWORDS = ("<0xFC>", "<0xFD>", "<0xFE>", "<0xFF>")
"""Every byte-fallback vocabulary has these bytes, and no UTF-8 text does."""

_COPYABLE_TOKEN = regex.compile(r"(?=.*[\p{Latin}0-9])[\p{Latin}!-;=?-~]+")


class ProtectedWord(str):
    """A source word that gets a placeholder whatever its spelling and frequency."""


def is_copyable_token(token: str) -> bool:
    """Return whether `token` is a Latin word, a number or an ASCII identifier."""
    return bool(_COPYABLE_TOKEN.fullmatch(token))


def assign_placeholders(tokens: Sequence[str], sentence_length: int) -> dict[str, int]:
    """Map each distinct token to a placeholder index in [0, len(PLACEHOLDER_SUBWORDS)).

    Args:
        tokens: The tokens to copy, in source order.
        sentence_length: The source length in words. It offsets the round-robin assignment, so
            that training updates every placeholder.
    """
    numbered = enumerate(dict.fromkeys(tokens), sentence_length)
    return {token: number % len(PLACEHOLDER_SUBWORDS) for number, token in numbered}


def insert_placeholders(subwords: list[str], indices: Mapping[str, int]) -> list[str]:
    """Replace each run of subwords that spells a copied token with the token's placeholder.

    Args:
        subwords: A target sentence.
        indices: The result of `assign_placeholders` for its source.
    """
    surfaces = ["\ufffd" if subword.startswith("<0x") else subword for subword in subwords]
    text = "".join(surfaces)
    placeholders: dict[int, str] = {}
    is_copied = bytearray(len(text))
    for token in sorted(indices, key=len, reverse=True):
        for start in find_whole_occurrences(token, text):
            if not any(is_copied[start : start + len(token)]):
                is_copied[start : start + len(token)] = b"\1" * len(token)
                placeholders[start] = PLACEHOLDER_SUBWORDS[indices[token]]
    result: list[str] = []
    offsets = pairwise(accumulate(map(len, surfaces), initial=0))
    for subword, (start, end) in zip(subwords, offsets, strict=True):
        if not any(is_copied[start:end]):
            result.append(subword)
            continue
        # A subword such as "1." extends past the token. Each character is a subword too.
        for offset in range(start, end):
            if offset in placeholders or not is_copied[offset]:
                result.append(placeholders.get(offset, text[offset]))
    return result


def find_whole_occurrences(token: str, text: str) -> list[int]:
    """Return the offsets of `token` in `text` that no Latin letter or digit adjoins."""
    starts, start = [], text.find(token)
    while start >= 0:
        end = start + len(token)
        if not any(map(is_copyable_token, text[start - 1 : start] + text[end : end + 1])):
            starts.append(start)
        start = text.find(token, end)
    return starts
