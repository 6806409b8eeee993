"""The Tibetan tokenizer of BLEU, NIST and TER."""

from functools import lru_cache

from sacrebleu.tokenizers.tokenizer_base import BaseTokenizer

from fairseq_stroke.tokenizers import tibetan


class TibetanTokenizer(BaseTokenizer):
    """Splits into syllables or words without their final tsheg. Any other mark is a token."""

    def __init__(self, name: str) -> None:
        """
        Args:
            name: "bo-syllable", or "bo-word" for botok's words.
        """
        self._is_word_level = name == "bo-word"
        self._split = lru_cache(1 << 16)(tibetan.words) if name == "bo-word" else tibetan.syllables

    def signature(self) -> str:
        """Return the tokenizer's part of a metric signature."""
        return f"bo-word-{tibetan.botok_signature()}" if self._is_word_level else "bo-syllable"

    def __call__(self, line: str) -> str:
        units = (unit for chunk in line.split() for unit in self._split(chunk))
        return " ".join(filter(None, (unit.strip(tibetan.TSHEGS) for unit in units)))
