"""Escaping of the marker character that a tokenizer reserves, so that text may contain it."""

import re

_ESCAPE_PREFIX = "\ue000"
_PREFIX_SEQUENCE = _ESCAPE_PREFIX + "\ue001"
_MARKER_SEQUENCE = _ESCAPE_PREFIX + "\ue002"
_SEQUENCE_PATTERN = re.compile(f"{_PREFIX_SEQUENCE}|{_MARKER_SEQUENCE}")


class MarkerEscaper:
    """Reversibly replaces one character with a sequence of private-use characters."""

    def __init__(self, marker: str) -> None:
        """
        Args:
            marker: The reserved character, such as SentencePiece's ▁.
        """
        self._marker = marker
        self._unescaped = {_PREFIX_SEQUENCE: _ESCAPE_PREFIX, _MARKER_SEQUENCE: marker}

    def escape_text(self, text: str) -> str:
        """Return a form of `text` that does not contain the marker."""
        escaped = text.replace(_ESCAPE_PREFIX, _PREFIX_SEQUENCE)
        return escaped.replace(self._marker, _MARKER_SEQUENCE)

    def unescape_text(self, text: str) -> str:
        """Return the string that `escape_text` turned into `text`."""
        return _SEQUENCE_PATTERN.sub(lambda match: self._unescaped[match[0]], text)
