"""Adapters that run each kind of model one target token at a time, for beam search."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from fairseq.models import FairseqEncoderDecoderModel
from fairseq.models.transformer import TransformerModel
from fairseq.sequence_generator import EnsembleModel
from torch import Tensor

from fairseq_stroke.models.inputs import NetInput
from fairseq_stroke.models.rnnsearch import RNNsearchModel
from fairseq_stroke.models.transformer import StrokeTransformerModel


class IncrementalDecoder(Protocol):
    """A model's decoder state for one batch. The first step has one hypothesis a sentence.

    Attributes:
        compute_logits: Maps the features of `decode_step` to shape (batch * beam, vocab_size).
    """

    compute_logits: Callable[[Tensor], Tensor]

    def decode_step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        """Feed `tokens`, shape (batch * beam,).

        Returns:
            The features, shape (batch * beam, feature_dim), and the attention weights, whose last
            dimension is the source words, or None if the model has no attention.
        """

    def reorder_state(self, backpointers: Tensor, remaining_indices: Tensor | None) -> None:
        """Continue from the hypotheses `backpointers`, shape (new_batch * beam,).

        `remaining_indices` lists the unfinished sentences, or is None if none has just finished.
        """


def build_incremental_decoder(
    model: FairseqEncoderDecoderModel, net_input: NetInput
) -> IncrementalDecoder:
    """Run the encoder of `model` on `net_input`, and return the fastest adapter for its decoder."""
    if isinstance(model, RNNsearchModel):
        return _RecurrentDecoder(model, net_input)
    if (
        type(model) in (TransformerModel, StrokeTransformerModel)
        and model.decoder.adaptive_softmax is None
        and not model.cfg.no_cross_attention
    ):
        return _TransformerDecoder(model, net_input)
    return _GenericDecoder(model, net_input)


class _RecurrentDecoder:
    """All hypotheses of a sentence share one attention cache."""

    def __init__(self, model: RNNsearchModel, net_input: NetInput) -> None:
        self._network = model.decoder.network
        self._cache, self._state = self._network.init_state(**model.encoder(**net_input))
        self.compute_logits = self._network.output.get_kernel()

    def decode_step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        features, weights, self._state = self._network.forward(
            tokens[None], self._cache, self._state
        )
        return features[0], weights

    def reorder_state(self, backpointers: Tensor, remaining_indices: Tensor | None) -> None:
        if remaining_indices is not None:
            self._cache = self._cache.select_sentences(remaining_indices)
        self._state = tuple([tensor.index_select(0, backpointers) for tensor in self._state])


class _TransformerDecoder:
    def __init__(self, model: TransformerModel, net_input: NetInput) -> None:
        self._model = model
        self._encoder_out = model.encoder(**net_input)
        self._caches: dict[str, dict[str, Tensor | None]] = {}
        self._prefixes = net_input["src_tokens"][:, :0]
        self.compute_logits = model.decoder.output_layer

    def decode_step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        self._prefixes = torch.cat([self._prefixes, tokens[:, None]], 1)
        features, extra = self._model.decoder.extract_features(
            self._prefixes, self._encoder_out, self._caches
        )
        return features[:, 0], extra["attn"][0]

    def reorder_state(self, backpointers: Tensor, remaining_indices: Tensor | None) -> None:
        if remaining_indices is None and len(backpointers) == len(self._prefixes):
            self._model.decoder.reorder_incremental_state_scripting(self._caches, backpointers)
        else:  # fairseq would keep stale source keys whenever the row count stays the same.
            encoder = self._model.encoder
            self._encoder_out = encoder.reorder_encoder_out(self._encoder_out, backpointers)
            for cache in self._caches.values():
                for name, tensor in cache.items():
                    cache[name] = None if tensor is None else tensor.index_select(0, backpointers)
        self._prefixes = self._prefixes[backpointers]


class _GenericDecoder:
    """Any other model, through the calls that fairseq's generator makes.

    Such a model's caches may assume that the beam size never changes, so the first step is
    repeated for each hypothesis once that size is known.
    """

    def __init__(self, model: FairseqEncoderDecoderModel, net_input: NetInput) -> None:
        self._ensemble = EnsembleModel([model])
        self._encoder_outs = self._ensemble.forward_encoder(net_input)
        self._states: list[dict[str, Any]] = [{}]
        self._prefixes = net_input["src_tokens"][:, :0]
        self.compute_logits: Callable[[Tensor], Tensor] = torch.clone

    def decode_step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        self._prefixes = torch.cat([self._prefixes, tokens[:, None]], 1)
        log_probs, weights = self._ensemble.forward_decoder(
            self._prefixes, self._encoder_outs, self._states
        )
        return log_probs, None if weights is None else weights[:, None]

    def reorder_state(self, backpointers: Tensor, remaining_indices: Tensor | None) -> None:
        self._encoder_outs = self._ensemble.reorder_encoder_out(self._encoder_outs, backpointers)
        self._prefixes = self._prefixes[backpointers]
        if self._prefixes.size(1) > 1:
            self._ensemble.reorder_incremental_state(self._states, backpointers)
        else:
            self._states = [{}]
            self._ensemble.forward_decoder(self._prefixes, self._encoder_outs, self._states)
