"""chrF (Popović, 2015) and chrF++ (Popović, 2017), from sacreBLEU."""

from sacrebleu.metrics import CHRF

from fairseq_stroke.metrics.base import METRICS
from fairseq_stroke.metrics.sacrebleu_adapter import SacrebleuMetric


@METRICS.register("chrf")
class Chrf(SacrebleuMetric):
    """The F-score of character n-grams up to order 6."""

    display_name = "chrF"
    display_order = 1
    word_order = 0

    def build_implementation(self) -> CHRF:
        """Return sacreBLEU's chrF, with word n-grams up to `word_order`."""
        return CHRF(word_order=self.word_order, lowercase=self.lowercase)


@METRICS.register("chrf++")
class ChrfPlusPlus(Chrf):
    """chrF with word unigrams and bigrams."""

    display_name = "chrF++"
    display_order = 3
    word_order = 2
