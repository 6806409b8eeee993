"""The reversible word tokenizer, for languages that separate words with spaces."""

from collections.abc import Iterable

import regex

from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer
from fairseq_stroke.tokenizers.escaping import MarkerEscaper

_JOINER = "￭"
_ESCAPER = MarkerEscaper(_JOINER)
_TOKEN_PATTERN = regex.compile(r"(?P<word>[\p{L}\p{M}\p{N}]+)|.", regex.DOTALL)
_JOINER_PATTERN = regex.compile(f" ?{_JOINER} ?")


@TOKENIZERS.register("words")
class WordTokenizer(Tokenizer):
    """Separates words from punctuation. A joiner marks a boundary without a space: `Hi ￭!`."""

    def tokenize(self, text: str) -> list[str]:
        tokens: list[str] = []
        for chunk in _ESCAPER.escape_text(text).split():
            if chunk.isalnum():
                tokens.append(chunk)
                continue
            for match in _TOKEN_PATTERN.finditer(chunk):
                # The joiner goes on the punctuation, so that a word has one form in any context.
                if match.start() and match["word"]:
                    tokens[-1] += _JOINER
                tokens.append(_JOINER * bool(match.start() and not match["word"]) + match[0])
        return tokens

    def detokenize(self, tokens: Iterable[str]) -> str:
        return _ESCAPER.unescape_text(_JOINER_PATTERN.sub("", " ".join(tokens)))
