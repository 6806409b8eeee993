"""Confidence intervals for scores and their differences, over sentences and seeds.

Sentences and seeds are crossed random factors. A paired bootstrap estimates the variance that is
due to the sentences, and the spread of the runs estimates the variance that is due to the seeds.
Both estimates contain the interaction of the two factors, so it is subtracted once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_stroke.metrics.base import Metric

RESAMPLE_COUNT = 1000
_ERROR_RATE = 0.05
_MAX_BLOCK_WEIGHTS = 1 << 21


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def is_significant(self) -> bool:
        """Whether the interval excludes zero."""
        return self.low > 0 or self.high < 0


def compute_bootstrap_scores(
    metrics: Sequence[Metric],
    statistics: Sequence[np.ndarray],
    group_ids: np.ndarray,
    seed: int = 0,
    resample_count: int = RESAMPLE_COUNT,
) -> np.ndarray:
    """Score one run on its test set, and on bootstrap resamples of it.

    Args:
        metrics: The metrics to compute.
        statistics: For each of `metrics`, shape (sentence_count, statistic_count).
        group_ids: Sentences with the same ID are resampled together; shape (sentence_count,).
        seed: Calls with the same `seed` and `group_ids` draw the same resamples, which pairs runs.
        resample_count: The number of resamples.

    Returns:
        Shape (len(metrics), 1 + resample_count). Column 0 is the score on the whole test set.
    """
    groups, group_indices = np.unique(group_ids, return_inverse=True)
    group_count, rng = len(groups), np.random.default_rng(seed)
    sums = [[array.sum(0).tolist()] for array in statistics]
    block_size = max(1, _MAX_BLOCK_WEIGHTS // len(group_ids))
    for start in range(0, resample_count, block_size):
        row_count = min(block_size, resample_count - start)
        draws = rng.integers(group_count, size=(row_count, group_count))
        draws += group_count * np.arange(row_count)[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        weights = counts[:, group_indices].astype(float)
        for metric_sums, array in zip(sums, statistics, strict=True):
            metric_sums += (weights @ array).tolist()
    return np.array(
        [list(map(metric.compute_score, rows)) for metric, rows in zip(metrics, sums, strict=True)]
    )


def estimate_interval(
    system_scores: np.ndarray,
    baseline_scores: np.ndarray | None,
    sentence_degrees_of_freedom: int,
    comparison_count: int = 1,
) -> Interval:
    """Estimate the mean score of a system over its seeds, minus that of a baseline.

    Args:
        system_scores: A row of `compute_bootstrap_scores` for each run; shape
            (run_count, 1 + resample_count).
        baseline_scores: The same for the baseline, or None for the system's own score.
        sentence_degrees_of_freedom: The number of groups, minus the number of test sets.
        comparison_count: The number of intervals that must hold together (Bonferroni correction).
    """
    from scipy.special import stdtrit  # Slow to import, and `score` imports every metrics module.

    if baseline_scores is None:
        baseline_scores = np.zeros_like(system_scores[:1])
    differences = system_scores.mean(0) - baseline_scores.mean(0)
    mean, sentence_variance = float(differences[0]), differences[1:].var(ddof=1)

    replicated = [scores for scores in (system_scores, baseline_scores) if len(scores) > 1]
    seed_variances = [scores[:, 0].var(ddof=1) / len(scores) for scores in replicated]
    interaction = sum(
        (scores[:, 1:] - scores[:, :1]).var(0, ddof=1).mean() / len(scores) for scores in replicated
    )
    variance = sentence_variance + max(0.0, sum(seed_variances) - interaction)
    # The Welch-Satterthwaite equation: few seeds or few sentences give an uncertain variance.
    satterthwaite_denominator = sentence_variance**2 / max(1, sentence_degrees_of_freedom) + sum(
        seed_variance**2 / (len(scores) - 1)
        for seed_variance, scores in zip(seed_variances, replicated, strict=True)
    )
    if not satterthwaite_denominator:
        return Interval(mean, mean, mean)
    degrees_of_freedom = max(1.0, variance**2 / satterthwaite_denominator)
    quantile = float(stdtrit(degrees_of_freedom, 1 - _ERROR_RATE / 2 / comparison_count))
    margin = quantile * math.sqrt(variance)
    return Interval(mean, mean - margin, mean + margin)
