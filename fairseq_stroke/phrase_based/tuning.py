"""Minimum error rate training (Och, 2003) of the log-linear model's weights."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from fairseq_stroke.metrics.base import References
from fairseq_stroke.metrics.bleu import BLEU_STAT_COUNT, Bleu, compute_bleu_from_stats

logger = logging.getLogger(__name__)

# The features are the word count, the language model, the target segment length, the distortion,
# the source segment length, and the phrase probabilities in both directions.
# These weights favor long output, whose n-best lists also hold short output; the reverse is rare.
_INITIAL_WEIGHTS = np.array([-3, 1, 0.5, 0.3, 0.5, 1, 1])
_MIN_WEIGHTS = np.array([-np.inf, 0.01, -np.inf, 0.01, 0.01, 0.01, 0.01])
# N-best lists say little about weights far from those that generated them.
_MAX_WEIGHT_CHANGE = 1.0


class Candidate(NamedTuple):
    """An entry of an n-best list: a translation and its feature values."""

    text: str
    features: np.ndarray


def tune_weights(
    decode_nbest: Callable[[np.ndarray], Sequence[Sequence[Candidate]]],
    bleu: Bleu,
    references: References,
    round_count: int,
    seed: int,
) -> tuple[np.ndarray, float]:
    """Alternate between decoding and optimizing the weights on the pooled n-best lists.

    Args:
        decode_nbest: Returns each tuning sentence's n-best list, best first, under some weights.
        bleu: The metric to maximize.
        references: The references of the tuning sentences.
        round_count: The number of optimization rounds.
        seed: The seed of the optimizer.

    Returns:
        The weights whose own decoding scored best, and that BLEU score.
    """
    # For each sentence and translation: its BLEU statistics, followed by its features.
    pools: list[dict[str, np.ndarray]] = [{} for _ in references]
    weights, trials = _INITIAL_WEIGHTS, []
    for round_index in range(round_count + 1):
        best_statistics = []
        for pool, candidates, texts in zip(pools, decode_nbest(weights), references, strict=True):
            for text, features in candidates:
                if text not in pool:
                    (statistics,) = bleu.compute_statistics([text], [texts])
                    pool[text] = np.concatenate([statistics, features])
            best_statistics.append(pool[candidates[0].text][:BLEU_STAT_COUNT])
        score = compute_bleu_from_stats(np.sum(best_statistics, 0))
        trials.append((weights, score))
        logger.info("tuning round %d: BLEU %.2f with %s", round_index, score, weights.round(2))
        if round_index < round_count:
            weights = _optimize_weights(pools, weights, seed + round_index)
    return max(trials, key=lambda trial: trial[1])


def _optimize_weights(
    pools: list[dict[str, np.ndarray]], weights: np.ndarray, seed: int
) -> np.ndarray:
    # Repeating a sentence's candidates pads its row without changing its argmax.
    shape = (max(map(len, pools)), BLEU_STAT_COUNT + len(weights))
    table = np.stack([np.resize(list(pool.values()), shape) for pool in pools])
    statistics, features = table[..., :BLEU_STAT_COUNT], table[..., BLEU_STAT_COUNT:].copy()

    def compute_loss(trial_weights: np.ndarray) -> float:
        best_indices = (features @ trial_weights).argmax(1)
        return -compute_bleu_from_stats(statistics[np.arange(len(table)), best_indices].sum(0))

    lower_bounds = np.maximum(weights - _MAX_WEIGHT_CHANGE, _MIN_WEIGHTS)
    bounds = np.stack([lower_bounds, weights + _MAX_WEIGHT_CHANGE], 1)
    result = differential_evolution(
        compute_loss, bounds, maxiter=40, tol=0, seed=seed, polish=False
    )
    return result.x
