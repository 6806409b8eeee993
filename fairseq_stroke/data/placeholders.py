"""The vocabulary symbols that stand for protected spans, on both the source and the target side.

Each is one private-use character, so it passes through every tokenizer and detokenizer.
"""

import re
from collections.abc import Iterable

from fairseq_stroke.tokenizers.spans import SpanKind

PLACEHOLDERS_PER_KIND = 12
_FIRST_CODE_POINT = 0x10FF00
_KINDS = (SpanKind.NUMBER, SpanKind.WORD, SpanKind.MARKUP)  # Checkpoints depend on this order.

PLACEHOLDERS = {
    chr(_FIRST_CODE_POINT + offset * PLACEHOLDERS_PER_KIND + index): f"<{kind.name.lower()}{index}>"
    for offset, kind in enumerate(_KINDS)
    for index in range(PLACEHOLDERS_PER_KIND)
}
"""Maps each placeholder to the name under which fairseq's commands print it."""
PLACEHOLDER_PATTERN = re.compile(f"[{''.join(PLACEHOLDERS)}]")

_BYTE_FALLBACK_PATTERN = re.compile(r"<0xF4> <0x8F> <0xBC> <0x([89A][0-9A-F])>")


def get_placeholder(kind: SpanKind, index: int) -> str:
    """Return the placeholder of `kind` with `index`, modulo PLACEHOLDERS_PER_KIND."""
    offset = _KINDS.index(kind) * PLACEHOLDERS_PER_KIND
    return chr(_FIRST_CODE_POINT + offset + index % PLACEHOLDERS_PER_KIND)


def is_placeholder(token: str) -> bool:
    """Return whether `token` is a placeholder."""
    return token in PLACEHOLDERS


def isolate_placeholders(tokens: Iterable[str]) -> list[str]:
    """Make each placeholder in tokenized text a token of its own.

    Args:
        tokens: A tokenizer's output. SentencePiece spells a placeholder as four bytes, and other
            tokenizers may attach it to its neighbors.
    """
    text = _BYTE_FALLBACK_PATTERN.sub(_decode_placeholder, " ".join(tokens))
    return PLACEHOLDER_PATTERN.sub(r" \g<0> ", text).split()


def _decode_placeholder(match: re.Match[str]) -> str:
    character = chr(_FIRST_CODE_POINT + int(match[1], 16) - 0x80)
    return character if is_placeholder(character) else match[0]
