"""Beam search against fairseq's generator, and its stopping rule and constraints."""

import math
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from fairseq import search
from fairseq.sequence_generator import SequenceGenerator
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.data.placeholders import PLACEHOLDERS
from fairseq_stroke.decoding import beam_search
from fairseq_stroke.decoding.beam_search import SearchBatch, SearchOptions, run_beam_search
from fairseq_stroke.decoding.constraints import (
    LOOP_NGRAM_ORDER,
    ConstraintBuilder,
    SentenceConstraints,
)
from fairseq_stroke.decoding.fairseq_search import run_fairseq_search
from fairseq_stroke.decoding.shortlist import SHORTLIST_SIZE
from fairseq_stroke.decoding.source_encoding import SourceSentence
from fairseq_stroke.kernels.backends.cpu import CpuBackend
from networks import build_fairseq_model, build_rnn, generate_batch


def build_ensemble(kinds, vocab_size):
    """Models some of whose hypotheses end early, and some at the length limit."""
    models = []
    for seed, kind in enumerate(kinds.split("+")):
        if kind in ("gru", "rnn_lstm", "plain"):
            attention = "none" if kind == "plain" else "additive"
            cell = "lstm" if kind == "rnn_lstm" else "gru"
            model = build_rnn(cell, 3, vocab_size, seed, attention_kind=attention)
            weight = model.decoder.network.output.weight.data
            weight[EOS] = weight.abs().amax(0) * 0.6
        else:
            model = build_fairseq_model(kind, vocab_size, seed)
            if kind == "lstm":  # Its initial distribution is so flat that scores would tie.
                for parameter in model.parameters():
                    parameter.data *= 6
            if kind.startswith("transformer"):
                model.decoder.output_projection.weight.data[EOS] *= 4
        models.append(model.eval())
    return models


def build_batch(models, source_lengths, max_lengths, constraints=None, restricted_ids=()):
    vocab_size = len(models[0].decoder.dictionary)
    inputs = generate_batch(source_lengths, [1] * len(source_lengths), vocab_size)["net_input"]
    del inputs["prev_output_tokens"]
    if not any(hasattr(model, "source_features") for model in models):
        inputs = {name: inputs[name] for name in ("src_tokens", "src_lengths")}
    constraints = constraints or [SentenceConstraints()] * len(source_lengths)
    restricted_ids = np.array(restricted_ids, int)
    return SearchBatch([inputs] * len(models), max_lengths, constraints, restricted_ids, vocab_size)


