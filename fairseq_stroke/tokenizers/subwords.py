"""The SentencePiece subword tokenizer."""

import io
import math
from collections.abc import Iterable, Sequence

from fairseq_stroke.errors import InputError
from fairseq_stroke.tokenizers.base import TOKENIZERS, Tokenizer, TrainingText
from fairseq_stroke.tokenizers.escaping import MarkerEscaper

_ESCAPER = MarkerEscaper("▁")
_SPECIAL_TOKEN_COUNT = 4
_BYTE_TOKEN_COUNT = 256


@TOKENIZERS.register("sentencepiece")
class SentencePieceTokenizer(Tokenizer):
    """Splits text into the subwords of a BPE model."""

    def __init__(self, model: bytes = b"", conversion: str | None = None) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(model, conversion)
        self._processor = SentencePieceProcessor(model_proto=model)

    @classmethod
    def train_model(cls, text: TrainingText) -> bytes:
        character_count = sum(map(len, text.lines)) * text.total_line_count // len(text.lines)
        vocab_size = text.vocab_size or choose_vocab_size(character_count)
        # An unseen source character stays one token, so that the model gets its strokes.
        return train_sentencepiece(text.lines, vocab_size, byte_fallback=text.side == "target")

    def tokenize(self, text: str) -> list[str]:
        return self._processor.encode(_ESCAPER.escape_text(text), out_type=str)

    def detokenize(self, tokens: Iterable[str]) -> str:
        return _ESCAPER.unescape_text(self._processor.decode_pieces(list(tokens)))

    def list_subwords(self) -> list[str]:
        subword_ids = range(_SPECIAL_TOKEN_COUNT, self._processor.get_piece_size())
        return [self._processor.id_to_piece(subword_id) for subword_id in subword_ids]


def choose_vocab_size(character_count: int) -> int:
    """Choose the subword count for a corpus side of `character_count` characters.

    The result is about 4,000 for 50,000 short sentences, and at most 32,000.
    """
    return min(32_000, 3 * math.isqrt(character_count) // 8 * 8)


def train_sentencepiece(lines: Sequence[str], vocab_size: int, byte_fallback: bool) -> bytes:
    """Train a BPE model, and return it serialized.

    Args:
        lines: The normalized training text.
        vocab_size: The maximum number of subwords. It is raised if the alphabet needs more.
        byte_fallback: Whether an unseen character is encoded as its UTF-8 bytes.
    """
    from sentencepiece import SentencePieceTrainer

    lines = [_ESCAPER.escape_text(line) for line in lines]
    alphabet_size = len(set().union(*lines)) + 1
    min_vocab_size = alphabet_size + _SPECIAL_TOKEN_COUNT + _BYTE_TOKEN_COUNT * byte_fallback
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=max(vocab_size, min_vocab_size),
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=byte_fallback,
            normalization_rule_name="identity",  # The default, NFKC, rewrites Tibetan.
            max_sentence_length=1 << 15,
            pad_id=3,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise InputError(
            f"sentencepiece cannot train a model on this text ({error}). "
            "Check that it has one sentence on each line."
        ) from error
    return model.getvalue()
