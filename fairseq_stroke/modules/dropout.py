"""Dropout through the device's kernel, and frequency-dependent word dropout."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fairseq_stroke.kernels.backend import get_backend


class Dropout(nn.Dropout):
    """`nn.Dropout` on the device's kernel."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Drop elements of `inputs`, of any shape, in training mode."""
        return get_backend(inputs.device).apply_dropout(inputs, self.p) if self.training else inputs


def compute_word_dropout_probs(counts: Sequence[int], alpha: float) -> Tensor:
    """Return alpha / (alpha + count), so that training hides rare symbols most often.

    Args:
        counts: The training frequency of each symbol.
        alpha: The count at which a symbol is dropped half of the time.
    """
    return alpha / (alpha + torch.tensor(counts, dtype=torch.float32))
