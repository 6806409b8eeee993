"""The stroke_plus source: one encoder position for each character, with its ordered strokes."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_stroke.constants import SPECIAL_TOKENS
from fairseq_stroke.features.base import FEATURES, EmbeddingConfig, SourceFeature, WordBatch
from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.hanzi.strokes import HAN_PATTERN, STROKE_CLASS_COUNT
from fairseq_stroke.modules.dropout import compute_word_dropout_probs
from fairseq_stroke.modules.embeddings import EmbeddedSource, FeatureEmbedding
from fairseq_stroke.modules.positions import expand_words_to_characters

CHARACTERS = "src_characters"
"""The `net_input` key of the code points, left-padded with 0; shape (batch, src_len)."""
CHARACTERS_PER_WORD = "src_characters_per_word"
"""The `net_input` key of each word's number of positions; shape (batch, word_count)."""

_EDGE_STROKE_COUNT = 8
_NGRAM_ORDERS = (2, 3)
_CHARACTER_DROPOUT_ALPHA = 2.0
_UNKNOWN_INDEX = 0


@lru_cache(1 << 16)
def get_encoder_characters(word: str | None) -> str:
    """Return the characters of `word` that get a position: all if any is Han, else the first."""
    if not word:
        return "" if word is None else "\0"
    normalized = normalize_source(word) or word
    return normalized if HAN_PATTERN.search(normalized) else normalized[:1]


@FEATURES.register("characters")
class CharacterFeature(SourceFeature):
    """The code points of a sentence's characters, and how they group into words."""

    input_name = CHARACTERS
    expands_words = True

    def extract_batch(self, words: WordBatch) -> dict[str, np.ndarray]:
        texts = [get_encoder_characters(word) for row in words for word in row]
        characters_per_word = np.array(list(map(len, texts))).reshape(len(words), -1)
        lengths = characters_per_word.sum(1, keepdims=True)
        is_character = np.arange(lengths.max(), 0, -1) <= lengths
        code_points = np.zeros(is_character.shape, np.int32)
        encoded = "".join(texts).encode("utf-32-le", "replace")
        code_points[is_character] = np.frombuffer(encoded, "<i4")
        return {CHARACTERS: code_points, CHARACTERS_PER_WORD: characters_per_word}

    def build_embedding(self, config: EmbeddingConfig) -> "StrokeCharacterEmbedding":
        counts: Counter[str] = Counter()
        entries = list(zip(self.bundle.vocabularies[0], self.bundle.source_counts, strict=True))
        for word, count in entries[len(SPECIAL_TOKENS) :]:
            for character in get_encoder_characters(word):
                counts[character] += count
        return StrokeCharacterEmbedding(counts, self.bundle.strokes.entries, config)


def compute_stroke_features(sequences: Sequence[str]) -> Tensor:
    """Describe stroke sequences by their first strokes, last strokes and n-gram counts.

    Args:
        sequences: For each character, its stroke classes as digits 1 to 5.

    Returns:
        Shape (len(sequences), 230), as uint8. Checkpoints depend on the order of the columns.
    """
    lengths = np.array([len(sequence) for sequence in sequences])
    strokes = np.frombuffer("".join(sequences).encode(), np.uint8).astype(int) - ord("1")
    rows = np.repeat(np.arange(len(sequences)), lengths)
    distance_to_end = lengths.cumsum()[rows] - np.arange(len(strokes)) - 1
    distance_to_start = lengths[rows] - distance_to_end - 1
    edge_dim = _EDGE_STROKE_COUNT * STROKE_CLASS_COUNT
    groups = [
        (distance * STROKE_CLASS_COUNT + strokes, distance < _EDGE_STROKE_COUNT, edge_dim)
        for distance in (distance_to_start, distance_to_end)
    ]
    for order in _NGRAM_ORDERS:
        ngrams = sum(np.roll(strokes, -shift) * STROKE_CLASS_COUNT**shift for shift in range(order))
        groups.append((ngrams, distance_to_end >= order - 1, STROKE_CLASS_COUNT**order))
    counts = [
        np.bincount((rows * dim + columns)[is_valid], minlength=len(sequences) * dim)
        .reshape(-1, dim)
        .astype(np.uint8)
        for columns, is_valid, dim in groups
    ]
    return torch.from_numpy(np.concatenate(counts, 1))


class StrokeCharacterEmbedding(FeatureEmbedding):
    """Adds to each position its character's embedding, stroke vector and word-start embedding."""

    character_indices: Tensor
    stroke_features: Tensor
    dropout_probs: Tensor

    def __init__(
        self, counts: Mapping[str, int], strokes: Mapping[str, str], config: EmbeddingConfig
    ) -> None:
        """
        Args:
            counts: The training frequency of each character that gets an embedding.
            strokes: The stroke table.
            config: Its `feature_dim` is the hidden size of the stroke MLP.
        """
        super().__init__()
        trained = sorted(counts)  # Checkpoints depend on this order.
        characters = [*trained, *sorted(strokes.keys() - counts.keys())]
        indices = torch.full((sys.maxunicode + 1,), _UNKNOWN_INDEX, dtype=torch.int32)
        indices[list(map(ord, characters))] = torch.arange(len(characters), dtype=torch.int32) + 1
        features = compute_stroke_features(["", *(strokes.get(char, "") for char in characters)])
        trained_counts = [0, *map(counts.__getitem__, trained)]
        probs = compute_word_dropout_probs(trained_counts, _CHARACTER_DROPOUT_ALPHA)
        # These follow from the preprocessing bundle, which a checkpoint already stores.
        self.register_buffer("character_indices", indices, persistent=False)
        self.register_buffer("stroke_features", features, persistent=False)
        self.register_buffer("dropout_probs", probs, persistent=False)
        dim, self._init_std = config.input_dim, config.init_std
        self.character_embedding = nn.Parameter(torch.randn(len(probs), dim) * config.init_std)
        self.stroke_mlp = nn.Sequential(
            nn.Linear(features.size(1), config.feature_dim),
            nn.ReLU(),
            nn.Linear(config.feature_dim, dim),
        )
        self.word_start_embedding = nn.Parameter(torch.randn(2, dim) * config.init_std)

    def forward(self, source: EmbeddedSource, inputs: Mapping[str, Tensor]) -> EmbeddedSource:
        code_points = inputs[CHARACTERS]
        source, is_word_start = expand_words_to_characters(
            source.vectors, inputs[CHARACTERS_PER_WORD], code_points.size(1)
        )
        word_starts = functional.embedding(is_word_start.long(), self.word_start_embedding)
        vectors = self.embed_characters(code_points) + word_starts
        return replace(source, vectors=source.vectors + vectors)

    def embed_characters(self, code_points: Tensor) -> Tensor:
        """Map `code_points`, shape (batch, src_len), to shape (batch, src_len, embed_dim)."""
        indices, inverse = self.character_indices[code_points].long().unique(return_inverse=True)
        trained = indices.masked_fill(indices >= len(self.character_embedding), _UNKNOWN_INDEX)
        if self.training:
            samples = torch.rand(indices.shape, device=indices.device)
            trained = trained.masked_fill(samples < self.dropout_probs[trained], _UNKNOWN_INDEX)
        features = self.stroke_features[indices].to(self.character_embedding.dtype)
        vectors = functional.embedding(trained, self.character_embedding)
        vectors = vectors.add(self.stroke_mlp(features), alpha=self._init_std)
        return functional.embedding(inverse, vectors)