@pytest.mark.parametrize(
    "options",
    [
        {"beam_size": 1},
        {"beam_size": 4},
        {"beam_size": 10, "len_penalty": 0.6},
        {"beam_size": 3, "min_len": 4, "unk_penalty": 0.5, "temperature": 0.7},
        {"beam_size": 5, "len_penalty": 0, "max_len_b": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "kinds",
    [
        *("gru", "rnn_lstm", "gru+rnn_lstm", "plain", "lstm", "fconv"),
        *("transformer_small", "transformer_stroke_plus_small+gru"),
    ],
)
@pytest.mark.parametrize("vocab_size", [30, 1500])
def test_plain_search_matches_fairseq(options, kinds, vocab_size, monkeypatch):
    monkeypatch.setattr(CpuBackend, "search_block_size", 20_000)
    models = build_ensemble(kinds, vocab_size)
    stock = SequenceGenerator(models, models[0].decoder.dictionary, **{"max_len_b": 9} | options)
    batch = build_batch(models, [6, 6, 6, 5, 4, 3, 2, 1], [stock.max_len_b] * 8)
    expected = stock.generate(models, {"net_input": batch.net_inputs[0]})
    penalties = stock.len_penalty, stock.unk_penalty, stock.temperature
    search_options = SearchOptions(
        stock.beam_size, stock.min_len, *penalties, keep_attention=True, stop_early=True
    )
    actual = run_beam_search(models, batch, search_options)
    keys = ("tokens", "score", "positional_scores", "attention")
    assert_close(
        [[list(map(torch.as_tensor, vars(r).values())) for r in results] for results in actual],
        [[[h[key] for key in keys] for h in hypotheses] for hypotheses in expected],
        atol=1e-4,
        rtol=1e-4,
    )


class ScriptedDecoder:
    """Emits tokens 4, 5, ..., 11 with probability 0.9 each, or else </s>, and then </s>."""

    compute_logits = staticmethod(torch.clone)

    def decode_step(self, tokens):
        probs = torch.full((len(tokens), 30), 1e-9)
        probs[:, EOS] = 0.1
        following = torch.where(tokens == EOS, 4, torch.where(tokens == 11, EOS, tokens + 1))
        return probs.scatter_(1, following[:, None].clamp(max=29), 0.9).log(), None

    def reorder_state(self, backpointers, remaining_indices):
        pass


def test_search_continues_while_an_open_hypothesis_is_ahead(monkeypatch):
    monkeypatch.setattr(beam_search, "build_incremental_decoder", lambda *_: ScriptedDecoder())
    models = build_ensemble("gru", 30)
    batch = build_batch(models, [2], [20])
    ((truncated, *_),) = run_beam_search(models, batch, SearchOptions(3, stop_early=True))
    ((best, *_),) = run_beam_search(models, batch, SearchOptions(3))
    assert truncated.tokens.tolist() == [4, 5, 6, EOS]
    assert best.tokens.tolist() == [*range(4, 12), EOS]
    assert best.score == pytest.approx(8 * math.log(0.9) / 9, abs=1e-4)


RESTRICTED_IDS = range(10, 22)
CONSTRAINTS = st.builds(
    SentenceConstraints,
    st.dictionaries(st.integers(10, 17), st.integers(1, 2), max_size=4),
    st.frozensets(st.integers(18, 21)),
)


@pytest.fixture(scope="module")
def eager_model():
    """It prefers the restricted tokens, and ends readily."""
    (model,) = build_ensemble("gru", 1500)
    model.decoder.network.output.bias.data[[EOS, *RESTRICTED_IDS]] += 8
    return model


@pytest.mark.parametrize("mode", ["greedy", "beam", "shortlist", "sampling"])
@settings(max_examples=15)
@given(constraints=st.lists(CONSTRAINTS, min_size=3, max_size=3))
def test_each_placeholder_occurs_exactly_as_required(eager_model, mode, constraints):
    models, dictionary = [eager_model], eager_model.decoder.dictionary
    constraints = [
        replace(item, predecessors=dict(pairwise(item.required_counts))) for item in constraints
    ]
    batch = build_batch(models, [4, 2, 3], [30] * 3, constraints, RESTRICTED_IDS)
    if mode == "sampling":
        stock = SequenceGenerator(
            models, dictionary, 3, search_strategy=search.Sampling(dictionary)
        )
        all_results = run_fairseq_search(stock, batch, {})
    else:
        options = SearchOptions(1 if mode == "greedy" else 3, use_shortlist=mode == "shortlist")
        all_results = run_beam_search(models, batch, options)
    for sentence, results in zip(constraints, all_results, strict=True):
        assert results
        for result in results:
            counts = Counter(result.tokens.tolist())
            restricted = {i: counts[i] for i in set(RESTRICTED_IDS) - sentence.allowed_ids}
            assert +Counter(restricted) == sentence.required_counts
            tokens = result.tokens.tolist()
            for token, predecessor in sentence.predecessors.items():
                assert tokens.index(predecessor) < tokens.index(token)


@pytest.mark.parametrize(
    ("connector", "expected"),
    [("吨 增至", {1: 0}), ("页 到 第", {1: 0}), ("吨 , 得到", {}), ("月 的", {})],
)
def test_only_range_bounds_are_ordered(connector, expected):
    placeholders = list(PLACEHOLDERS)[:2]
    words = [placeholders[0], *connector.split(), placeholders[1]]
    spans = {0: (placeholders[0], "300"), len(words) - 1: (placeholders[1], "450")}
    builder = ConstraintBuilder(placeholders, has_placeholders=True, block_loops=False)
    assert builder.build_constraints(SourceSentence(words, spans)).predecessors == expected


@pytest.mark.parametrize("max_count", [1, 3])
def test_ngram_repeats_are_limited(max_count):
    (model,) = build_ensemble("gru", 30)
    model.decoder.network.output.bias.data[[7, EOS]] += torch.tensor([9.0, -9.0])

    def count_max_repeats(max_ngram_count):
        constraints = [SentenceConstraints(max_ngram_count=max_ngram_count)] * 2
        results = run_beam_search(
            [model], build_batch([model], [3, 2], [25] * 2, constraints), SearchOptions(3)
        )
        tokens = results[0][0].tokens.tolist()
        return max(
            Counter(zip(*(tokens[i:] for i in range(LOOP_NGRAM_ORDER)), strict=False)).values()
        )

    assert count_max_repeats(0) > 10
    assert count_max_repeats(max_count) == max_count


@pytest.mark.parametrize("kinds", ["gru", "plain", "gru+rnn_lstm"])
def test_shortlist_search_equals_full_search_over_the_shortlist(kinds):
    """The reference takes one sentence at a time, and merges the omitted tokens into PAD."""
    models, max_lengths = build_ensemble(kinds, 1500), [9, 3, 9, 9, 5, 9]
    batch, options = build_batch(models, [6, 2, 5, 1, 6, 3], max_lengths), SearchOptions(4)
    actual = run_beam_search(models, batch, replace(options, use_shortlist=True))
    for row, max_length in enumerate(max_lengths):
        inputs = {name: tensor[row : row + 1] for name, tensor in batch.net_inputs[0].items()}
        narrowed, omitted_ids = deepcopy(models), find_omitted_ids(models, inputs, max_length)
        for model in narrowed:
            weight, bias = (p.data for p in model.decoder.network.output.parameters())
            weight[PAD] = weight[omitted_ids].mean(0)
            bias[PAD] = bias[omitted_ids].mean() + math.log(len(omitted_ids))
            bias[omitted_ids] = -1e9
        single = replace(
            batch,
            net_inputs=[inputs] * len(models),
            max_lengths=[max_length],
            constraints=batch.constraints[:1],
        )
        (expected,) = run_beam_search(narrowed, single, options)
        pairs = [[(r.tokens, r.score) for r in results] for results in (actual[row], expected)]
        assert_close(*pairs, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def find_omitted_ids(models, inputs, max_length):
    prefix = [EOS]
    for _ in range(max_length):
        net_input = inputs | {"prev_output_tokens": torch.tensor([prefix])}
        log_probs = sum(model(**net_input)[0][0].log_softmax(1) for model in models)
        log_probs[:, PAD] = -torch.inf
        prefix.append(int(log_probs[-1].argmax()))
        if prefix[-1] == EOS:
            break
    return log_probs[:, 256:].amax(0).argsort(descending=True)[SHORTLIST_SIZE - 256 :] + 256
