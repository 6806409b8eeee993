"""The recurrent encoder: bidirectional (Bahdanau et al., A.2.1) or forward (Li et al., eq. 1)."""

import torch
from torch import Tensor, nn

from fairseq_stroke.kernels.backend import get_backend
from fairseq_stroke.kernels.recurrence import Cell
from fairseq_stroke.modules.initialization import init_orthogonal_gates
from fairseq_stroke.modules.linear import Linear


class UnidirectionalRNN(nn.Module):
    """One direction of the encoder."""

    def __init__(self, cell: Cell, input_dim: int, hidden_dim: int, reverse: bool) -> None:
        """
        Args:
            cell: The recurrent unit.
            input_dim: The size of an input vector.
            hidden_dim: The size of the hidden state.
            reverse: Whether to run from the last position to the first.
        """
        super().__init__()
        self.cell = cell
        self.reverse = reverse
        self.from_input = Linear(input_dim, cell.gate_count * hidden_dim)
        self.from_state = Linear(hidden_dim, cell.gate_count * hidden_dim)

    def init_weights(self) -> None:
        """Make the recurrent matrices orthogonal."""
        init_orthogonal_gates(self.from_state.weight, self.cell.gate_count)

    def forward(self, inputs: Tensor, padding_mask: Tensor) -> Tensor:
        """Compute the hidden states, shape (batch, src_len, hidden_dim).

        Args:
            inputs: Shape (src_len, batch, input_dim).
            padding_mask: True at padding; shape (batch, src_len).
        """
        projections = self.from_input(inputs), self.from_state.bind_weights()
        backend = get_backend(inputs.device)
        return backend.run_recurrence(self.cell, *projections, padding_mask, self.reverse)


class RecurrentEncoder(nn.Module):
    """One recurrent layer in one or both directions."""

    def __init__(self, cell: Cell, input_dim: int, hidden_dim: int, direction_count: int) -> None:
        """
        Args:
            cell: The recurrent unit.
            input_dim: The size of a source embedding.
            hidden_dim: The size of the hidden state in each direction.
            direction_count: 1 or 2.
        """
        super().__init__()
        self.directions = nn.ModuleList(
            UnidirectionalRNN(cell, input_dim, hidden_dim, reverse)
            for reverse in (False, True)[:direction_count]
        )

    def forward(self, embedded: Tensor, padding_mask: Tensor) -> Tensor:
        """Compute the encoder states, shape (batch, src_len, direction_count * hidden_dim).

        Args:
            embedded: Shape (batch, src_len, input_dim).
            padding_mask: True at padding; shape (batch, src_len).
        """
        inputs = embedded.transpose(0, 1).contiguous()
        return torch.cat([direction(inputs, padding_mask) for direction in self.directions], 2)
