"""The base class of the metrics that sacreBLEU implements, and all calls of its private API."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

from sacrebleu.metrics.base import Metric as SacrebleuImplementation
from sacrebleu.metrics.base import Score

from fairseq_stroke.metrics.base import Metric, References, Statistics
from fairseq_stroke.metrics.tokenization import normalize_for_scoring


class SacrebleuMetric(Metric):
    """Calls sacreBLEU sentence by sentence, since its corpus API caches every reference n-gram."""

    @abstractmethod
    def build_implementation(self) -> SacrebleuImplementation:
        """Return sacreBLEU's metric object for this instance's settings."""

    @cached_property
    def _implementation(self) -> SacrebleuImplementation:
        return self.build_implementation()

    def preprocess_text(self, text: str) -> str:
        """Normalize, lowercase and tokenize `text` as the metric does."""
        return self._implementation._preprocess_segment(normalize_for_scoring(text))

    def compute_statistics(
        self, hypotheses: Sequence[str], references: References
    ) -> list[list[float]]:
        """Return sacreBLEU's statistics of each of `hypotheses` against its `references`."""
        implementation = self._implementation
        return [
            implementation._compute_segment_statistics(
                self.preprocess_text(hypothesis),
                implementation._extract_reference_info(list(map(self.preprocess_text, texts))),
            )
            for hypothesis, texts in zip(hypotheses, references, strict=True)
        ]

    def compute_score(self, statistics: Statistics) -> float:
        """Return sacreBLEU's score for the summed `statistics`."""
        return self._implementation._compute_score_from_stats(list(statistics)).score

    def score(self, hypotheses: Sequence[str], references: References) -> Score:
        """Score `hypotheses` against `references`, and return sacreBLEU's printable result."""
        self.fit_references(references)
        statistics = self.compute_statistics(hypotheses, references)
        return self._implementation._aggregate_and_compute(statistics)

    @property
    def signature(self) -> str:
        """sacreBLEU's own signature."""
        self._implementation.num_refs = self.reference_count or -1
        return str(self._implementation.get_signature())
