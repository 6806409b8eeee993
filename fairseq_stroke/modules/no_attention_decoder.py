"""The decoder without attention (Li et al., eq. 2 and 3)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fairseq_stroke.kernels.recurrence import State
from fairseq_stroke.modules.decoder import DecoderConfig
from fairseq_stroke.modules.dropout import Dropout
from fairseq_stroke.modules.embeddings import WordEmbedding
from fairseq_stroke.modules.initialization import init_orthogonal_gates
from fairseq_stroke.modules.linear import Linear


@dataclass
class FixedContext:
    """The encoder's last state h_T, which is an input of every decoder step.

    Attributes:
        gates: Its projection; shape (batch, 1, gate_count * hidden_dim).
        weights: A substitute for attention, 1 at the last word; shape (batch, 1, src_len).
    """

    gates: Tensor
    weights: Tensor

    def select_sentences(self, indices: Tensor) -> "FixedContext":
        """Return the context of the sentences at `indices`, shape (new_batch,)."""
        return FixedContext(self.gates[indices], self.weights[indices])


class NoAttentionDecoder(nn.Module):
    """Has the interface of `AttentionDecoder`. The paper does not define z_0; it is zero here."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.cell = config.cell
        gate_dim = self.cell.gate_count * config.hidden_dim
        self.embedding = WordEmbedding(config.vocab_size, config.embed_dim)
        self.embed_dropout = Dropout(config.embed_dropout)
        self.gates_from_word = Linear(config.embed_dim, gate_dim)
        self.gates_from_context = Linear(config.encoder_dim, gate_dim, bias=False)
        self.gates_from_state = Linear(config.hidden_dim, gate_dim)
        self.dropout = Dropout(config.output_dropout)
        self.output = Linear(config.hidden_dim, config.vocab_size)

    def init_weights(self) -> None:
        """Make the recurrent matrices orthogonal."""
        init_orthogonal_gates(self.gates_from_state.weight, self.cell.gate_count)

    def init_state(
        self, encoder_states: Tensor, padding_mask: Tensor
    ) -> tuple[FixedContext, State]:
        """Project h_T, and return it with a zero state.

        Args:
            encoder_states: Shape (batch, src_len, encoder_dim).
            padding_mask: True at padding; shape (batch, src_len).
        """
        # The state is carried through right padding, so the last position always holds h_T.
        gates = self.gates_from_context(encoder_states[:, -1:])
        remaining_counts = (~padding_mask).flip(1).cumsum(1).flip(1)
        weights = ((remaining_counts == 1) & ~padding_mask)[:, None].to(gates.dtype)
        hidden = gates.new_zeros(len(gates), self.gates_from_state.in_features)
        return FixedContext(gates, weights), self.cell.init_state(hidden)

    def forward(
        self, tokens: Tensor, context: FixedContext, state: State
    ) -> tuple[Tensor, Tensor, State]:
        """Run the decoder on `tokens` from `context` and `state`, as `AttentionDecoder` does."""
        batch_size = len(context.gates)
        from_words = self.gates_from_word(self.embed_dropout(self.embedding(tokens)))
        from_inputs = (from_words.unflatten(1, (batch_size, -1)) + context.gates).flatten(1, 2)
        project_state = self.gates_from_state.bind_weights()
        hidden_states = []
        for from_input in from_inputs.unbind():
            state = self.cell.step(from_input, project_state(state[0]), state)
            hidden_states.append(state[0])
        weights = context.weights.expand(-1, tokens.numel() // batch_size, -1)
        return self.dropout(torch.stack(hidden_states)), weights, state
