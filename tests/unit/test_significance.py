"""The confidence intervals, by simulation."""

import math

import numpy as np
import pytest

from fairseq_stroke.experiment.verdict import describe_difference
from fairseq_stroke.metrics.base import Metric
from fairseq_stroke.metrics.significance import (
    Interval,
    compute_bootstrap_scores,
    estimate_interval,
)

SENTENCE_COUNT = 150


class EqualLengthBleu(Metric):
    """BLEU without a brevity penalty, from four match counts and four totals. It is quick."""

    def compute_statistics(self, hypotheses, references):
        raise NotImplementedError

    def compute_score(self, statistics):
        return 100 * (math.prod(statistics[:4]) / math.prod(statistics[4:])) ** 0.25


def simulate_systems(rng, gains, seed_spread, system_spread, seed_count=3, copy_count=1):
    """Return each system's bootstrap scores. Quality varies with the sentence, system and seed."""
    totals = rng.integers(5, 25, SENTENCE_COUNT)[:, None] - np.arange(4)
    difficulty = rng.normal(0, 0.7, SENTENCE_COUNT)
    statistics = []
    for gain in gains:
        quality = difficulty + gain + rng.normal(0, system_spread, SENTENCE_COUNT)
        quality = quality + rng.normal(0, seed_spread, (seed_count, 1))
        quality = quality + rng.normal(0, 0.4, (seed_count, SENTENCE_COUNT))
        matches = rng.binomial(totals, (1 + np.exp(-quality))[..., None] ** -np.arange(1, 5))
        statistics += [np.hstack([rows, totals]).repeat(copy_count, 0) for rows in matches]
    group_ids = np.arange(SENTENCE_COUNT).repeat(copy_count)
    metrics = [EqualLengthBleu("en")] * len(statistics)
    scores = compute_bootstrap_scores(metrics, statistics, group_ids, resample_count=60)
    return np.split(scores, len(gains))


def simulate_difference(rng, gain, *spreads, **options):
    return estimate_interval(
        *simulate_systems(rng, [gain, 0], *spreads, **options), SENTENCE_COUNT - 1
    )


@pytest.mark.parametrize(
    ("seed_spread", "system_spread", "copy_count"),
    [(0, 0, 1), (0, 0.5, 1), (0.08, 0.3, 1), (0.4, 0.1, 1), (0, 0.5, 4)],
    ids=["noise only", "sentences matter", "both matter", "seeds matter", "repeated sources"],
)
def test_false_positive_rate_is_near_five_percent(seed_spread, system_spread, copy_count):
    rng = np.random.default_rng(0)
    intervals = [
        simulate_difference(rng, 0, seed_spread, system_spread, copy_count=copy_count)
        for _ in range(600)
    ]
    # A variance of zero can only be overestimated, so with noise alone the test is conservative.
    min_rate = 0.02 if seed_spread or system_spread else 0.005
    assert min_rate <= np.mean([interval.is_significant for interval in intervals]) <= 0.08


def test_correction_bounds_the_family_wise_error_rate():
    rng, error_counts = np.random.default_rng(0), {1: 0, 5: 0}
    for _ in range(300):
        baseline, *systems = simulate_systems(rng, [0] * 6, 0.08, 0.3)
        for comparison_count in error_counts:
            error_counts[comparison_count] += any(
                estimate_interval(
                    system, baseline, SENTENCE_COUNT - 1, comparison_count
                ).is_significant
                for system in systems
            )
    assert error_counts[5] / 300 <= 0.07 and error_counts[1] / 300 > 0.1


def test_true_gain_is_detected():
    rng = np.random.default_rng(0)
    assert np.mean([simulate_difference(rng, 0.35, 0.04, 0.3).low > 0 for _ in range(100)]) > 0.9


def test_separate_calls_draw_the_same_resamples():
    statistics = np.random.default_rng(0).integers(1, 9, (30, 8))
    first, second = (
        compute_bootstrap_scores([EqualLengthBleu("en")], [statistics], np.arange(30))
        for _ in range(2)
    )
    assert first.std() > 0 and estimate_interval(first, second, 29) == Interval(0, 0, 0)


def test_verdict_wording():
    one_seed = simulate_difference(np.random.default_rng(0), 1.0, 0, 0, seed_count=1)
    assert describe_difference("a", "b", one_seed, False).startswith(
        "In these runs, a scored better"
    )
    loss, tie = Interval(-2, -3, -1), Interval(1, -0.1, 2.1)
    assert describe_difference("a", "b", loss, True).startswith("a is worse than b: -2.00")
    assert "no clear difference" in describe_difference("a", "b", tie, True)
