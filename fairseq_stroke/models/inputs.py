"""Building the `net_input` entries that each model reads."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_stroke.features.base import SourceFeature, WordBatch
from fairseq_stroke.features.copy_markers import CopyMarkerFeature

NetInput = dict[str, Any]


def get_source_features(model: nn.Module) -> list[SourceFeature]:
    """Return the features that `model` reads. fairseq's own architectures read none."""
    return list(getattr(model, "source_features", {}).values())


def find_copy_feature(models: Iterable[nn.Module]) -> CopyMarkerFeature | None:
    """Return the feature of --literals copy, if one of `models` reads it."""
    features = (feature for model in models for feature in get_source_features(model))
    return next((feature for feature in features if isinstance(feature, CopyMarkerFeature)), None)


def extract_features(
    features: Iterable[SourceFeature], words: WordBatch, device: torch.device
) -> dict[str, Tensor]:
    """Return the `net_input` entries of `features` for `words`, as long tensors on `device`."""
    return {
        name: torch.from_numpy(ids).to(device, torch.long, non_blocking=True)
        for feature in features
        for name, ids in feature.extract_batch(words).items()
    }


def build_net_input(model: nn.Module, base_input: NetInput, words: WordBatch) -> NetInput:
    """Add the source features of one model to fairseq's inputs.

    Each member of an ensemble gets its own, since each has its own stroke table.

    Args:
        model: The model that will read the result.
        base_input: `src_tokens`, `src_lengths` and, in training, `prev_output_tokens`.
        words: The text of `src_tokens`.
    """
    device = base_input["src_tokens"].device
    return base_input | extract_features(get_source_features(model), words, device)
