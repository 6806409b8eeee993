"""GRU and LSTM steps, given their two projections, with torch's equations and gate order."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

State = tuple[Tensor, ...]
"""The hidden state and, for an LSTM, the cell state; each of shape (batch, hidden_dim)."""


class Cell(Protocol):
    """A recurrent unit without its weights."""

    gate_count: int

    def init_state(self, hidden: Tensor) -> State:
        """Return the initial state whose hidden part is `hidden`."""

    def step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        """Advance one time step.

        Args:
            from_input: The projected input; shape (batch, gate_count * hidden_dim).
            from_state: The projected hidden state, of the same shape.
            state: The previous state.
        """


class GRUCell(Cell):
    """The reset gate applies after the recurrent matrix; Bahdanau et al. apply it before."""

    gate_count = 3

    def init_state(self, hidden: Tensor) -> State:
        return (hidden,)

    def step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        sizes = [2 * state[0].size(1), state[0].size(1)]
        input_gates, input_candidate = from_input.split_with_sizes(sizes, 1)
        state_gates, state_candidate = from_state.split_with_sizes(sizes, 1)
        reset_gate, update_gate = (input_gates + state_gates).sigmoid_().chunk(2, 1)
        candidate = torch.addcmul(input_candidate, reset_gate, state_candidate).tanh_()
        return (torch.lerp(candidate, state[0], update_gate),)


class LSTMCell(Cell):
    """An LSTM without peephole connections."""

    gate_count = 4

    def init_state(self, hidden: Tensor) -> State:
        return hidden, torch.zeros_like(hidden)

    def step(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        input_gate, forget_gate, candidate, output_gate = (from_input + from_state).chunk(4, 1)
        retained = forget_gate.sigmoid() * state[1]
        cell_state = torch.addcmul(retained, input_gate.sigmoid(), candidate.tanh())
        return output_gate.sigmoid() * cell_state.tanh(), cell_state


CELLS: dict[str, Cell] = {"gru": GRUCell(), "lstm": LSTMCell()}


def run_recurrence(
    cell: Cell,
    from_inputs: Tensor,
    project_state: Callable[[Tensor], Tensor],
    padding_mask: Tensor,
    reverse: bool,
) -> Tensor:
    """Run `cell` over a batch from a zero state. At padding the state is carried on unchanged.

    Args:
        cell: The recurrent unit.
        from_inputs: The projected inputs; shape (src_len, batch, gate_count * hidden_dim).
        project_state: Maps a hidden state to shape (batch, gate_count * hidden_dim).
        padding_mask: True at padding; shape (batch, src_len).
        reverse: Whether to run from the last position to the first.

    Returns:
        The hidden states; shape (batch, src_len, hidden_dim).
    """
    masks = padding_mask[:, :, None].unbind(1)
    steps = list(zip(from_inputs.unbind(), masks, padding_mask.any(0).tolist(), strict=True))
    _, batch_size, gate_dim = from_inputs.shape
    state = cell.init_state(from_inputs.new_zeros(batch_size, gate_dim // cell.gate_count))
    outputs = []
    for from_input, mask, has_padding in reversed(steps) if reverse else steps:
        new_state = cell.step(from_input, project_state(state[0]), state)
        state = tuple(map(torch.where, [mask] * 2, state, new_state)) if has_padding else new_state
        outputs.append(state[0])
    return torch.stack(outputs[::-1] if reverse else outputs, 1)
