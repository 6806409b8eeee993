"""Conversion between Simplified and Traditional Chinese."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.hanzi.script_conversion import TO_SIMPLIFIED, choose_conversion, convert


def test_conversion_follows_training_text():
    traditional, simplified = ["這裡為什麼"] * 97, ["这里为什么"] * 3
    conversion = choose_conversion(traditional + simplified, "auto")
    assert convert("这里为什么", conversion) == "這裡為什麼"
    assert convert("云何為菩薩", conversion) == "云何為菩薩"
    assert choose_conversion(traditional + simplified * 10, "auto") == TO_SIMPLIFIED
    assert choose_conversion(traditional, "keep") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他看著我。", "他看着我。"),
        ("別著急，他們帶著書。", "别着急，他们带着书。"),
        ("這位著名學者著有《論語》，成績顯著。", "这位著名学者著有《论语》，成绩显著。"),
        ("衣服乾了嗎", "衣服干了吗"),
        ("乾杯", "干杯"),
        ("以後", "以后"),
        ("赵乾说这本書很好", "赵乾说这本书很好"),
    ],
)
def test_traditional_text_is_simplified(text, expected):
    assert convert(text, TO_SIMPLIFIED) == expected


@pytest.mark.parametrize(
    "text",
    ["赵乾是我的朋友。", "王乾是我的朋友。", "毕昇发明了活字。", "土著", "王力著", "他著有三本书"],
)
def test_simplified_text_is_unchanged(text):
    assert convert(text, TO_SIMPLIFIED) == text


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF) | st.sampled_from("著a ")))
def test_simplification_preserves_length(text):
    assert len(convert(text, TO_SIMPLIFIED)) == len(text)


def test_format_1_conversion_is_unchanged():
    assert convert("赵乾看著我", "t2s") == "赵干看著我"
