"""The RNNsearch decoder (Bahdanau et al., A.2.2). Training and decoding run the same steps."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from fairseq_stroke.kernels.attention import AttentionFunction
from fairseq_stroke.kernels.backend import get_backend
from fairseq_stroke.kernels.deferred_gradients import concat_and_clear
from fairseq_stroke.kernels.recurrence import Cell, State
from fairseq_stroke.modules.dropout import Dropout
from fairseq_stroke.modules.embeddings import WordEmbedding
from fairseq_stroke.modules.initialization import init_orthogonal_gates
from fairseq_stroke.modules.linear import Linear
from fairseq_stroke.modules.positions import sum_attention_per_word


@dataclass(frozen=True)
class DecoderConfig:
    """The hyperparameters of a recurrent decoder.

    Attributes:
        cell: The recurrent unit.
        vocab_size: The size of the target vocabulary.
        embed_dim: The size of a target embedding.
        hidden_dim: The size of the decoder's state.
        encoder_dim: The size of an encoder state, over all directions.
        attention_dim: The size of the attention network's hidden layer.
        output_dim: The size after maxout. The readout has twice as many units.
        shortcut_dim: The size of a source embedding if the readout also attends to those (Nguyen
            and Chiang, 2018), and otherwise 0.
        embed_dropout: The dropout probability on the target embeddings.
        output_dropout: The dropout probability before the output layer.
    """

    cell: Cell
    vocab_size: int
    embed_dim: int
    hidden_dim: int
    encoder_dim: int
    attention_dim: int
    output_dim: int
    shortcut_dim: int
    embed_dropout: float
    output_dropout: float


@dataclass
class AttentionCache:
    """The projected encoder states, which all hypotheses of a sentence share.

    The context is a weighted sum of encoder states, so its projections can be computed before the
    sum: once for each source position instead of once for each step of each hypothesis.

    Attributes:
        keys: Shape (batch, src_len, attention_dim).
        gate_values: Shape (batch, src_len, gate_count * hidden_dim).
        readout_values: Shape (batch, src_len, 2 * output_dim).
        padding_mask: True at padding; shape (batch, src_len).
        energy_weight: The attention vector v; shape (attention_dim,).
        word_end_offsets: See `EmbeddedSource`.
    """

    keys: Tensor
    gate_values: Tensor
    readout_values: Tensor
    padding_mask: Tensor
    energy_weight: Tensor
    word_end_offsets: Tensor | None = None

    @cached_property
    def attend(self) -> AttentionFunction:
        """The attention function over `gate_values`."""
        backend = get_backend(self.keys.device)
        return backend.bind_attention(
            self.keys, self.gate_values, self.energy_weight, self.padding_mask, backend.block_size
        )

    def select_sentences(self, indices: Tensor) -> "AttentionCache":
        """Return the cache of the sentences at `indices`, shape (new_batch,)."""
        tensors = (self.keys, self.gate_values, self.readout_values, self.padding_mask)
        keys, gates, readout, mask = (tensor.index_select(0, indices) for tensor in tensors)
        offsets = None if self.word_end_offsets is None else self.word_end_offsets[indices]
        return AttentionCache(keys, gates, readout, mask, self.energy_weight, offsets)


class AttentionDecoder(nn.Module):
    """A recurrent decoder that attends with its previous state, with a maxout readout."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.cell = config.cell
        gate_dim, readout_dim = self.cell.gate_count * config.hidden_dim, 2 * config.output_dim
        self._state_split_sizes = [gate_dim, config.attention_dim]
        # Optimizer state is indexed by parameter position, so this order must not change.
        self.embedding = WordEmbedding(config.vocab_size, config.embed_dim)
        self.embed_dropout = Dropout(config.embed_dropout)
        self.first_state = Linear(config.encoder_dim // 2, config.hidden_dim)
        self.keys = Linear(config.encoder_dim, config.attention_dim, bias=False)
        self.energy_weight = nn.Parameter(
            torch.randn(config.attention_dim) * config.attention_dim**-0.5
        )
        self.gates_from_word = Linear(config.embed_dim, gate_dim)
        self.gates_from_context = Linear(config.encoder_dim, gate_dim, bias=False)
        self.gates_and_query_from_state = Linear(config.hidden_dim, sum(self._state_split_sizes))
        self.readout_from_state_and_word = Linear(config.hidden_dim + config.embed_dim, readout_dim)
        self.readout_from_context = Linear(config.encoder_dim, readout_dim, bias=False)
        if config.shortcut_dim:
            self.readout_from_source = Linear(config.shortcut_dim, readout_dim, bias=False)
        self.dropout = Dropout(config.output_dropout)
        self.output = Linear(config.output_dim, config.vocab_size)

    def init_weights(self) -> None:
        """Make the recurrent matrices orthogonal."""
        init_orthogonal_gates(self.gates_and_query_from_state.weight, self.cell.gate_count)

    def init_state(
        self,
        encoder_states: Tensor,
        padding_mask: Tensor,
        source_embeddings: Tensor | None = None,
        word_end_offsets: Tensor | None = None,
    ) -> tuple[AttentionCache, State]:
        """Project the encoder states, and compute s_0 = tanh(W h←_1).

        Args:
            encoder_states: Shape (batch, src_len, encoder_dim).
            padding_mask: True at padding; shape (batch, src_len).
            source_embeddings: For the lexical shortcut; shape (batch, src_len, shortcut_dim).
            word_end_offsets: See `EmbeddedSource`.
        """
        keys, gates = self.keys(encoder_states), self.gates_from_context(encoder_states)
        readout = self.readout_from_context(encoder_states)
        if source_embeddings is not None:
            readout = readout + self.readout_from_source(source_embeddings)
        # The backward state is carried through left padding, so position 0 always holds h←_1.
        backward_state = encoder_states[:, 0, self.first_state.in_features :]
        cache = AttentionCache(
            keys, gates, readout, padding_mask, self.energy_weight, word_end_offsets
        )
        return cache, self.cell.init_state(self.first_state(backward_state).tanh())

    def forward(
        self, tokens: Tensor, cache: AttentionCache, state: State
    ) -> tuple[Tensor, Tensor, State]:
        """Run the decoder. Training uses a beam of 1, and decoding a tgt_len of 1.

        Args:
            tokens: The previous target tokens; shape (tgt_len, batch * beam).
            cache: From `init_state`.
            state: The state before the first of `tokens`.

        Returns:
            The input of `output`, shape (tgt_len, batch * beam, output_dim); the attention weights,
            shape (batch, tgt_len * beam, word_count); and the last state.
        """
        (tgt_len, row_count), batch_size = tokens.shape, cache.keys.shape[0]
        beam = row_count // batch_size
        embedded = self.embed_dropout(self.embedding(tokens))
        project_state = self.gates_and_query_from_state.bind_weights()
        hidden_states, step_weights = [], []
        for from_word in self.gates_from_word(embedded).unbind():
            gates, queries = project_state(state[0]).split_with_sizes(self._state_split_sizes, 1)
            from_context, weights = cache.attend(queries.view(batch_size, beam, -1))
            state = self.cell.step(from_word + from_context.view(row_count, -1), gates, state)
            hidden_states.append(state[0])
            step_weights.append(weights)
        weights = concat_and_clear(step_weights, 1)
        context = torch.bmm(weights, cache.readout_values).view(batch_size, tgt_len, beam, -1)
        readout_inputs = torch.cat([torch.stack(hidden_states), embedded], 2)
        readout = self.readout_from_state_and_word(readout_inputs)
        readout = readout + context.transpose(0, 1).flatten(1, 2)
        features = self.dropout(torch.maximum(*readout.chunk(2, -1)))
        return features, sum_attention_per_word(weights, cache.word_end_offsets), state
