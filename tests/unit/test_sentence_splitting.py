"""Splitting of text into sentences and clauses. In each example, | marks a boundary."""

import pytest

from fairseq_stroke.tokenizers.sentence_splitting import split_clauses, split_sentences
from fairseq_stroke.tokenizers.spans import find_spans


def assert_boundaries(split_text, example, protect_latin_words=True):
    text = example.replace("|", "")
    ranges = split_text(text, find_spans(text, protect_latin_words))
    expected = [part.strip() for part in example.split("|")]
    assert [text[start:end] for start, end in ranges] == expected


@pytest.mark.parametrize(
    "example",
    [
        "下雨了。|我很冷!|你呢?!|好.|是的",
        "见https://a.example/b?c=1。|答案是3.5。|他在U.S.工作。",
        "“你找谁?”他问。|她说:“你好。”|我们走了。",
        '"你好。"|"再见。"他对我说。',
        "他喊了一声“救命!”就跑了。|我看了《你好!世界》(真的!)两遍。",
        "我......我走了!👍|<b>好。</b>|嗯。。。对。",
        "1. 安装。|2.运行。",
        "它是 'strict'。|以 . 开头,或用 '?' 匹配。",
        "「行こう。」と彼は言った。|雨だ。",
        '"ང་ཡིན།" ཁོས་བཤད།| ང་ཡིན། ཞེས་ཟེར།',
        "ང་དང་། ཁོང་ཡིན། །|ཁོང་རེད།| ང་ཡིན།",
    ],
)
def test_sentences(example):
    assert_boundaries(split_sentences, example)


@pytest.mark.parametrize(
    "example",
    [
        "Dr. J. Smith paid $1.50, e.g. in the U.S. Army.| No. 5 won.| I am 25.| Why?",
        '"Who?" he asked.| "Me!" Anna said.| Wait... what?| See os.path.',
        "Er kam am 3. Oktober.| Sie nicht.",
    ],
)
def test_latin_sentences(example):
    assert_boundaries(split_sentences, example, protect_latin_words=False)


def test_clauses():
    assert_boundaries(split_clauses, "他说:|“Anna、|Boris有1,250元,|14:35到;|好。”|走吧。")
