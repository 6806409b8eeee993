"""The output layer's part of a search step: from decoder features to the best continuations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from fairseq_stroke.constants import UNK
from fairseq_stroke.kernels.backend import get_backend


@dataclass(frozen=True)
class Candidates:
    """The continuations of each sentence's hypotheses.

    Attributes:
        scores: The best cumulative scores with an untracked token; shape (batch, k).
        beam_indices: The hypothesis that each of those extends; shape (batch, k).
        tokens: Their tokens; shape (batch, k).
        tracked_log_probs: The tracked tokens' log-probabilities; shape (batch, beam, column_count).
    """

    scores: np.ndarray
    beam_indices: np.ndarray
    tokens: np.ndarray
    tracked_log_probs: np.ndarray


@dataclass(frozen=True)
class TopKSelector:
    """Computes an ensemble's log-probabilities, and reduces them to a few candidates.

    Attributes:
        output_layers: For each model, the function from its features to its logits.
        vocab_size: The number of logits.
        masked_ids: The tokens that are never candidates, unless a sentence tracks them.
        temperature: The divisor of the logits.
        unk_penalty: The amount subtracted from the log-probability of <unk>.
    """

    output_layers: Sequence[Callable[[Tensor], Tensor]]
    vocab_size: int
    masked_ids: Tensor
    temperature: float
    unk_penalty: float

    def select_candidates(
        self, features: Sequence[Tensor], beam_scores: Tensor, tracked_ids: Tensor, k: int
    ) -> Candidates:
        """Select the continuations of one step.

        Args:
            features: For each model, shape (batch * beam, feature_dim).
            beam_scores: The cumulative scores; shape (batch, beam).
            tracked_ids: The tokens that the caller scores itself; shape (batch, column_count).
            k: The number of untracked candidates for each sentence.
        """
        batch_size, beam = beam_scores.shape
        block_size = get_backend(beam_scores.device).search_block_size
        block_count = min(batch_size, -(-batch_size * beam * self.vocab_size // block_size))
        if block_count == 1:
            return self._select_in_block(features, beam_scores, tracked_ids, k)
        size = -(-batch_size // block_count)
        blocks = [
            self._select_in_block(
                [tensor[start * beam : (start + size) * beam] for tensor in features],
                beam_scores[start : start + size],
                tracked_ids[start : start + size],
                k,
            )
            for start in range(0, batch_size, size)
        ]
        names = [field.name for field in fields(Candidates)]
        return Candidates(*(np.concatenate([vars(b)[name] for b in blocks]) for name in names))

    def _select_in_block(
        self, features: Sequence[Tensor], beam_scores: Tensor, tracked_ids: Tensor, k: int
    ) -> Candidates:
        batch_size, beam = beam_scores.shape
        log_probs = self._compute_log_probs(features)
        if self.unk_penalty:
            log_probs.select(1, UNK).sub_(self.unk_penalty)
        by_sentence = log_probs.view(batch_size, beam, -1)
        columns = tracked_ids[:, None].expand(-1, beam, -1)
        tracked_log_probs = by_sentence.gather(2, columns)
        by_sentence.scatter_(2, columns, -math.inf)
        log_probs.index_fill_(1, self.masked_ids, -math.inf)
        select_top_k = get_backend(log_probs.device).select_top_k
        scores, indices = select_top_k(log_probs, beam_scores, min(k, beam * self.vocab_size))
        beam_indices, tokens = np.divmod(indices.cpu().numpy(), self.vocab_size)
        return Candidates(
            scores.cpu().numpy(), beam_indices, tokens, tracked_log_probs.cpu().numpy()
        )

    def _compute_log_probs(self, features: Sequence[Tensor]) -> Tensor:
        """Return the log of the models' mean probability; shape (batch * beam, vocab_size)."""
        log_probs = []
        for compute_logits, inputs in zip(self.output_layers, features, strict=True):
            logits = compute_logits(inputs).float()
            if self.temperature != 1:
                logits /= self.temperature
            log_probs.append(torch.log_softmax(logits, 1, out=logits))
        if len(log_probs) == 1:
            return log_probs[0]
        return torch.stack(log_probs).logsumexp(0) - math.log(len(log_probs))
