"""The tokens, scores and attention of open and finished hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from fairseq_stroke.constants import EOS


@dataclass(frozen=True)
class SearchResult:
    """A finished hypothesis for one sentence.

    Attributes:
        tokens: The target IDs, ending in </s>; shape (tgt_len,).
        score: The log-probability, divided by tgt_len ** length_penalty.
        token_scores: The log-probability of each token; shape (tgt_len,).
        attention: Shape (word_count, tgt_len), or None if it was not requested.
    """

    tokens: np.ndarray
    score: float
    token_scores: np.ndarray
    attention: np.ndarray | None = None

    def select_attention(self, word_count: int) -> "SearchResult":
        """Keep the attention on the last `word_count` source words, the rest being padding."""
        if self.attention is None:
            return self
        return replace(self, attention=self.attention[-word_count:] if word_count else None)


class BeamHistory:
    """The open hypotheses of a batch.

    Attributes:
        tokens: Shape (row_count, step).
    """

    def __init__(self, row_count: int, length_penalty: float) -> None:
        """Start `row_count` empty hypotheses, whose final scores `length_penalty` normalizes."""
        self._length_penalty = length_penalty
        self.tokens = np.zeros((row_count, 0), np.int64)
        self._scores = np.zeros((row_count, 1), np.float32)
        self._attention: np.ndarray | None = None

    def record_attention(self, weights: Sequence[Tensor]) -> None:
        """Append the mean of the models' `weights`, each of shape (batch, beam, word_count)."""
        mean = torch.stack([tensor.flatten(0, 1).float() for tensor in weights]).mean(0)
        column = mean.cpu().numpy()[:, :, None]
        previous = column[:, :, :0] if self._attention is None else self._attention
        self._attention = np.concatenate([previous, column], 2)

    def extend_hypotheses(
        self, backpointers: np.ndarray, tokens: np.ndarray, scores: np.ndarray
    ) -> None:
        """Append `tokens` to the rows `backpointers`, giving the cumulative `scores`."""
        self.tokens = np.concatenate([self.tokens[backpointers], tokens[:, None]], 1)
        self._scores = np.concatenate([self._scores[backpointers], scores[:, None]], 1)
        if self._attention is not None:
            self._attention = self._attention[backpointers]

    def finish_hypothesis(self, row: int, score: np.float32) -> SearchResult:
        """Return the hypothesis `row` with </s> appended, whose cumulative score is `score`."""
        tokens, cumulative = np.append(self.tokens[row], EOS), self._scores[row]
        return SearchResult(
            tokens,
            float(score) / len(tokens) ** self._length_penalty,
            np.append(cumulative[1:], score) - cumulative,
            None if self._attention is None else self._attention[row].copy(),
        )
