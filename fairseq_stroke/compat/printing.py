"""Getting finished text and raw references through fairseq's print loop.

fairseq converts IDs to a string with `Dictionary.string`, passes that through the task's tokenizer,
and gives the result to its scorer. It treats sources, references and hypotheses alike, and never
says which sentence it is printing. The strings therefore carry what the later steps need.
"""

import io
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.data.data_utils import post_process
from fairseq.dataclass import FairseqDataclass
from fairseq.scoring import BaseScorer, register_scorer
from torch import Tensor

from fairseq_stroke.compat.annotated_tensor import annotate_tensor
from fairseq_stroke.constants import EOS, PAD, SCORER_NAME, UNK
from fairseq_stroke.data.placeholders import PLACEHOLDERS
from fairseq_stroke.decoding.detokenization import Hypothesis
from fairseq_stroke.metrics.bleu import Bleu, References
from fairseq_stroke.tokenizers.text_processor import TextProcessor

_PLACEHOLDER_NAMES = str.maketrans(PLACEHOLDERS)


class TokenString(str):
    """Tokens as fairseq prints them, with the `detokenized_text` that they stand for."""

    detokenized_text: str


class ReferenceString(str):
    """A sentence's first reference, with all its `references` and their `language`."""

    references: Sequence[str]
    language: str


class TextDictionary(Dictionary):
    """A dictionary whose `string` returns a `TokenString`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._pending_references: deque[ReferenceString] = deque()

    @classmethod
    def from_text(cls, text: str) -> "TextDictionary":
        """Parse `text`, the contents of a dictionary file."""
        return cls.load(io.StringIO(text))

    def queue_references(self, references: References, language: str) -> None:
        """Provide the `references`, in `language`, of the batch that fairseq prints next."""
        self._pending_references.clear()
        for alternatives in references:
            reference = ReferenceString(alternatives[0])
            reference.references, reference.language = alternatives, language
            self._pending_references.append(reference)

    def string(
        self, tensor: Any, bpe_symbol: str | None = None, escape_unk: bool = False, **options: Any
    ) -> str:
        if not isinstance(tensor, Tensor) or tensor.dim() != 1:
            return super().string(tensor, bpe_symbol, escape_unk, **options)
        hypothesis = getattr(tensor, "annotation", None)
        if isinstance(hypothesis, Hypothesis):
            tokens = TokenString(post_process(" ".join(hypothesis.tokens[:-1]), bpe_symbol))
            tokens.detokenized_text = hypothesis.text
            return tokens
        text = super().string(tensor.tolist(), bpe_symbol, escape_unk, **options)
        tokens = TokenString(text.translate(_PLACEHOLDER_NAMES))
        # fairseq escapes <unk> in references, and nowhere else.
        is_reference = escape_unk and self._pending_references
        tokens.detokenized_text = (
            self._pending_references.popleft() if is_reference else str(tokens)
        )
        return tokens


class TargetTokenizer:
    """Takes the place of fairseq's --tokenizer."""

    def __init__(self, processor: TextProcessor) -> None:
        self._processor = processor

    def encode(self, text: str) -> str:
        """Tokenize the target `text` of a lexical constraint."""
        return " ".join(self._processor.encode(text))

    def decode(self, text: str) -> str:
        """Return the finished text for the tokens in `text`."""
        if isinstance(text, TokenString):
            return text.detokenized_text
        return self._processor.decode(text.split())


def to_fairseq_hypothesis(hypothesis: Hypothesis, alignment: str | None) -> dict[str, Any]:
    """Convert `hypothesis` to fairseq's dictionary, with a "hard" or "soft" `alignment` if set."""
    result = hypothesis.result
    tokens, attention, links = torch.from_numpy(result.tokens), None, None
    if result.attention is not None:
        attention = torch.from_numpy(result.attention).float()
    if alignment and attention is not None:
        source = torch.tensor([UNK] * (len(attention) - 1) + [EOS])
        extract = (
            utils.extract_soft_alignment if alignment == "soft" else utils.extract_hard_alignment
        )
        links = extract(attention.t(), source, tokens, PAD, EOS)
    return {
        "tokens": annotate_tensor(tokens, hypothesis),
        "score": torch.tensor(hypothesis.score),
        "positional_scores": torch.from_numpy(result.token_scores),
        "attention": attention,
        "alignment": [] if alignment and links is None else links,
    }


@dataclass
class RawBleuConfig(FairseqDataclass):
    """The scorer has no options."""


@register_scorer(SCORER_NAME, dataclass=RawBleuConfig)
class RawBleuScorer(BaseScorer):
    """sacreBLEU against all raw references. fairseq's default scorer counts token IDs."""

    def score(self) -> float:
        return self._compute_score()[0].score

    def result_string(self) -> str:
        score, signature = self._compute_score()
        return f"{score} {signature}"

    def _compute_score(self) -> tuple[Any, str]:
        bleu = Bleu(getattr(self.ref[0], "language", ""))
        # In a binarized reference, <<unk>> must not match a hypothesis's <unk>.
        references = [
            getattr(text, "references", None) or [text.replace("<<unk>>", "UNKNOWNTOKENINREF")]
            for text in self.ref
        ]
        return bleu.score(self.pred, references), bleu.signature
