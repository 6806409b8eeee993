"""The conversion of one side of a corpus from text to tokens, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fairseq_stroke.hanzi import script_conversion
from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.tokenizers.base import TOKENIZERS, Side, Tokenizer, TrainingText


@dataclass(frozen=True)
class TextProcessor:
    """Normalization, script conversion and tokenization, with the settings that bundles store."""

    language: str
    segmentation: str
    """A name in `TOKENIZERS`."""
    apply_nfkc: bool = False
    """Whether to apply `normalize_source`, as on the source side, or `normalize_target`."""
    conversion: str | None = None
    """One of `script_conversion.CONVERSIONS`, or None."""
    model: bytes = b""
    """The tokenizer's serialized model, such as a SentencePiece model or a user dictionary."""

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that `segmentation` names."""
        return TOKENIZERS.get_entry(self.segmentation)(self.model, self.conversion)

    def train_tokenizer(
        self, lines: Sequence[str], total_line_count: int, vocab_size: int | None = None
    ) -> "TextProcessor":
        """Return a copy with a trained `model`, or this processor if its tokenizer trains none.

        Args:
            lines: A normalized sample of this side of the training split.
            total_line_count: The number of lines in the split.
            vocab_size: The requested vocabulary size; None lets the tokenizer choose.
        """
        tokenizer_class = TOKENIZERS.get_entry(self.segmentation)
        if not tokenizer_class.is_trainable():
            return self
        side: Side = "source" if self.apply_nfkc else "target"
        text = TrainingText(list(map(self.convert, lines)), side, total_line_count, vocab_size)
        return replace(self, model=tokenizer_class.train_model(text))

    def encode(self, line: str) -> list[str]:
        """Normalize, convert and tokenize the raw `line`."""
        return self.tokenize(normalize_source(line) if self.apply_nfkc else normalize_target(line))

    def tokenize(self, normalized_text: str) -> list[str]:
        """Convert and tokenize `normalized_text`."""
        return self.tokenizer.tokenize(self.convert(normalized_text))

    def convert(self, text: str) -> str:
        """Apply the script conversion, if there is one, to `text`."""
        return script_conversion.convert(text, self.conversion) if self.conversion else text

    def decode(self, tokens: list[str]) -> str:
        """Detokenize `tokens` into one line, even if byte tokens encode a line break."""
        return " ".join(self.tokenizer.detokenize(tokens).split())

    def compute_fingerprints(self) -> dict[str, str]:
        """Hash the library data that the tokens depend on, by package name."""
        fingerprints = TOKENIZERS.get_entry(self.segmentation).compute_fingerprints()
        if self.conversion:
            fingerprint = script_conversion.compute_conversion_fingerprint(self.conversion)
            return fingerprints | {"opencc": fingerprint}
        return fingerprints
