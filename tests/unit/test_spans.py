"""Detection of protected spans, and of lines without source text."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.hanzi.numerals import find_number_values
from fairseq_stroke.tokenizers.sentence_splitting import split_clauses
from fairseq_stroke.tokenizers.source_text import contains_source_text
from fairseq_stroke.tokenizers.spans import Span, SpanKind, find_spans
from support import get_shared_path, read_lines

EXAMPLES = {
    SpanKind.NUMBER: [
        *["9041", "-7.5", "1,250,000", "17%", "3/4", "10²", "1½", "①", "$5", "5€", "30°C", "1e-5"],
        *["2031-04-17", "14:35", "3.12.1", "010-5550-0143", "+86 10 5550 0143", "10%-20%"],
        *["14亿", "3.5万", "1亿2000万", "3万5", "5000多万", "3至5万", "三万五千", "十四億"],
    ],
    SpanKind.WORD: [
        *["https://a.example/b?id=5&c=d", "https://a.example/wiki/北京_(b)", "www.a.example"],
        *["mei.lan_07@post.example", "/usr/bin/env", "C:\\Users\\a", "os.path.join()", "len(x)"],
        *["__init__", "--flag", "C++", "C#", "UTF-8", "5G", "2.x", "`x + 1`", "Zoë", "O'Neil"],
        *["New York Times", "J. K. Rowling", "%s", "%(name)d", "%Y-%m-%d", "{count}", "${x}"],
        "&amp;",
    ],
    SpanKind.MARKUP: [
        "<b>",
        "</b>",
        '<a href="x">',
        "<br/>",
        "👩\u200d💻",
        "👍🏽",
        "🇨🇳",
        "1\ufe0f\u20e3",
    ],
}
SPAN_EXAMPLES = [(text, kind) for kind, texts in EXAMPLES.items() for text in texts]
CONTEXTS = [("是", "。"), ("是", "."), ("（", "）"), ("“", "”"), ("是 ", " 的"), ("是", "，好")]


def find_span_texts(text, **options):
    return [span.text for span in find_spans(text, **options)]


@pytest.mark.parametrize(("text", "kind"), SPAN_EXAMPLES)
def test_span_is_whole_in_any_context(text, kind):
    for prefix, suffix in CONTEXTS:
        expected = Span(len(prefix), len(prefix + text), text, kind)
        assert find_spans(prefix + text + suffix) == [expected]


@given(st.lists(st.sampled_from(SPAN_EXAMPLES), max_size=12), st.sampled_from(["、", "。是"]))
def test_each_span_of_a_list_is_found(examples, separator):
    texts = [text for text, _ in examples]
    assert find_span_texts(separator.join(texts)) == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3月-5月，歼-20", ["3月", "5月", "20"]),
        ("2万-3万，5000至1万，3万5万", ["2万", "3万", "5000", "1万", "3万", "5万"]),
        ("1，250", ["1", "250"]),
        ("5千米，2019十大，3万5月", ["5", "2019", "3万", "5月"]),
        ("千万别去，万一，十万火急，三四万，几十万，成千上万，一百个，万分之一", []),
        ("Anna（CEO）和Boris", ["Anna", "CEO", "Boris"]),
        (
            "https://a.example/x，b（https://a.example）",
            ["https://a.example/x", "b", "https://a.example"],
        ),
        ("γ-CoV和2**5", ["CoV", "2**5"]),
        ("%s%d", ["%s", "%d"]),
    ],
)
def test_span_boundaries(text, expected):
    assert find_span_texts(text) == expected


def test_offsets_refer_to_raw_text():
    text = "……  Ｚoe\u0308有１\u200b２个❤\ufe0f。"
    spans = [(text[span.start : span.end], span.text) for span in find_spans(text)]
    assert spans == [("Ｚoe\u0308", "Zoë"), ("１\u200b２", "12"), ("❤\ufe0f", "❤\ufe0f")]


def test_latin_source_protects_only_non_words():
    text = "On the 5th, Zoë's well-known os.path (e.g. www.a.example) and/or iOS ran 3,5 km."
    expected = ["5", "os.path", "www.a.example", "iOS", "3,5"]
    assert find_span_texts(text, protect_latin_words=False) == expected


@pytest.mark.parametrize(
    "unit",
    ["1", "1,", "a ", "a.", "a-", "<a ", "www.(", "{", "三万", "1万", "。", "“好!", "`", "👍"],
)
def test_long_line_takes_linear_time(unit):
    def measure_seconds(length):
        start = time.process_time()
        text = normalize_source(unit * (length // len(unit)) + "，")
        split_clauses(text, find_spans(text))
        find_number_values(text)
        return time.process_time() - start

    # Quadratic time would multiply the duration by 100.
    assert measure_seconds(2000) * 30 + 0.1 > measure_seconds(20_000)


def test_lines_without_chinese():
    for line in read_lines(get_shared_path("inputs/source-text/no-chinese.zh")):
        assert not contains_source_text(line, "zh")


@pytest.mark.parametrize(
    ("language", "source_lines", "other_lines"),
    [
        ("zh-TW", ["好", "14亿", "⻢", "<b>好</b>"], ["。", "https://a.example/wiki/北京", "はい"]),
        ("ja", ["はい", "氷"], ["OK", "・"]),
        ("bo", ["ང་"], ["།", "好"]),
        ("en", ["Hi", "<b>Hi</b>"], ["好", "<b>12</b>", "%s", "a@b.example"]),
        ("xx", ["Привет", "Hi"], ["12", "www.a.example", "👍"]),
    ],
)
def test_source_text_depends_on_language(language, source_lines, other_lines):
    lines = source_lines + other_lines
    assert [line for line in lines if contains_source_text(line, language)] == source_lines
