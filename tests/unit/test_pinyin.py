"""Transliteration of untranslated words."""

import pytest

from fairseq_stroke.hanzi.pinyin import transliterate_word


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *[("曾志远", "Zengzhiyuan"), ("單文博", "Shanwenbo"), ("仇英", "Qiuying")],
        *[("尉迟恭", "Yuchigong"), ("单位", "Danwei"), ("曾经", "Cengjing")],
        *[("单身汉", "Danshenhan"), ("区块链", "Qukuailian"), ("绿", "Lü"), ("iOS", "iOS")],
    ],
)
def test_surname_reading_applies_only_to_names(word, expected):
    assert transliterate_word(word) == expected
