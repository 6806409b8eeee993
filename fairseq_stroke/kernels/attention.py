"""Additive attention (Bahdanau et al., A.1.2): e_j = v · tanh(query + key_j).

It is computed as 2v · sigmoid(2 query + 2 key_j), which differs by a constant that the softmax
cancels. torch's sigmoid is up to ten times faster than its tanh.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from fairseq_stroke.kernels.deferred_gradients import concat_and_clear, defer_gradients

AttentionFunction = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Maps queries, shape (batch, beam, attention_dim), to the context, shape (batch, beam, value_dim),
and the weights, shape (batch, beam, src_len)."""


def bind_attention(
    keys: Tensor, values: Tensor, energy_weight: Tensor, padding_mask: Tensor, block_size: int
) -> AttentionFunction:
    """Return the attention function over one batch of source sentences.

    Args:
        keys: Shape (batch, src_len, attention_dim).
        values: Shape (batch, src_len, value_dim).
        energy_weight: The vector v; shape (attention_dim,).
        padding_mask: True at padding; shape (batch, src_len).
        block_size: The number of hidden activations to compute at a time.
    """
    attention = _AdditiveAttention(
        keys.detach(), values.detach(), energy_weight.detach(), padding_mask, block_size
    )
    if not torch.is_grad_enabled():
        return attention.forward
    handle = defer_gradients(attention.compute_deferred_gradients, keys, values, energy_weight)
    return lambda queries: _AttentionStep.apply(queries, handle, attention)


class _AdditiveAttention:
    def __init__(
        self,
        keys: Tensor,
        values: Tensor,
        energy_weight: Tensor,
        padding_mask: Tensor,
        block_size: int,
    ) -> None:
        self._doubled_keys = 2 * keys[:, None]
        self._values = values
        self._doubled_weight = 2 * energy_weight
        self._padding_mask = padding_mask[:, None]
        self._block_size = block_size
        self._key_gradient: Tensor | None = None
        self._energy_weight_gradient = torch.zeros_like(energy_weight)
        self._step_weights: list[Tensor] = []
        self._context_gradients: list[Tensor] = []

    def forward(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        blocks = self._compute_activations(queries)
        energies = concat_and_clear([block @ self._doubled_weight for _, block in blocks])
        weights = energies.masked_fill_(self._padding_mask, -torch.inf).softmax(-1)
        return torch.bmm(weights, self._values), weights

    def backward(
        self, queries: Tensor, weights: Tensor, context_gradient: Tensor, weight_gradient: Tensor
    ) -> Tensor:
        """Return the query gradient for a beam of 1. Activations are recomputed to save memory."""
        context_gradient = context_gradient.contiguous()
        self._step_weights.append(weights.detach())
        self._context_gradients.append(context_gradient)
        scaled = torch.baddbmm(weight_gradient, context_gradient, self._values.mT).mul_(weights)
        energy_gradient = scaled.addcmul_(weights, scaled.sum(-1, keepdim=True), value=-1)
        if self._key_gradient is None:
            self._key_gradient = torch.zeros_like(self._doubled_keys[:, 0])
        query_gradients = []
        for rows, block in self._compute_activations(queries):
            activations, gradient = block[:, 0], energy_gradient[rows]
            self._energy_weight_gradient.addmv_(
                activations.flatten(0, 1).t(), gradient.flatten(), alpha=2
            )
            derivatives = activations.addcmul_(activations, activations, value=-1)
            self._key_gradient[rows].addcmul_(derivatives, gradient.mT)
            query_gradients.append(torch.bmm(gradient, derivatives))
        return concat_and_clear(query_gradients).mul_(2 * self._doubled_weight)

    def compute_deferred_gradients(self) -> tuple[Tensor | None, ...]:
        key_gradient, self._key_gradient = self._key_gradient, None
        if key_gradient is not None:
            key_gradient.mul_(2 * self._doubled_weight)
        energy_weight_gradient = self._energy_weight_gradient
        self._energy_weight_gradient = torch.zeros_like(energy_weight_gradient)
        value_gradient = torch.bmm(
            concat_and_clear(self._step_weights, 1).mT, concat_and_clear(self._context_gradients, 1)
        )
        return key_gradient, value_gradient, energy_weight_gradient

    def _compute_activations(self, queries: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """Yield blocks of sentences, each of shape (rows, beam, src_len, attention_dim)."""
        batch_size, beam, attention_dim = queries.shape
        row_count = max(1, self._block_size // (beam * self._doubled_keys.shape[2] * attention_dim))
        if row_count >= batch_size:  # Slicing is a measurable cost when decoding one sentence.
            yield slice(None), self._doubled_keys.add(queries.unsqueeze(2), alpha=2).sigmoid_()
            return
        for start in range(0, batch_size, row_count):
            rows = slice(start, start + row_count)
            yield rows, self._doubled_keys[rows].add(queries[rows, :, None], alpha=2).sigmoid_()


class _AttentionStep(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, gradient_handle: Tensor, attention: _AdditiveAttention
    ) -> tuple[Tensor, Tensor]:
        context, weights = attention.forward(queries)
        ctx.save_for_backward(queries, weights)
        ctx.attention = attention
        return context, weights

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return ctx.attention.backward(*ctx.saved_tensors, *gradients), None, None
