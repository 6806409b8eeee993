"""The interface of a source feature, and its registry."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np

from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.modules.embeddings import FeatureEmbedding
from fairseq_stroke.registry import Registry

WordBatch = Sequence[Sequence[str | None]]
"""The text of `src_tokens`, including out-of-vocabulary words; shape (batch, word_count).
Padding is None, and a token without text, such as </s>, is the empty string."""

_CACHED_WORD_COUNT = 1 << 16


@dataclass(frozen=True)
class EmbeddingConfig:
    """The sizes that a feature's embedding may depend on.

    Attributes:
        feature_dim: The value of --stroke-embed-dim.
        input_dim: The size of the vectors that the embedding receives.
        init_std: The standard deviation of the word embeddings at initialization.
    """

    feature_dim: int
    input_dim: int
    init_std: float


class SourceFeature:
    """Information about source words that a model reads in addition to their IDs.

    Attributes:
        input_name: The key of the feature's tensor in `net_input`.
        expands_words: Whether its embedding gives a word several encoder positions.
        bundle: The preprocessing bundle of the model that reads the feature.
    """

    input_name: str
    expands_words = False

    def __init__(self, bundle: PreprocessingBundle) -> None:
        self.bundle = bundle
        self._cache: dict[str | None, bytes] = {}

    def extract_word(self, word: str) -> Sequence[int]:
        """Return the feature IDs of `word`, counted from 1. There may be none."""
        raise NotImplementedError

    def extract_batch(self, words: WordBatch) -> dict[str, np.ndarray]:
        """Return the feature's `net_input` entries for `words`.

        By default there is one entry, with the IDs from `extract_word`, padded with 0; shape
        (batch, word_count, max_ids).
        """
        indices: dict[str | None, int] = {}
        rows = [[indices.setdefault(word, len(indices)) for word in row] for row in words]
        if len(self._cache) > _CACHED_WORD_COUNT:
            self._cache.clear()
        for word in filterfalse(self._cache.__contains__, indices):
            self._cache[word] = np.array(self.extract_word(word) if word else [], "i4").tobytes()
        packed_ids = [self._cache[word] for word in indices]
        byte_count = max(4, *map(len, packed_ids))
        table = np.frombuffer(b"".join([ids.ljust(byte_count, b"\0") for ids in packed_ids]), "i4")
        return {self.input_name: table.reshape(len(indices), -1)[np.array(rows)]}

    def build_embedding(self, config: EmbeddingConfig) -> FeatureEmbedding:
        """Return the module that combines the feature with the word embeddings, for `config`."""
        raise NotImplementedError


FEATURES: Registry[type[SourceFeature]] = Registry("source feature", "fairseq_stroke.features")
