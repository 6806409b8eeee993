"""BLEU (Papineni et al., 2002), from sacreBLEU, with the tokenizer that suits the language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sacrebleu.metrics import BLEU
from sacrebleu.metrics.bleu import BLEUScore

from fairseq_stroke.metrics.base import METRICS, References
from fairseq_stroke.metrics.sacrebleu_adapter import SacrebleuMetric
from fairseq_stroke.metrics.tibetan_tokenizer import TibetanTokenizer

BLEU_STAT_COUNT = 10
"""The hypothesis and reference lengths, then the matches and the totals of each n-gram order."""


@METRICS.register("bleu")
class Bleu(SacrebleuMetric):
    """BLEU with sacreBLEU's default smoothing."""

    display_name = "BLEU"
    display_order = 0

    def build_implementation(self) -> BLEU:
        """Return sacreBLEU's BLEU, with our tokenizer if the language is Tibetan."""
        if not self.tokenizer_name.startswith("bo-"):
            return BLEU(lowercase=self.lowercase, tokenize=self.tokenizer_name)
        bleu = BLEU(lowercase=self.lowercase, tokenize="none")
        bleu.tokenizer = TibetanTokenizer(self.tokenizer_name)
        bleu.tokenizer_signature = bleu.tokenizer.signature()
        return bleu

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens of `text` whose n-grams BLEU counts."""
        return self.preprocess_text(text).split()


@dataclass(frozen=True)
class BleuComponents:
    """The factors of a BLEU score.

    Attributes:
        precisions: The modified precisions of n-gram orders 1 to 4, in percent.
        brevity_penalty: 1 if the output is at least as long as the references.
        length_ratio: The output length divided by the reference length.
    """

    precisions: list[float]
    brevity_penalty: float
    length_ratio: float


def compute_bleu_from_stats(statistics: Iterable[float]) -> float:
    """Return corpus BLEU for `statistics`, the sum of rows of `Bleu.compute_statistics`."""
    return _build_bleu_score(statistics).score


def compute_bleu_components(statistics: Iterable[float]) -> BleuComponents:
    """Return the factors of BLEU for `statistics`, the sum of rows of `Bleu.compute_statistics`."""
    score = _build_bleu_score(statistics)
    return BleuComponents(score.precisions, score.bp, score.ratio)


def transpose_references(references: References) -> list[Sequence[str]]:
    """Convert `references` to sacreBLEU's layout: one stream per reference, padded with None."""
    return list(zip_longest(*references))


def _build_bleu_score(statistics: Iterable[float]) -> BLEUScore:
    hypothesis_length, reference_length, *counts = map(int, statistics)
    return BLEU.compute_bleu(counts[:4], counts[4:], hypothesis_length, reference_length, "exp")
