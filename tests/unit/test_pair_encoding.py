"""Placeholders in training pairs."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.data.placeholders import PLACEHOLDER_PATTERN, PLACEHOLDERS, is_placeholder
from fairseq_stroke.data.span_policy import SpanPolicy
from fairseq_stroke.preprocessing.pair_encoding import PairEncoder, train_pair_encoder
from fairseq_stroke.tokenizers.text_processor import TextProcessor

SOURCE = TextProcessor("zh", "jieba", apply_nfkc=True)
TARGETS = [
    TextProcessor("en", "sentencepiece").train_tokenizer(["it is 1. (see 21), a1"] * 9, 9, 290),
    TextProcessor("en", "words"),
    TextProcessor("en", "syllables"),
]


class Rows(list):
    def sample_rows(self, size):
        return self[:size]


def name_placeholders(tokens):
    return " ".join(PLACEHOLDERS.get(token, token) for token in tokens)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.segmentation)
@given(
    st.sampled_from(["", "is ", "(", '"', "$"]),
    st.integers(0, 9999),
    st.sampled_from(["", ".", "),", " a", "th"]),
)
def test_placeholder_is_one_token_whatever_surrounds_it(target, prefix, number, suffix):
    text = f"{prefix}{number}{suffix}"
    sides = PairEncoder(SOURCE, target, SpanPolicy()).encode_pair(f"答案是{number}。", text, True)
    (placeholder,), (same,) = (list(filter(is_placeholder, tokens)) for tokens in sides)
    assert placeholder == same
    assert PLACEHOLDER_PATTERN.sub(str(number), target.decode(sides[1])) == text


def test_spans_that_targets_translate_are_not_protected():
    rows = Rows(
        [("我有3个。", "I have three."), ("他有3个。", "He has three."), ("有3元。", "3 yuan.")]
    )
    encoder = train_pair_encoder(rows, SOURCE, TARGETS[1])
    source, _ = encoder.encode_pair("11月有3个和3元和4个", "", False)
    assert name_placeholders(source) == "<number0> 有 3 个 和 <number1> 元 和 <number2> 个"


def test_corpus_without_spans_still_trains_placeholders():
    rng = random.Random(0)
    nouns = {
        chr(0x4E20 + 2 * index) * 2: f"noun{chr(97 + index // 26)}{chr(97 + index % 26)}"
        for index in range(150)
    }
    pairs = [rng.sample(sorted(nouns), 2) for _ in range(2000)]
    rows = Rows((f"{a} 的 {b}", f"the {nouns[b]} of {nouns[a]}.") for a, b in pairs)
    source = TextProcessor("xx", "spaces", apply_nfkc=True)
    encoder, seen = train_pair_encoder(rows, source, TARGETS[1]), set()
    for row in rows:
        source_tokens, target_tokens = encoder.encode_pair(*row, True)
        placeholders = sorted(filter(is_placeholder, source_tokens))
        assert placeholders == sorted(filter(is_placeholder, target_tokens))
        if len(source_tokens) == 3 and is_placeholder(source_tokens[2]):
            assert target_tokens[1] == source_tokens[2]  # It replaces the aligned word.
        seen.update(placeholders)
    assert seen == set(PLACEHOLDERS)
