"""The reasons why a comparison of two systems cannot be trusted."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from fairseq_stroke.experiment.evaluation import ScoredRun
from fairseq_stroke.experiment.results import RunResult
from fairseq_stroke.metrics.significance import Interval

_MIN_RANKABLE_BLEU = 5.0
_MIN_DEGREES_OF_FREEDOM = 9
_MIN_NOTABLE_BLEU_DIFFERENCE = 0.5
# A run has converged if this many validations followed its best BLEU, as in early stopping.
_PLATEAU_VALIDATION_COUNT = 5
# Otherwise it has not, if its last validations beat all earlier ones by one of these margins.
_RECENT_VALIDATION_COUNT = 2
_MIN_BLEU_IMPROVEMENT, _MIN_LOSS_IMPROVEMENT = 0.1, 0.01


def find_warnings(
    pair: Mapping[str, Sequence[ScoredRun]], difference: Interval, degrees_of_freedom: int
) -> list[str]:
    """Return a sentence for each reason to distrust a comparison.

    Args:
        pair: The runs of the system and then of the baseline, by name.
        difference: The system's BLEU minus the baseline's.
        degrees_of_freedom: The number of distinct scored sentences, minus the number of test sets.
    """
    warnings = []
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        warnings.append("There are too few distinct test sentences for a reliable interval.")
    unconverged = [
        f"{name} ({count} of {len(runs)} runs)" if len(runs) > 1 else name
        for name, runs in pair.items()
        if (count := sum(is_still_improving(run.result) for run in runs))
    ]
    if unconverged:
        warnings.append(
            f"Training has not converged for {' and '.join(unconverged)}: validation scores were "
            "still improving."
        )
    best_bleu = max(
        fmean(run.bootstrap_scores["bleu"][0] for run in runs) for runs in pair.values()
    )
    if best_bleu < _MIN_RANKABLE_BLEU:
        warnings.append(
            f"Both systems score below {_MIN_RANKABLE_BLEU:.0f} BLEU, which is too low to rank."
        )
    winner, loser = list(pair)[:: 1 if difference.mean > 0 else -1]
    unpenalized = {name: fmean(run.unpenalized_bleu for run in runs) for name, runs in pair.items()}
    is_notable = difference.is_significant or abs(difference.mean) >= _MIN_NOTABLE_BLEU_DIFFERENCE
    if is_notable and unpenalized[winner] <= unpenalized[loser]:
        warnings.append(
            f"The gain of {winner} comes from the brevity penalty alone: its output is longer, but "
            f"its mean n-gram precision is {unpenalized[winner]:.2f}, against "
            f"{unpenalized[loser]:.2f} for {loser}."
        )
    return warnings


def is_still_improving(run: RunResult) -> bool:
    """Return whether `run` was trained by `compare`, and stopped before its scores leveled off."""
    if run.seed is None or not run.curve:  # The curve of a best checkpoint always ends at its peak.
        return False
    bleu_scores = [point["bleu"] for point in run.curve if "bleu" in point]
    if bleu_scores and max(bleu_scores) in bleu_scores[:-_PLATEAU_VALIDATION_COUNT]:
        return False
    negated_losses = [-point["loss"] for point in run.curve if "loss" in point]
    return _has_recent_peak(bleu_scores, _MIN_BLEU_IMPROVEMENT) or _has_recent_peak(
        negated_losses, _MIN_LOSS_IMPROVEMENT
    )


def _has_recent_peak(scores: list[float], margin: float) -> bool:
    earlier, recent = scores[:-_RECENT_VALIDATION_COUNT], scores[-_RECENT_VALIDATION_COUNT:]
    return max(recent, default=-math.inf) > max(earlier, default=-math.inf) + margin
