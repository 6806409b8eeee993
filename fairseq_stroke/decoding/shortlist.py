"""A vocabulary shortlist for each sentence, so that a beam need not score the whole vocabulary.

The model selects the tokens itself, in one greedy pass. No lexical table is stored, and a
sentence's shortlist does not depend on its batch.
"""

import math
from collections.abc import Sequence
from copy import copy

import numpy as np
import torch
from fairseq.models import FairseqEncoderDecoderModel
from torch import Tensor, nn

from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.decoding.incremental_decoders import IncrementalDecoder
from fairseq_stroke.kernels.backend import get_backend
from fairseq_stroke.models.rnnsearch import RNNsearchModel

SHORTLIST_SIZE = 1024
_MAX_BEAM = SHORTLIST_SIZE // 4
_FREQUENT_TOKEN_COUNT = 256
"""Every shortlist has the start of the dictionary: the special and the most frequent tokens."""


def supports_shortlist(
    models: Sequence[FairseqEncoderDecoderModel], beam: int, restricted_count: int
) -> bool:
    """Return whether a shortlist can speed up a search.

    Args:
        models: The ensemble. Only an RNN's decoder state can be copied for the greedy pass.
        beam: The beam size. Greedy search gains nothing from a second pass.
        restricted_count: The number of tokens that shortlists omit.
    """
    return (
        all(isinstance(model, RNNsearchModel) for model in models)
        and get_backend(next(models[0].parameters()).device).benefits_from_shortlist
        and len(models[0].decoder.dictionary) - restricted_count > SHORTLIST_SIZE
        and 1 < beam <= _MAX_BEAM
    )


class Shortlist:
    """The sorted token IDs of each sentence. The special tokens keep their indices.

    Attributes:
        output_layers: For each model, the function from its features to the shortlist's logits.
    """

    def __init__(
        self,
        decoders: Sequence[IncrementalDecoder],
        layers: Sequence[nn.Linear],
        max_lengths: Sequence[int],
        excluded_ids: np.ndarray,
        included_ids: Tensor,
    ) -> None:
        """
        Args:
            decoders: Each model's initial decoder state, which is left unchanged.
            layers: Each model's output layer.
            max_lengths: The longest translation of each sentence.
            excluded_ids: Tokens to omit from every shortlist.
            included_ids: Tokens to include nevertheless; shape (batch, column_count).
        """
        scores = _compute_max_log_probs(list(map(copy, decoders)), layers[0], max_lengths)
        scores[:, :_FREQUENT_TOKEN_COUNT] = math.inf
        scores[:, excluded_ids] = -math.inf
        scores.scatter_(1, included_ids, math.inf)
        self._token_ids = scores.topk(SHORTLIST_SIZE, sorted=False).indices.sort().values
        self.output_layers = [_ShortlistOutputLayer(layer, self._token_ids) for layer in layers]

    def find_columns(self, token_ids: Tensor) -> Tensor:
        """Map `token_ids`, shape (batch, any), to their indices in the shortlists."""
        return torch.searchsorted(self._token_ids, token_ids)

    def get_token_ids(self, columns: np.ndarray) -> np.ndarray:
        """Map `columns`, indices in the shortlists of shape (batch, any), to token IDs."""
        return np.take_along_axis(self._token_ids.numpy(), columns, 1)

    def select_sentences(self, indices: Tensor) -> None:
        """Keep only the sentences at `indices`."""
        self._token_ids = self._token_ids[indices]
        for layer in self.output_layers:
            layer.select_sentences(indices)


class _ShortlistOutputLayer:
    def __init__(self, layer: nn.Linear, token_ids: Tensor) -> None:
        self._weights = torch.embedding(layer.weight, token_ids)
        biases, omitted_count = layer.bias[token_ids], layer.out_features - token_ids.size(1)
        # PAD is never selected, so its logit approximates the omitted tokens in the softmax.
        self._weights[:, PAD] = (layer.weight.sum(0) - self._weights.sum(1)) / omitted_count
        mean_bias = (layer.bias.sum() - biases.sum(1)) / omitted_count
        biases[:, PAD] = mean_bias + math.log(omitted_count)
        self._biases = biases[:, None]

    def __call__(self, features: Tensor) -> Tensor:
        by_sentence = features.unflatten(0, (len(self._weights), -1))
        return torch.baddbmm(self._biases, by_sentence, self._weights.mT).flatten(0, 1)

    def select_sentences(self, indices: Tensor) -> None:
        self._weights = self._weights.index_select(0, indices)
        self._biases = self._biases.index_select(0, indices)


def _compute_max_log_probs(
    decoders: list[IncrementalDecoder], layer: nn.Linear, max_lengths: Sequence[int]
) -> Tensor:
    """Return each token's maximum log-probability in a greedy pass; shape (batch, vocab_size)."""
    limits = torch.tensor(max_lengths)
    maxima = torch.full((len(limits), layer.out_features), -math.inf)
    active_sentences = torch.arange(len(limits))
    tokens = torch.full_like(active_sentences, EOS)
    for step in range(1, max(max_lengths) + 1):
        first, *others = (
            decoder.compute_logits(decoder.decode_step(tokens)[0]).float().log_softmax(1)
            for decoder in decoders
        )
        log_probs = sum(others, first)
        log_probs[:, PAD] = -math.inf
        maxima[active_sentences] = torch.maximum(maxima[active_sentences], log_probs)
        tokens = log_probs.argmax(1)
        remaining = ((tokens != EOS) & (step < limits[active_sentences])).nonzero()[:, 0]
        if not len(remaining):
            break
        if len(remaining) < len(active_sentences):
            active_sentences, tokens = active_sentences[remaining], tokens[remaining]
            for decoder in decoders:
                decoder.reorder_state(remaining, remaining)
    return maxima
