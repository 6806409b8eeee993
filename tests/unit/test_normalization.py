"""Source normalization, and its agreement with span detection."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.tokenizers.sentence_splitting import split_clauses, split_sentences
from fairseq_stroke.tokenizers.spans import find_spans
from support import get_shared_path, read_lines

FRAGMENTS = [
    *[
        "1",
        "250",
        "１",
        "２５０",
        "https://a.com/",
        "www.",
        "ｈｔｔｐ：／／",
        "id=",
        "<b>",
        "%s",
        "Mr",
    ],
    *'，,。.：:？?！（）()…-/ "“”#万三十至多的aeＡ²½①⑴㎡℃™‼👍❤🏽🇨⻢¨་།',
    *"\u200b\u200d\ufe0f\u20e3\u0301\u00a0\x01",
]
LINES = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join)


def test_only_source_is_folded():
    text = "Ａ３\u200b⻢⼤\uf900\ufe0f\u00ad，"
    assert normalize_source(text) == "A3马大\u8c48,"
    assert normalize_target(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10²和1½和①2和H₂O和Go™", "10²和1½和①2和H₂O和Go™"),
        ("50㎡", "50m²"),
        ("1，250", "1, 250"),
        ("１，２５０", "1,250"),
        ("1\u200b250", "1250"),
        ("2019，20人", "2019,20人"),
        ("见https://a.com/x，Anna说", "见https://a.com/x ,Anna说"),
        ("见https://a.com/x，他说", "见https://a.com/x,他说"),
        ("ｈｔｔｐｓ：／／ａ．ｃｏｍ／？ｑ＝１", "https://a.com/?q=1"),
        ("❤\ufe0f👩\u200d💻1\ufe0f\u20e3好\u200d", "❤\ufe0f👩\u200d💻1\ufe0f\u20e3好"),
    ],
)
def test_numbers_urls_and_emoji_survive(text, expected):
    assert normalize_source(text) == expected


def test_ordinary_text_gets_plain_nfkc():
    for line in read_lines(get_shared_path("data/zh-bo/mitra/test.zh")):
        assert normalize_source(line) == " ".join(unicodedata.normalize("NFKC", line).split())


def test_full_width_file_equals_clean_file():
    full_width, clean = (
        list(map(normalize_source, read_lines(get_shared_path(f"inputs/{name}.zh"))))
        for name in ("same/full-width", "clean")
    )
    assert full_width == clean


@settings(max_examples=500)
@given(LINES, st.booleans())
def test_normalization_is_idempotent_and_keeps_spans(line, protect_latin_words):
    normalized = normalize_source(line)
    assert normalize_source(normalized) == normalized
    raw_spans, spans = (find_spans(text, protect_latin_words) for text in (line, normalized))
    assert [(span.text, span.kind) for span in raw_spans] == [
        (normalized[span.start : span.end], span.kind) for span in spans
    ]
    offsets = [0, *(offset for span in raw_spans for offset in (span.start, span.end)), len(line)]
    assert offsets == sorted(offsets)


@pytest.mark.parametrize("split_text", [split_sentences, split_clauses])
@settings(max_examples=200)
@given(line=LINES)
def test_splitting_covers_text_and_keeps_spans(split_text, line):
    text = normalize_source(line)
    spans = find_spans(text)
    ranges = split_text(text, spans)
    assert "".join(text[start:end] for start, end in ranges).replace(" ", "") == text.replace(
        " ", ""
    )
    for span in spans:
        assert any(start <= span.start and span.end <= end for start, end in ranges)
