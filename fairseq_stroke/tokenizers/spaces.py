"""The tokenizer for text that is already segmented."""

from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer


@TOKENIZERS.register("spaces")
class SpaceTokenizer(Tokenizer):
    """Splits at whitespace only."""

    def tokenize(self, text: str) -> list[str]:
        return text.split()
