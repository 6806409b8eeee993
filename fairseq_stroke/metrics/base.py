"""The interface of a metric, and the registry of metrics. docs/scoring.md shows an example."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from fairseq_stroke.metrics.tokenization import choose_tokenizer_name
from fairseq_stroke.registry import Registry

References = Sequence[Sequence[str]]
"""For each sentence, its one or more references."""

Statistics = Sequence[float]
"""Sufficient statistics. Those of a set of sentences are the sum of those of its sentences."""


class Metric(ABC):
    """A corpus-level score that is a function of summed per-sentence statistics.

    Attributes:
        display_name: The name in tables. The name in `METRICS` is the key in JSON.
        display_order: Metrics are listed in increasing order of this number, then by name.
        decimal_count: The number of decimals that `score` prints.
        higher_is_better: False for an error rate.
    """

    display_name: ClassVar[str]
    display_order: ClassVar[int] = 100
    decimal_count: ClassVar[int] = 2
    higher_is_better: ClassVar[bool] = True

    def __init__(
        self, language: str, lowercase: bool = False, tokenizer: str | None = None
    ) -> None:
        """
        Args:
            language: The language of the hypotheses and references.
            lowercase: Whether the user asked to ignore case.
            tokenizer: One of `METRIC_TOKENIZERS`; by default the one that suits `language`.
        """
        self.language = language
        self.lowercase = lowercase
        self.tokenizer_name = tokenizer or choose_tokenizer_name(language)
        self.reference_count: int | None = None

    def fit_references(self, references: References) -> None:
        """Record corpus-level properties of `references`, the whole test set, before scoring.

        This sets `reference_count`, which is None if the sentences differ in it.
        """
        counts = set(map(len, references))
        self.reference_count = counts.pop() if len(counts) == 1 else None

    @abstractmethod
    def compute_statistics(
        self, hypotheses: Sequence[str], references: References
    ) -> Sequence[Statistics]:
        """Compute the statistics of each sentence of a batch.

        Args:
            hypotheses: The translations, as detokenized text.
            references: The references of the same sentences.

        Returns:
            Shape (len(hypotheses), statistic_count).
        """

    @abstractmethod
    def compute_score(self, statistics: Statistics) -> float:
        """Return the score of a set of sentences, from the sum of their `statistics`."""

    def estimate_seconds(self, references: References) -> float:
        """Estimate the time to score one system against `references`. Slow metrics override it."""
        return 0.0

    @property
    def signature(self) -> str:
        """The settings that the score depends on, in sacreBLEU's notation."""
        return f"nrefs:{self.reference_count or 'var'}|case:{'lc' if self.lowercase else 'mixed'}"


METRICS: Registry[type[Metric]] = Registry("metric", "fairseq_stroke.metrics")
