"""Batches of sentence pairs that also carry the text of their source words."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from fairseq.data import BaseWrapperDataset, LanguagePairDataset, data_utils

from fairseq_stroke.constants import EOS, PAD, SPECIAL_TOKENS, UNK
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.features.base import SourceFeature
from fairseq_stroke.features.characters import get_encoder_characters
from fairseq_stroke.features.radicals import RadicalFeature
from fairseq_stroke.features.strokes import StrokeFeature
from fairseq_stroke.models.inputs import extract_features

Sample = dict[str, Any]

DEFAULT_SOURCE_FEATURES = {"strokes": StrokeFeature, "radicals": RadicalFeature}
"""The features that every batch holds, and that a model with `takes_strokes = True` receives."""

_CHUNK_WORD_COUNT = 1 << 22


def build_default_features(bundle: PreprocessingBundle) -> dict[str, SourceFeature]:
    """Instantiate DEFAULT_SOURCE_FEATURES with the tables of `bundle`."""
    return {name: feature_class(bundle) for name, feature_class in DEFAULT_SOURCE_FEATURES.items()}


class StrokeDataset(BaseWrapperDataset):
    """Adds three kinds of entries to fairseq's batches.

    `source_words` is the text of `src_tokens`, including out-of-vocabulary words, as a `WordBatch`.
    `split` is the dataset's name. `net_input` gains `src_strokes` and `src_radicals`.

    Attributes:
        seed: The seed of the batch order.
    """

    def __init__(
        self,
        pairs: LanguagePairDataset,
        data: DataBin,
        split: str,
        bundle: PreprocessingBundle,
        sort_by_characters: bool,
    ) -> None:
        """
        Args:
            pairs: fairseq's dataset. Its sources become the extended IDs, if `data` has any.
            data: The data-bin that `pairs` was loaded from.
            split: The name of the split.
            bundle: The model's bundle.
            sort_by_characters: Whether to batch by the number of characters instead of words.
        """
        super().__init__(pairs)
        self.seed = 1
        self._data, self._split = data, split
        self._sorts_by_characters = sort_by_characters and data.has_manifest
        self._features = list(build_default_features(bundle).values())
        words: list[str | None] = [*bundle.vocabularies[0]]
        self._vocab_size = len(words)
        words[: len(SPECIAL_TOKENS)] = [""] * len(SPECIAL_TOKENS)
        words[PAD] = None
        if data.has_manifest:
            words += data.read_oov_words()
            pairs.src = data_utils.load_indexed_dataset(str(data.get_extended_ids_prefix(split)))
        self._words = np.array(words, object)

    @cached_property
    def sources(self) -> list[str] | None:
        """The source lines, which are read on first use. None for data from fairseq-preprocess."""
        return self._data.read_sources(self._split) if self._data.has_manifest else None

    @cached_property
    def references(self) -> list[list[str]] | None:
        """Each line's references, likewise."""
        return self._data.read_references(self._split) if self._data.has_manifest else None

    def ordered_indices(self) -> np.ndarray:
        """Sort by length. fairseq seeds ties by the first epoch of a run, which breaks resuming."""
        with data_utils.numpy_seed(self.seed):
            indices = self.dataset.ordered_indices()
        if not self._sorts_by_characters:
            return indices
        # If batches were sorted by words, a third of their character positions would be padding.
        position_counts = self._count_positions()
        return indices[np.lexsort((self.dataset.tgt_sizes[indices], position_counts[indices]))]

    def batch_by_size(self, indices: np.ndarray, *args: Any, **options: Any) -> list[np.ndarray]:
        """Batch `indices`, including a last batch that fairseq drops for its odd size."""
        batches = list(self.dataset.batch_by_size(indices, *args, **options))
        dropped_indices = indices[sum(map(len, batches)) :]
        return [*batches, dropped_indices] if len(dropped_indices) else batches

    def collater(self, samples: list[Sample]) -> Sample:
        """Merge `samples` into a batch."""
        batch = self.dataset.collater(samples)
        if batch:
            net_input = batch["net_input"]
            extended_ids = net_input["src_tokens"]
            # An object array passes through fairseq's `move_to_cuda` untouched.
            words = batch["source_words"] = self._words[extended_ids.numpy()]
            batch["split"] = self._split
            net_input["src_tokens"] = extended_ids.masked_fill(
                extended_ids >= self._vocab_size, UNK
            )
            net_input |= extract_features(self._features, words.tolist(), extended_ids.device)
        return batch

    def _count_positions(self) -> np.ndarray:
        characters_per_word = np.array([len(get_encoder_characters(word)) for word in self._words])
        flat_ids = self._data.read_extended_ids(self._split)
        end_offsets, offset = [], 0
        for start in range(0, len(flat_ids), _CHUNK_WORD_COUNT):
            ids = flat_ids[start : start + _CHUNK_WORD_COUNT]
            cumulative = offset + characters_per_word[ids].cumsum()
            end_offsets.append(cumulative[ids == EOS])
            offset = cumulative[-1]
        return np.diff(np.concatenate(end_offsets), prepend=0)


def get_references(sample: Sample, datasets: Mapping[str, StrokeDataset]) -> list[list[str]] | None:
    """Return the raw references of `sample` from its split in `datasets`, if there are any."""
    references = datasets[sample["split"]].references if "split" in sample else None
    return references and [references[index] for index in sample["id"].tolist()]
