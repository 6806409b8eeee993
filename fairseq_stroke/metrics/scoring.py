"""Scoring translations with several metrics, in memory that is linear in the sentence count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_stroke.metrics.base import METRICS, Metric, References
from fairseq_stroke.metrics.tokenization import check_language, normalize_for_scoring

_BATCH_SIZE = 1000


@dataclass(frozen=True)
class ScoringOptions:
    """The arguments of each metric's constructor: see `Metric.__init__`."""

    language: str
    lowercase: bool = False
    tokenizer: str | None = None

    def build_metric(self, name: str) -> Metric:
        """Instantiate the metric that is registered as `name`."""
        return METRICS.get_entry(name)(self.language, self.lowercase, self.tokenizer)


def select_metrics(
    requested_names: Sequence[str],
    references: References,
    options: ScoringOptions,
    max_seconds: float,
) -> tuple[list[str], list[str]]:
    """Choose the metrics to compute.

    Args:
        requested_names: The value of --metrics. If it is empty, every registered metric is
            selected, except those that exceed `max_seconds`.
        references: The references of all sentences to score.
        options: The scoring options.
        max_seconds: The limit on a metric's estimated time for one system.

    Returns:
        The names in display order, and a note for each metric that was omitted.
    """
    metrics = {name: options.build_metric(name) for name in requested_names or METRICS}
    names, notes = [], []
    for name in sorted(metrics, key=lambda name: (metrics[name].display_order, name)):
        seconds = 0 if requested_names else metrics[name].estimate_seconds(references)
        if seconds <= max_seconds:
            names.append(name)
        else:
            notes.append(
                f"{metrics[name].display_name} is omitted, because it could take "
                f"{seconds / 60:,.0f} min for each output. To compute it, add {name} to --metrics."
            )
    return names, notes


class Scorer:
    """Scores any number of systems against one test set.

    Attributes:
        metrics: The metrics by name, fitted to the references.
    """

    def __init__(
        self, references: References, metric_names: Sequence[str], options: ScoringOptions
    ) -> None:
        """
        Args:
            references: The references of the test set.
            metric_names: Names in `METRICS`.
            options: The scoring options.
        """
        if not options.tokenizer:
            check_language(options.language, references)
        self._references = [list(map(normalize_for_scoring, texts)) for texts in references]
        self.metrics = {name: options.build_metric(name) for name in metric_names}
        for metric in self.metrics.values():
            metric.fit_references(self._references)

    @property
    def signatures(self) -> dict[str, str]:
        """Each metric's signature, by name."""
        return {name: metric.signature for name, metric in self.metrics.items()}

    def compute_statistics(self, hypotheses: Sequence[str]) -> dict[str, np.ndarray]:
        """Compute each metric's statistics of `hypotheses`, which has a line for each sentence.

        Returns:
            By metric name, an array of shape (sentence_count, statistic_count).
        """
        batches: dict[str, list[np.ndarray]] = {name: [] for name in self.metrics}
        for start in range(0, len(hypotheses), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            texts = list(map(normalize_for_scoring, hypotheses[rows]))
            for name, metric in self.metrics.items():
                statistics = metric.compute_statistics(texts, self._references[rows])
                batches[name].append(np.array(statistics, float))
        return {name: np.concatenate(batches.pop(name)) for name in self.metrics}

    def compute_scores(self, statistics: dict[str, np.ndarray]) -> dict[str, float]:
        """Return each metric's corpus score, from the `statistics` of `compute_statistics`."""
        return {
            name: metric.compute_score(statistics[name].sum(0).tolist())
            for name, metric in self.metrics.items()
        }
