"""Running fairseq's generator, for sampling and the other searches that `beam_search` lacks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from fairseq import search
from fairseq.models import FairseqEncoderDecoderModel
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_stroke.constants import EOS
from fairseq_stroke.decoding.beam_search import SearchBatch
from fairseq_stroke.decoding.constraints import build_tracked_tokens, mask_tracked_tokens
from fairseq_stroke.decoding.history import SearchResult


def supports_fast_search(generator: SequenceGenerator) -> bool:
    """Return whether `run_beam_search` implements everything that `generator` is set up to do."""
    return (
        type(generator.search) is search.BeamSearch
        and generator.repeat_ngram_blocker is None
        and generator.lm_model is None
        and getattr(generator, "token_indices_to_suppress", None) is None
        and generator.vocab_size > 2 * generator.beam_size + EOS + 1
        and all(isinstance(model, FairseqEncoderDecoderModel) for model in generator.model.models)
    )


def run_fairseq_search(
    generator: SequenceGenerator, batch: SearchBatch, guidance: Mapping[str, Tensor]
) -> list[list[SearchResult]]:
    """Translate `batch` with `generator`, under the batch's placeholder and digit constraints.

    Args:
        generator: fairseq's generator. Its length limit is overwritten.
        batch: The sentences.
        guidance: The `prefix_tokens` and `constraints` arguments of `generator.generate`.
    """
    models = generator.model.models
    generator.max_len_a, generator.max_len_b = 0, max(batch.max_lengths)
    # fairseq passes one input to all encoders, but each model has its own source features.
    generator.model.forward_encoder = lambda _: [
        model.encoder.forward_torchscript(net_input)
        for model, net_input in zip(models, batch.net_inputs, strict=True)
    ]
    # Prefixes and lexical constraints force tokens themselves, which a mask could contradict.
    if len(batch.restricted_ids) and not guidance:
        generator.search.step = _ConstrainedStep(generator.search.step, batch)
    try:
        results = generator.generate(models, {"net_input": batch.net_inputs[0]}, **guidance)
    finally:
        del generator.model.forward_encoder
        vars(generator.search).pop("step", None)
    return [list(map(convert_fairseq_hypothesis, hypotheses)) for hypotheses in results]


def convert_fairseq_hypothesis(hypothesis: Mapping[str, Any]) -> SearchResult:
    """Convert one `hypothesis` that a fairseq generator returned."""
    attention = hypothesis["attention"]
    has_attention = attention is not None and attention.numel()
    return SearchResult(
        hypothesis["tokens"].cpu().numpy(),
        float(hypothesis["score"]),
        hypothesis["positional_scores"].float().cpu().numpy(),
        attention.float().cpu().numpy() if has_attention else None,
    )


class _ConstrainedStep:
    """Wraps `Search.step`, and first masks the tokens that the constraints forbid."""

    def __init__(self, step: Any, batch: SearchBatch) -> None:
        self._step = step
        self._restricted_ids = batch.restricted_ids
        self._max_length = max(batch.max_lengths)
        self._tracked_ids, self._required_counts, self._predecessor_columns = build_tracked_tokens(
            batch.constraints
        )

    def __call__(
        self, step: int, log_probs: Tensor, scores: Tensor, prefixes: Tensor, sentences: Tensor
    ) -> Any:
        if step < self._max_length:  # At the limit, fairseq allows only </s>.
            batch_size, beam, _ = log_probs.shape
            indices = sentences.cpu().numpy()
            tracked_ids = self._tracked_ids[indices][:, None]
            tokens = prefixes[:, 1:].cpu().numpy().reshape(batch_size, beam, 1, step)
            used_counts = (tokens == tracked_ids[..., None]).sum(-1)
            remaining_counts = self._required_counts[indices][:, None] - used_counts
            columns = torch.as_tensor(np.repeat(tracked_ids, beam, 1), device=log_probs.device)
            tracked = mask_tracked_tokens(
                log_probs.gather(2, columns).float().cpu().numpy(),
                remaining_counts,
                self._predecessor_columns[indices],
            )
            log_probs[:, :, self._restricted_ids] = -math.inf
            log_probs.scatter_(2, columns, torch.as_tensor(tracked).to(log_probs))
        return self._step(step, log_probs, scores, prefixes, sentences)
