"""Adapting a batch to the model that is about to read it."""

import torch
from fairseq.data.data_utils import collate_tokens
from fairseq.models import FairseqEncoderDecoderModel
from torch import nn

from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.data.copy_placeholders import insert_placeholders
from fairseq_stroke.features.copy_markers import CopyMarkerFeature
from fairseq_stroke.models.inputs import build_net_input, find_copy_feature
from fairseq_stroke.training.dataset import DEFAULT_SOURCE_FEATURES, Sample

_DEFAULT_INPUT_NAMES = {feature.input_name for feature in DEFAULT_SOURCE_FEATURES.values()}


def prepare_sample(sample: Sample, model: nn.Module) -> Sample:
    """Return `sample` with exactly the source features that `model` reads."""
    if copy_feature := find_copy_feature([model]):
        sample = _insert_copy_placeholders(sample, copy_feature, model)
    base_input = {
        name: value
        for name, value in sample["net_input"].items()
        if name not in _DEFAULT_INPUT_NAMES
    }
    net_input = build_net_input(model, base_input, sample["source_words"].tolist())
    return sample | {"net_input": net_input}


def unwrap_model(model: nn.Module) -> FairseqEncoderDecoderModel:
    """Return the model inside the wrappers of distributed training."""
    while "module" in model._modules:
        model = model.get_submodule("module")
    return model


def _insert_copy_placeholders(
    sample: Sample, feature: CopyMarkerFeature, model: nn.Module
) -> Sample:
    """For --literals copy, write placeholders in the targets instead of the copied words."""
    assignments = list(map(feature.assign_placeholders, sample["source_words"].tolist()))
    if not any(assignments):
        return sample
    dictionary, targets = unwrap_model(model).decoder.dictionary, []
    for row, indices in zip(sample["target"].tolist(), assignments, strict=True):
        token_ids = [token_id for token_id in row if token_id != PAD]
        if indices:
            subwords = insert_placeholders([dictionary[index] for index in token_ids], indices)
            token_ids = list(map(dictionary.index, subwords))
        targets.append(torch.tensor(token_ids))
    device = sample["target"].device
    previous_tokens = collate_tokens(targets, PAD, EOS, move_eos_to_beginning=True).to(device)
    return sample | {
        "target": collate_tokens(targets, PAD, EOS).to(device),
        "ntokens": sum(map(len, targets)),
        "net_input": sample["net_input"] | {"prev_output_tokens": previous_tokens},
    }
