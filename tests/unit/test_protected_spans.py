"""The guarantee that a translation has each span once, on the frozen samples' small models."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_stroke import InputError, Translator
from support import get_shared_path, read_lines

SAMPLES = Path(__file__).parents[1] / "samples"
MODELS = ["format-2/checkpoint.pt", "format-1/resumable.pt"]

NUMBERS = st.integers(100, 10**9)
NAMES = st.from_regex(r"Q[xzqëü]{2,6}", fullmatch=True)
SPANS = st.one_of(
    NUMBERS.map(str),
    NUMBERS.map("{:,}".format),
    NUMBERS.map(lambda number: f"-{number / 100}%"),
    st.dates().map(str),
    st.times().map(lambda time: f"{time:%H:%M}"),
    NAMES,
    NAMES.map("https://example.org/{}?id=7&x=y".format),
    NAMES.map("os.{}_v2".format),
    st.sampled_from(
        ["%s", "%(name)d", "{count}", "<br/>", "👩‍🔬", "10²", "1½", "v3.14.1", "a.b@c.de"]
    ),
)


@cache
def load_translator(name):
    return Translator.load(SAMPLES / name, "fp32")


def count_spans(text, spans):
    """Count longer spans first, so that one inside another is not counted twice."""
    counts = Counter()
    for span in sorted(set(spans), key=len, reverse=True):
        counts[span], text = text.count(span), text.replace(span, "\0")
    return counts, text


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "options", [{}, {"beam": 1}, {"sampling": True, "seed": 1}, {"max_length": 2}], ids=str
)
@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(SPANS, st.sampled_from(["和", "、", "，需要", "。他们看见"])),
        min_size=1,
        max_size=30,
    )
)
def test_each_span_occurs_once_and_no_digit_is_invented(model, options, parts):
    line = "我们喜欢" + "".join(span + separator for span, separator in parts) + "冰。"
    (translation,) = load_translator(model).translate([line], **{"max_length": 40} | options)
    spans = [span for span, _ in parts]
    counts, remainder = count_spans(translation, spans)
    assert counts == Counter(spans), translation
    assert not re.search("[0-9]", remainder), translation


@pytest.mark.parametrize(
    ("name", "expected_spans"),
    [
        ("accented-names", ["Zoë", "Jürgen|Renée"]),
        ("final-number", ["9041", "9041"]),
        ("grouped-numbers", ["1,250,000", "2031-04-17", "14:35", "-7.5", "010-5550-0143"]),
        ("magnitudes", ["1.4 billion", "35,000"]),
        ("many-literals", ["2019|2021|300|450|17", "Anna|Boris|Carla|Dmitri|Elena|Farid"]),
        ("number-forms", ["10²", "1½"]),
        ("placeholders", ["%s", "{count}", "<b>|</b>"]),
        (
            "links",
            [
                "https://docs.riverbank.example/guide/start",
                "mei.lan_07@post.riverbank.example",
                "https://shop.example/item?id=5831&lang=zh",
            ],
        ),
    ],
)
@pytest.mark.parametrize("model", MODELS)
def test_shared_inputs_keep_their_spans(model, name, expected_spans):
    lines = read_lines(get_shared_path(f"inputs/source-text/{name}.zh"))
    for text, spans in zip(load_translator(model).translate(lines), expected_spans, strict=True):
        assert count_spans(text, spans.split("|"))[0] == Counter(spans.split("|")), text


@pytest.mark.parametrize("model", [*MODELS, "format-1/checkpoint.pt"])
def test_line_without_source_text_is_unchanged(model):
    lines = ["2048", "3.", "……", "👍", " https://example.org/a", "Good  morning, Ｚoë.", "（１）"]
    assert load_translator(model).translate(lines) == lines


@pytest.mark.parametrize("model", [*MODELS, "format-1/checkpoint.pt"])
def test_each_sentence_of_a_short_line_is_translated(model):
    sentences, translator = (
        ["我喜欢冰。", "老师需要电脑！", "他们看见火车。"],
        load_translator(model),
    )
    assert translator.translate(["".join(sentences)]) == [" ".join(translator.translate(sentences))]


def test_sentence_of_only_spans_skips_the_model():
    translations = load_translator(MODELS[0]).translate(["14亿", "我喜欢冰。OK！", "3.5万。"])
    assert translations == ["1.4 billion", "I like ice. OK!", "35,000."]


def test_glossary_matches_longest_term_in_either_script():
    glossary = {
        "電腦": "a laptop",
        "冰": "frost",
        "冰箱": "the fridge",
        "Zoë": "Zoe",
        "90": "ninety",
    }
    translator = Translator.load(SAMPLES / MODELS[0], "fp32", glossary=glossary)
    assert translator.translate(
        ["我喜欢电脑。", "我需要冰箱和冰。", "我看见Zoë和9041。", "冰"]
    ) == [
        "I like a laptop.",
        "I need the fridge and frost.",
        "I see Zoe and 9041.",
        "frost",
    ]


def test_single_character_term_does_not_split_a_vocabulary_word():
    translator = Translator.load(SAMPLES / MODELS[0], "fp32", glossary={"火": "fire"})
    assert translator.translate(["我喜欢火车。", "我喜欢火。"]) == [
        "I like trains.",
        "I like fire.",
    ]


@pytest.mark.parametrize(
    ("glossary", "message"),
    [
        ({"电脑": "PC", "電腦": "laptop"}, "translated as both 'PC' and 'laptop'"),
        ({"电脑": ""}, "non-empty"),
        ({"电脑": 3}, "must map str to str"),
    ],
)
def test_invalid_glossary_is_rejected(glossary, message):
    with pytest.raises(InputError, match=message):
        Translator.load(SAMPLES / MODELS[0], glossary=glossary)
