"""Splitting a token sequence into sentences, for the phrase-based system."""

from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.tokenizers.token_splitting import split_token_sequence


@given(st.lists(st.sampled_from(["冰", "。", ",", "”", '"', ".", "a", "▁"]), max_size=400))
def test_ranges_cover_tokens_and_are_bounded(tokens):
    ranges = split_token_sequence(tokens, 20)
    assert [i for start, end in ranges for i in range(start, end)] == list(range(len(tokens)))
    assert all(0 < end - start <= 100 for start, end in ranges)


def test_closing_quotes_and_inner_dots_stay_in_their_sentence():
    tokens = "“ 你 找 谁 ? ” 用 os . path 吧 。 好 . 走".split()  # noqa: SIM905
    sentences = ["".join(tokens[start:end]) for start, end in split_token_sequence(tokens, 5)]
    assert sentences == ["“你找谁?”", "用os.path吧。", "好.", "走"]
    assert split_token_sequence(tokens, 20) == [(0, len(tokens))]
