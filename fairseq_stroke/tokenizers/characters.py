"""The character tokenizer."""

import regex

from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer

_TOKEN_PATTERN = regex.compile(r"[\p{Latin}0-9]+|\S")


@TOKENIZERS.register("characters")
class CharacterTokenizer(Tokenizer):
    """Makes one token of each character, and of each run of Latin letters and digits."""

    sides = ("source",)

    def tokenize(self, text: str) -> list[str]:
        return _TOKEN_PATTERN.findall(text)
