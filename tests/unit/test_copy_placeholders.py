"""The four placeholders of --literals copy, in training targets."""

from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.data.copy_placeholders import (
    PLACEHOLDER_SUBWORDS,
    assign_placeholders,
    insert_placeholders,
)
from fairseq_stroke.tokenizers.text_processor import TextProcessor

TARGET = TextProcessor("en", "sentencepiece").train_tokenizer(
    ["an ant and 12 ants (not 21)"] * 9, 9, 290
)
TOKENS = ["an", "ant", "12", "1", "3.12", "C++", "Zoë", "40%"]


@given(
    st.lists(st.sampled_from(TOKENS), max_size=len(PLACEHOLDER_SUBWORDS)),
    st.lists(st.sampled_from([*TOKENS, " ", " ", "(", "s", "冰"]), max_size=12),
    st.integers(0, 9),
)
def test_target_with_placeholders_round_trips(tokens, parts, sentence_length):
    text, indices = " ".join("".join(parts).split()), assign_placeholders(tokens, sentence_length)
    originals = {PLACEHOLDER_SUBWORDS[index]: token for token, index in indices.items()}
    subwords = insert_placeholders(TARGET.encode(text), indices)
    assert TARGET.decode([originals.get(subword, subword) for subword in subwords]) == text


def test_only_whole_words_are_replaced():
    subwords = ["▁ant", "s", "▁and", "▁an", "t", "▁(", "ant", ")", "▁12", "1"]
    placeholder = PLACEHOLDER_SUBWORDS[2]
    expected = ["▁ant", "s", "▁and", "▁", placeholder, "▁(", placeholder, ")", "▁12", "1"]
    assert insert_placeholders(subwords, {"ant": 2, "12": 3}) == expected
    assert insert_placeholders(["▁1", "2."], {"12": 2}) == ["▁", placeholder, "."]
