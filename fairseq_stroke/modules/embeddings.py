"""Word embeddings, and the source embedding that source features extend."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fairseq_stroke.constants import PAD, UNK

EMBEDDING_STD = 0.3


class WordEmbedding(nn.Embedding):
    """`nn.Embedding` with deferred initialization."""

    def reset_parameters(self) -> None:
        """Do nothing: `init_weights` initializes the table, unless a checkpoint will."""

    def init_weights(self) -> None:
        """Draw the table from N(0, EMBEDDING_STD²)."""
        nn.init.normal_(self.weight, std=EMBEDDING_STD)


@dataclass(frozen=True)
class EmbeddedSource:
    """The encoder's input.

    Attributes:
        vectors: Shape (batch, src_len, embed_dim).
        padding_mask: True at padding; shape (batch, src_len).
        word_end_offsets: If positions are characters, the end of each word; shape (batch,
            word_count). None if positions are words.
    """

    vectors: Tensor
    padding_mask: Tensor
    word_end_offsets: Tensor | None = None


class FeatureEmbedding(nn.Module):
    """The trainable half of a source feature: a transformation of the embedded source.

    Attributes:
        added_dim: The number of dimensions that `forward` appends to each vector.
    """

    added_dim = 0

    def forward(self, source: EmbeddedSource, inputs: Mapping[str, Tensor]) -> EmbeddedSource:
        """Combine a feature with the source.

        Args:
            source: The word embeddings, with the preceding features applied.
            inputs: The tensors that the features extracted, by their `net_input` key.
        """
        raise NotImplementedError


class SourceEmbedding(nn.Module):
    """Word embeddings, with word dropout, followed by each feature's embedding in turn."""

    dropout_probs: Tensor | None

    def __init__(
        self,
        words: nn.Embedding,
        features: Mapping[str, FeatureEmbedding],
        dropout_probs: Tensor | None = None,
    ) -> None:
        """
        Args:
            words: The word embedding table.
            features: The feature embeddings by name, in the order in which they apply.
            dropout_probs: For each word, the probability that training replaces it with <unk>;
                shape (vocab_size,). The word's features are kept.
        """
        super().__init__()
        self.words = words
        self.features = nn.ModuleDict(features)
        self.register_buffer("dropout_probs", dropout_probs, persistent=False)
        self.embed_dim = words.embedding_dim + sum(item.added_dim for item in features.values())

    def forward(self, src_tokens: Tensor, inputs: Mapping[str, Tensor]) -> EmbeddedSource:
        """Embed a batch.

        Args:
            src_tokens: Shape (batch, word_count).
            inputs: The tensors that the features extracted, by their `net_input` key.
        """
        padding_mask = src_tokens == PAD
        if self.training and self.dropout_probs is not None:
            samples = torch.rand(src_tokens.shape, device=src_tokens.device)
            src_tokens = src_tokens.masked_fill(samples < self.dropout_probs[src_tokens], UNK)
        source = EmbeddedSource(self.words(src_tokens), padding_mask)
        for feature in self.features.values():
            source = feature(source, inputs)
        return source
