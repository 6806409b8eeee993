"""BLEU by sentence length and by word rarity, over the sentences of all test sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_stroke.experiment.eval_sets import EvaluationSet
from fairseq_stroke.experiment.results import Bucket
from fairseq_stroke.metrics.base import Metric
from fairseq_stroke.metrics.significance import compute_bootstrap_scores, estimate_interval

# The inclusive upper bound of each bucket.
_LENGTH_BOUNDS = {"1–5": 5, "6–10": 10, "11–20": 20, "21–40": 40, "41+": math.inf}
_RARITY_BOUNDS = {"unseen": 0, "1": 1, "2–9": 9, "10–99": 99, "100+": math.inf}
_RESAMPLE_COUNT = 200  # Enough for an error bar.


@dataclass(frozen=True)
class Bucketing:
    """A partition of the sentences.

    Attributes:
        masks: Each nonempty bucket's sentences by label; shape (sentence_count,).
        group_ids: The resampling groups; shape (sentence_count,).
    """

    masks: dict[str, np.ndarray]
    group_ids: np.ndarray

    def score_run(self, bleu: Metric, statistics: np.ndarray) -> np.ndarray:
        """Bootstrap one run's score in each bucket.

        Args:
            bleu: The metric.
            statistics: Its statistics; shape (sentence_count, statistic_count).

        Returns:
            Shape (bucket_count, 1 + resample_count).
        """
        return np.concatenate(
            [
                compute_bootstrap_scores(
                    [bleu], [statistics[mask]], self.group_ids[mask], resample_count=_RESAMPLE_COUNT
                )
                for mask in self.masks.values()
            ]
        )

    def summarize_scores(self, run_scores: Mapping[str, Sequence[np.ndarray]]) -> list[Bucket]:
        """Combine `run_scores`, which holds each system's results of `score_run`."""
        buckets = []
        for index, (label, mask) in enumerate(self.masks.items()):
            degrees_of_freedom = len(np.unique(self.group_ids[mask])) - 1
            intervals = {
                name: estimate_interval(np.stack(scores)[:, index], None, degrees_of_freedom)
                for name, scores in run_scores.items()
            }
            means = {name: interval.mean for name, interval in intervals.items()}
            sentence_count = int(mask.sum())
            buckets.append(
                Bucket(label, sentence_count, means, intervals if degrees_of_freedom else {})
            )
        return buckets


def build_bucketings(eval_sets: Sequence[EvaluationSet]) -> tuple[Bucketing, Bucketing]:
    """Partition `eval_sets` by source length, and by the training count of the rarest word."""
    group_ids = np.concatenate([eval_set.group_ids for eval_set in eval_sets])

    def partition_sentences(values: np.ndarray, bounds: Mapping[str, float]) -> Bucketing:
        indices = np.searchsorted(list(bounds.values()), values)
        masks = {label: indices == index for index, label in enumerate(bounds)}
        return Bucketing({label: mask for label, mask in masks.items() if mask.any()}, group_ids)

    lengths = np.array([len(words) for eval_set in eval_sets for words in eval_set.words])
    counts = np.concatenate([eval_set.min_training_counts for eval_set in eval_sets])
    return partition_sentences(lengths, _LENGTH_BOUNDS), partition_sentences(counts, _RARITY_BOUNDS)
