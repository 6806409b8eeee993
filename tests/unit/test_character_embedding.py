"""The source embedding of the stroke_plus models, against its description."""

from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from fairseq_stroke.constants import EOS, UNK
from fairseq_stroke.features.characters import (
    CHARACTERS,
    CHARACTERS_PER_WORD,
    compute_stroke_features,
)
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.modules.positions import expand_words_to_characters, sum_attention_per_word
from networks import build_rnn


def compute_reference_features(strokes):
    edges = [
        sequence[index : index + 1] == stroke_class
        for sequence in (strokes, strokes[::-1])
        for index in range(8)
        for stroke_class in "12345"
    ]
    ngrams = ["".join(ngram)[::-1] for order in (2, 3) for ngram in product("12345", repeat=order)]
    counts = [sum(strokes.startswith(ngram, i) for i in range(len(strokes))) for ngram in ngrams]
    return [*edges, *counts]


@given(st.lists(st.text("12345", max_size=20), min_size=1, max_size=5))
def test_stroke_features_match_reference(sequences):
    expected = list(map(compute_reference_features, sequences))
    assert compute_stroke_features(sequences).tolist() == expected


def test_unseen_characters_differ_by_strokes():
    embedding = build_rnn(word_parts="characters").eval().encoder.embedding.features["characters"]
    vectors = embedding.embed_characters(torch.tensor([list(map(ord, "大丶wx😀"))]))[0]
    assert torch.pdist(vectors[:4]).min() > 0.1  # 大 is unseen, and has the strokes of the seen w.
    assert_close(vectors[4], vectors[3])  # Neither is seen or in the table.


@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=6), min_size=1), st.booleans())
def test_word_expansion_and_attention_sum_match_reference(sentences, left_pad):
    word_count, src_len = max(map(len, sentences)), max(map(sum, sentences)) + 1
    rows = [([0] * (word_count - len(row)), row) for row in sentences]
    characters_per_word = torch.tensor([pad + row if left_pad else row + pad for pad, row in rows])
    vectors = torch.rand(len(sentences), word_count, 2)
    source, is_word_start = expand_words_to_characters(vectors, characters_per_word, src_len)
    attention = torch.rand(len(sentences), 3, src_len) * ~source.padding_mask[:, None]
    word_attention = sum_attention_per_word(attention, source.word_end_offsets)
    for row, counts in enumerate(characters_per_word):
        mask = ~source.padding_mask[row]
        assert_close(source.vectors[row, mask], vectors[row].repeat_interleave(counts, 0))
        assert is_word_start[row, mask].tolist() == [i == 0 for n in counts for i in range(n)]
        sums = [part.sum(1) for part in attention[row][:, mask].split(counts.tolist(), 1)]
        assert_close(word_attention[row], torch.stack(sums, 1))


def test_han_words_get_one_position_per_character():
    feature = build_rnn(word_parts="characters").source_features["characters"]
    inputs = feature.extract_batch([["苹果", "Python", "T恤", ""], [None, None, "", ""]])
    assert inputs[CHARACTERS_PER_WORD].tolist() == [[2, 1, 2, 1], [0, 0, 1, 1]]
    assert inputs[CHARACTERS].tolist() == [list(map(ord, "苹果PT恤\0")), [0] * 6]


def test_word_dropout_follows_count_and_skips_eos():
    embedding = build_rnn(stroke_dim=0, word_dropout=3.0).encoder.embedding
    tokens = torch.tensor([[5, EOS]] * 4000)  # Each word of this dictionary has a count of 1.
    is_dropped = (embedding(tokens, {}).vectors == embedding.words.weight[UNK]).all(2)
    assert is_dropped.float().mean(0).tolist() == pytest.approx([3 / (3 + 1), 0], abs=0.03)
    assert_close(embedding.eval()(tokens, {}).vectors, embedding.words.weight[tokens])


def test_shuffled_table_permutes_sequences():
    table = StrokeTable.load_default()
    shuffled = table.shuffle_entries().entries
    assert shuffled.keys() == table.entries.keys()
    assert sorted(shuffled.values()) == sorted(table.entries.values())
    assert len(shuffled.items() & table.entries.items()) < 10
