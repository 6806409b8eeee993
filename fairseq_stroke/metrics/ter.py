"""The translation edit rate (Snover et al., 2006), from sacreBLEU."""

from functools import cached_property

from sacrebleu.metrics import TER

from fairseq_stroke.metrics.base import METRICS, References
from fairseq_stroke.metrics.bleu import Bleu
from fairseq_stroke.metrics.sacrebleu_adapter import SacrebleuMetric

# The search for shifts is cubic in the sentence length, until sacreBLEU's limit on the number of
# candidates makes it linear. Both constants are fitted to timings on English text.
_SECONDS_PER_CUBED_TOKEN = 1.7e-6
_MAX_CUBIC_LENGTH = 120


@METRICS.register("ter")
class Ter(SacrebleuMetric):
    """TER with sacreBLEU's defaults, which ignore case and split at spaces."""

    display_name = "TER"
    display_order = 4
    higher_is_better = False

    def build_implementation(self) -> TER:
        """Return sacreBLEU's TER, with its own character splitting if the language is Chinese."""
        is_chinese = self.tokenizer_name == "zh"
        return TER(normalized=is_chinese, asian_support=is_chinese)

    @cached_property
    def _pretokenizer(self) -> Bleu | None:
        """BLEU's tokenizer, for the scripts without spaces that TER cannot split."""
        if self.tokenizer_name in ("13a", "intl", "none", "zh"):
            return None
        return Bleu(self.language, tokenizer=self.tokenizer_name)

    def preprocess_text(self, text: str) -> str:
        """Split `text` into the tokens that are edited."""
        if self._pretokenizer:
            text = self._pretokenizer.preprocess_text(text)
        return super().preprocess_text(text)

    def estimate_seconds(self, references: References) -> float:
        """Estimate the time of the shift search from the lengths of `references`."""
        lengths = (len(self.preprocess_text(text).split()) for row in references for text in row)
        return _SECONDS_PER_CUBED_TOKEN * sum(
            length * min(length, _MAX_CUBIC_LENGTH) ** 2 for length in lengths
        )

    @property
    def signature(self) -> str:
        """sacreBLEU's signature, preceded by the pretokenizer if there is one."""
        prefix = f"unit:{self.tokenizer_name}|" if self._pretokenizer else ""
        return prefix + super().signature
