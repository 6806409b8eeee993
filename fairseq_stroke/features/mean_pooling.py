"""The embedding of Tan et al.: a mean over feature vectors, concatenated to the word's vector."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from fairseq_stroke.modules.embeddings import EmbeddedSource, FeatureEmbedding


class MeanPooledEmbedding(FeatureEmbedding):
    """Averages a word's feature vectors (eq. 9), and appends the mean to its embedding (eq. 10)."""

    def __init__(self, input_name: str, class_count: int, embed_dim: int) -> None:
        """
        Args:
            input_name: The `net_input` key of the IDs, which run from 1 to `class_count` and are
                padded with 0; shape (batch, word_count, max_ids). A word without IDs gets zeros.
            class_count: The number of distinct IDs.
            embed_dim: The size of a feature vector.
        """
        super().__init__()
        self.input_name = input_name
        self.added_dim = embed_dim
        self.weight = nn.Parameter(torch.randn(class_count, embed_dim) * 0.5)

    def forward(self, source: EmbeddedSource, inputs: Mapping[str, Tensor]) -> EmbeddedSource:
        ids = inputs[self.input_name]
        # The mean depends only on each class's frequency, so no lookup for each ID is needed.
        counts = self.weight.new_zeros(*ids.shape[:-1], len(self.weight) + 1)
        counts = counts.scatter_add_(-1, ids, counts.new_ones(1).expand(ids.shape))[..., 1:]
        means = counts / counts.sum(-1, keepdim=True).clamp_min(1) @ self.weight
        return replace(source, vectors=torch.cat([source.vectors, means], -1))
