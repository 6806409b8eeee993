"""Constrained beam search.

fairseq's generator copies the encoder output for each hypothesis at each step, and makes many
passes over the scores. Here a sentence's hypotheses share one cache, and the bookkeeping is in
NumPy, whose calls on small arrays cost a fraction of torch's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from fairseq.models import FairseqEncoderDecoderModel

from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.decoding.candidates import Candidates, TopKSelector
from fairseq_stroke.decoding.constraints import (
    SentenceConstraints,
    build_tracked_tokens,
    count_ngram_occurrences,
    mask_tracked_tokens,
)
from fairseq_stroke.decoding.history import BeamHistory, SearchResult
from fairseq_stroke.decoding.incremental_decoders import build_incremental_decoder
from fairseq_stroke.decoding.shortlist import SHORTLIST_SIZE, Shortlist
from fairseq_stroke.models.inputs import NetInput

PLACEHOLDER_BONUS = 2.0
"""Added for each placeholder when open hypotheses are ranked. Without it, hypotheses that postpone
a required placeholder would displace those that have already paid for it."""
_LOOP_PENALTY = 1e4


@dataclass(frozen=True)
class SearchOptions:
    """The settings of a beam search.

    Attributes:
        beam: The number of open hypotheses for each sentence.
        min_length: The fewest tokens before </s>.
        length_penalty: The exponent of the length that divides a finished hypothesis's score.
        unk_penalty: The amount subtracted from the log-probability of <unk>.
        temperature: The divisor of the logits.
        keep_attention: Whether the results include attention weights.
        use_shortlist: Whether to restrict each sentence to its likely tokens.
        stop_early: Use fairseq's rule, which stops once `beam` hypotheses have finished, even if
            an open one scores better.
    """

    beam: int
    min_length: int = 1
    length_penalty: float = 1.0
    unk_penalty: float = 0.0
    temperature: float = 1.0
    keep_attention: bool = False
    use_shortlist: bool = False
    stop_early: bool = False


@dataclass(frozen=True)
class SearchBatch:
    """The sentences to translate.

    Attributes:
        net_inputs: For each model, its encoder's arguments.
        max_lengths: For each sentence, the most tokens before </s>.
        constraints: For each sentence, what its translation must and may contain.
        restricted_ids: The tokens that are forbidden unless `constraints` lists them.
        vocab_size: The number of logits. fairseq's --post-process makes the dictionary grow.
    """

    net_inputs: Sequence[NetInput]
    max_lengths: Sequence[int]
    constraints: Sequence[SentenceConstraints]
    restricted_ids: np.ndarray
    vocab_size: int


def run_beam_search(
    models: Sequence[FairseqEncoderDecoderModel], batch: SearchBatch, options: SearchOptions
) -> list[list[SearchResult]]:
    """Translate `batch` with the ensemble `models` under `options`.

    Returns:
        For each sentence, up to `options.beam` results, best first. A result lacks a required
        placeholder only if it reached its maximum length.
    """
    with torch.inference_mode():
        return _BeamSearch(models, batch, options).run()


class _BeamSearch:
    """Arrays have one row for each unfinished sentence, and shrink as sentences finish."""

    def __init__(
        self,
        models: Sequence[FairseqEncoderDecoderModel],
        batch: SearchBatch,
        options: SearchOptions,
    ) -> None:
        self._options = options
        self._device = batch.net_inputs[0]["src_tokens"].device
        self._decoders = list(map(build_incremental_decoder, models, batch.net_inputs))
        batch_size = len(batch.max_lengths)
        self._active_sentences = np.arange(batch_size)
        self._max_lengths = np.array(batch.max_lengths)
        self._max_ngram_counts = np.array([item.max_ngram_count for item in batch.constraints])
        self._blocks_loops = bool(self._max_ngram_counts.any())
        self._tracked_ids, required_counts, self._predecessor_columns = build_tracked_tokens(
            batch.constraints
        )
        self._remaining_counts = required_counts[:, None]
        self._scores = np.zeros((batch_size, 1), np.float32)
        self._history = BeamHistory(batch_size, options.length_penalty)
        self._results: list[list[SearchResult]] = [[] for _ in range(batch_size)]
        self._result_counts = np.zeros(batch_size, int)
        self._best_scores = np.full(batch_size, -np.inf)

        output_layers = [decoder.compute_logits for decoder in self._decoders]
        vocab_size, masked_ids = batch.vocab_size, batch.restricted_ids
        self._shortlist, self._tracked_columns = None, self._to_device(self._tracked_ids)
        if options.use_shortlist:
            layers = [model.decoder.network.output for model in models]
            self._shortlist = Shortlist(
                self._decoders, layers, batch.max_lengths, masked_ids, self._tracked_columns
            )
            output_layers, vocab_size = list(self._shortlist.output_layers), SHORTLIST_SIZE
            self._tracked_columns = self._shortlist.find_columns(self._tracked_columns)
            masked_ids = masked_ids[:0]  # The shortlist omits them.
        self._selector = TopKSelector(
            output_layers,
            vocab_size,
            self._to_device(np.append(masked_ids, PAD)),
            options.temperature,
            options.unk_penalty,
        )

    def run(self) -> list[list[SearchResult]]:
        tokens, step = np.full(len(self._active_sentences), EOS), 0
        while len(tokens):
            previous_tokens = self._to_device(tokens)
            outputs = [decoder.decode_step(previous_tokens) for decoder in self._decoders]
            weights = [output[1] for output in outputs if output[1] is not None]
            if self._options.keep_attention and weights:
                self._history.record_attention(weights)
            bonuses = self._compute_bonuses()
            candidates = self._selector.select_candidates(
                [features for features, _ in outputs],
                self._to_device(self._scores + bonuses),
                self._tracked_columns,
                2 * self._options.beam,
            )
            tokens = self._advance(*self._rank_candidates(candidates, bonuses, step), step)
            step += 1
        return [
            sorted(results, key=lambda result: -result.score)[: self._options.beam]
            for results in self._results
        ]

    def _compute_bonuses(self) -> np.ndarray:
        """Return each hypothesis's ranking bonus, relative to one that has all its placeholders."""
        missing_counts = self._remaining_counts.clip(0).sum(2, dtype=np.float32)
        return -PLACEHOLDER_BONUS * missing_counts

    def _rank_candidates(
        self, candidates: Candidates, bonuses: np.ndarray, step: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Merge the tracked and untracked candidates, and return the best 2 * beam.

        Returns:
            Their scores without bonus, history rows and tokens; each of shape (batch, 2 * beam).
        """
        batch_size, beam, column_count = self._remaining_counts.shape
        sentences = np.arange(batch_size)[:, None]
        tokens, ranking = candidates.tokens, candidates.scores
        if self._shortlist:
            tokens = self._shortlist.get_token_ids(tokens)
        rows = candidates.beam_indices + beam * sentences
        scores = ranking - bonuses.ravel()[rows]
        if self._blocks_loops:
            counts = count_ngram_occurrences(self._history.tokens, rows, tokens)
            if counts is not None:
                # A finite penalty keeps the search alive if every candidate is a loop.
                penalties = np.float32(_LOOP_PENALTY) * (counts >= self._max_ngram_counts[:, None])
                ranking, scores = ranking - penalties, scores - penalties

        log_probs = mask_tracked_tokens(
            candidates.tracked_log_probs, self._remaining_counts, self._predecessor_columns
        )
        if step < self._options.min_length:
            log_probs[:, :, 0] = -np.inf
        if (is_at_limit := step >= self._max_lengths).any():
            ranking[is_at_limit] = scores[is_at_limit] = log_probs[is_at_limit] = -np.inf
            log_probs[is_at_limit, :, 0] = candidates.tracked_log_probs[is_at_limit, :, 0]
        tracked_scores = log_probs + self._scores[:, :, None]
        earned = np.float32(PLACEHOLDER_BONUS) * (self._remaining_counts > 0)
        tracked_ranking = tracked_scores + bonuses[:, :, None] + earned
        tracked_rows = np.arange(batch_size * beam).repeat(column_count)

        def merge(untracked: np.ndarray, tracked: np.ndarray) -> np.ndarray:
            return np.concatenate([untracked, tracked.reshape(batch_size, -1)], 1)

        order = (-merge(ranking, tracked_ranking)).argsort(1)[:, : 2 * self._options.beam]
        return (
            merge(scores, tracked_scores)[sentences, order],
            merge(rows, tracked_rows)[sentences, order],
            merge(tokens, np.tile(self._tracked_ids, beam))[sentences, order],
        )

    def _advance(
        self, scores: np.ndarray, rows: np.ndarray, tokens: np.ndarray, step: int
    ) -> np.ndarray:
        """Finish the candidates that end, extend the others, and return their last tokens."""
        options, is_eos = self._options, tokens == EOS
        for index, rank in zip(
            *(is_eos & (scores > -np.inf))[:, : options.beam].nonzero(), strict=True
        ):
            if self._result_counts[index] < options.beam or not options.stop_early:
                result = self._history.finish_hypothesis(rows[index, rank], scores[index, rank])
                self._results[self._active_sentences[index]].append(result)
                self._result_counts[index] += 1
                self._best_scores[index] = max(self._best_scores[index], result.score)

        scores = np.where(is_eos, -np.inf, scores)
        is_unfinished = self._result_counts < options.beam
        if not options.stop_early:
            is_unfinished |= (
                scores.max(1) / (step + 1) ** options.length_penalty > self._best_scores
            )
        remaining = (is_unfinished & (step < self._max_lengths)).nonzero()[0]
        if not len(remaining):
            return remaining
        selected = (
            remaining[:, None],
            is_eos[remaining].argsort(1, kind="stable")[:, : options.beam],
        )
        self._scores, rows, tokens = scores[selected], rows[selected], tokens[selected]
        remaining_indices = None
        if len(remaining) < len(self._active_sentences):
            remaining_indices = self._select_sentences(remaining)
        counts = self._remaining_counts.reshape(-1, self._remaining_counts.shape[2])[rows]
        self._remaining_counts = counts - (self._tracked_ids[:, None] == tokens[:, :, None])
        backpointers = self._to_device(rows.ravel())
        for decoder in self._decoders:
            decoder.reorder_state(backpointers, remaining_indices)
        self._history.extend_hypotheses(rows.ravel(), tokens.ravel(), self._scores.ravel())
        return tokens.ravel()

    def _select_sentences(self, remaining: np.ndarray) -> torch.Tensor:
        """Keep only the sentences at the indices `remaining`, and return those on the device."""
        self._active_sentences = self._active_sentences[remaining]
        self._max_lengths = self._max_lengths[remaining]
        self._max_ngram_counts = self._max_ngram_counts[remaining]
        self._tracked_ids = self._tracked_ids[remaining]
        self._predecessor_columns = self._predecessor_columns[remaining]
        self._result_counts = self._result_counts[remaining]
        self._best_scores = self._best_scores[remaining]
        indices = self._to_device(remaining)
        self._tracked_columns = self._tracked_columns[indices]
        if self._shortlist:
            self._shortlist.select_sentences(indices)
        return indices

    def _to_device(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, device=self._device)
