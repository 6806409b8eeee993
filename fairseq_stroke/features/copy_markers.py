"""The feature of --literals copy, which marks each copyable word with one of four placeholders.

Models use it on data without protected spans, such as data of format 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor, nn

from fairseq_stroke.data.copy_placeholders import (
    PLACEHOLDER_SUBWORDS,
    ProtectedWord,
    assign_placeholders,
    is_copyable_token,
)
from fairseq_stroke.features.base import EmbeddingConfig, SourceFeature, WordBatch
from fairseq_stroke.modules.embeddings import EmbeddedSource, FeatureEmbedding

_COMMON_WORD_COUNT = 50
"""A word that occurs this often in training is translated like any other."""


class CopyMarkerFeature(SourceFeature):
    """For each word, 1 + the index of its placeholder, or 0; shape (batch, word_count)."""

    input_name = "src_copy_markers"

    def is_common_word(self, word: str) -> bool:
        """Return whether training saw `word` often enough to translate it without a marker."""
        index = self.bundle.source_ids.get(word)
        return index is not None and self.bundle.source_counts[index] >= _COMMON_WORD_COUNT

    def assign_placeholders(self, sentence: Sequence[str | None]) -> dict[str, int]:
        """Map each word to copy in `sentence`, a row of a `WordBatch`, to its placeholder index."""
        words = [word for word in sentence if word]
        copied_words = [
            word
            for word in words
            if isinstance(word, ProtectedWord)
            or (not self.is_common_word(word) and is_copyable_token(word))
        ]
        return assign_placeholders(copied_words, len(words))

    def extract_batch(self, words: WordBatch) -> dict[str, np.ndarray]:
        markers = np.zeros((len(words), len(words[0])), np.uint8)
        for row, sentence in zip(markers, words, strict=True):
            if indices := self.assign_placeholders(sentence):
                row[:] = [indices.get(word or "", -1) + 1 for word in sentence]
        return {self.input_name: markers}

    def build_embedding(self, config: EmbeddingConfig) -> FeatureEmbedding:
        return _CopyMarkerEmbedding(config)


class _CopyMarkerEmbedding(FeatureEmbedding):
    def __init__(self, config: EmbeddingConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(PLACEHOLDER_SUBWORDS) + 1, config.input_dim, 0)
        self.embedding.weight.data *= 2 * config.init_std

    def forward(self, source: EmbeddedSource, inputs: Mapping[str, Tensor]) -> EmbeddedSource:
        markers = self.embedding(inputs[CopyMarkerFeature.input_name])
        return replace(source, vectors=source.vectors + markers)
