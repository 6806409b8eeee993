"""The best continuations of each beam, in few passes over the vocabulary.

The k best scores lie in the k groups of tokens with the highest maxima, so only those are sorted.
"""

from functools import lru_cache

import torch
from torch import Tensor

_GROUP_SIZE = 64
_MIN_GROUPED_SCORES = 1 << 13


def select_top_k(log_probs: Tensor, beam_scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Select each sentence's `k` best sums of a hypothesis's score and a token's log-probability.

    Args:
        log_probs: Shape (batch * beam, vocab_size). It may be overwritten.
        beam_scores: The cumulative scores; shape (batch, beam).
        k: At most beam * vocab_size.

    Returns:
        The sums in descending order, and their indices in [0, beam * vocab_size); each of shape
        (batch, k).
    """
    (batch_size, beam), vocab_size = beam_scores.shape, log_probs.size(1)
    if log_probs.numel() < _MIN_GROUPED_SCORES or beam * (vocab_size // _GROUP_SIZE) < k:
        return log_probs.add_(beam_scores.view(-1, 1)).view(batch_size, -1).topk(k)
    maxima = log_probs.unfold(1, _GROUP_SIZE, _GROUP_SIZE).amax(2).add_(beam_scores.view(-1, 1))
    best_groups = maxima.view(batch_size, -1).topk(k, sorted=False).indices
    grouped, remainder = _get_group_indices(beam, vocab_size, log_probs.device)
    indices = torch.cat([grouped[best_groups].flatten(1), remainder.expand(batch_size, -1)], 1)
    candidates = log_probs.view(batch_size, -1).gather(1, indices)
    scores, ranks = candidates.add_(beam_scores.gather(1, indices // vocab_size)).topk(k)
    return scores, indices.gather(1, ranks)


@lru_cache(maxsize=4)
def _get_group_indices(beam: int, vocab_size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the indices of each full group, and those after each hypothesis's last group."""
    indices = torch.arange(beam * vocab_size, device=device).view(beam, -1)
    grouped_count = vocab_size // _GROUP_SIZE * _GROUP_SIZE
    return indices[:, :grouped_count].reshape(-1, _GROUP_SIZE), indices[:, grouped_count:].flatten()
