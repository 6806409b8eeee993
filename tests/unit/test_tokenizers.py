"""The tokenizers, their registry, and jieba's user dictionary."""

import jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_stroke import InputError
from fairseq_stroke.hanzi.normalization import normalize_source, normalize_target
from fairseq_stroke.hanzi.script_conversion import TO_SIMPLIFIED
from fairseq_stroke.tokenizers.base import TOKENIZERS, list_tokenizer_names
from fairseq_stroke.tokenizers.jieba_segmenter import JiebaSegmenter
from fairseq_stroke.tokenizers.jieba_words import parse_user_dictionary
from fairseq_stroke.tokenizers.text_processor import TextProcessor
from support import generate_pairs, get_shared_path, read_lines

RESERVED_STRINGS = ["<unk>", "</s>", "<0x41>", "@@", *"▁￭\ue000\ue001\ue002 ་冰a"]
TEXT = st.lists(st.sampled_from(RESERVED_STRINGS) | st.text(max_size=4), max_size=12).map("".join)
TARGET_LINES = [target for _, target in generate_pairs(200)]
TARGET_PROCESSORS = [
    TextProcessor("en", name).train_tokenizer(TARGET_LINES, len(TARGET_LINES), 400)
    for name in ("sentencepiece", "words", "spaces", "syllables")
]
SOURCE_PROCESSORS = [TextProcessor("zh", name, True) for name in ("jieba", "characters", "spaces")]


def get_segmentation(processor):
    return processor.segmentation


def build_jieba_processor(*entries, conversion=TO_SIMPLIFIED):
    model = parse_user_dictionary(entries, "words.txt").encode()
    return TextProcessor("zh", "jieba", True, conversion, model)


@pytest.fixture(scope="module")
def reference_jieba():
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def test_registry_lists_tokenizers_by_side():
    common_names = {"sentencepiece", "spaces", "syllables", "words"}
    assert set(list_tokenizer_names("source")) == common_names | {"jieba", "characters"}
    assert set(list_tokenizer_names("target")) == common_names | {"botok"}
    assert [name for name in TOKENIZERS if TOKENIZERS[name].is_trainable()] == ["sentencepiece"]


@pytest.mark.parametrize("processor", TARGET_PROCESSORS, ids=get_segmentation)
@given(text=TEXT)
def test_target_round_trip(processor, text):
    tokens = processor.encode(text)
    assert processor.decode(tokens) == normalize_target(text)
    assert all(token.split() == [token] for token in tokens)


@pytest.mark.parametrize("processor", TARGET_PROCESSORS, ids=get_segmentation)
def test_tibetan_round_trip(processor):
    for line in read_lines(get_shared_path("inputs/tibetan.bo")):
        assert processor.decode(processor.encode(line)) == line


@pytest.mark.parametrize("processor", SOURCE_PROCESSORS, ids=get_segmentation)
@given(text=TEXT)
def test_source_tokens_cover_text(processor, text):
    tokens = processor.encode(text)
    assert "".join(tokens) == normalize_source(text).replace(" ", "")
    assert all(token.split() == [token] for token in tokens)


def test_traditional_text_uses_simplified_offsets():
    tokens = TextProcessor("zh", "jieba", True).encode("我們在圖書館學習電腦")
    assert tokens == ["我們", "在", "圖書館", "學習", "電腦"]


def test_lazy_dictionary_matches_jieba(reference_jieba):
    segmenter = JiebaSegmenter()
    for line in ["B超和AT&T", *read_lines(get_shared_path("data/zh-en/ntrex/test.zh"))[::5]]:
        assert segmenter.split_words(line) == reference_jieba.lcut(line)


@pytest.mark.parametrize("conversion", [TO_SIMPLIFIED, None])
def test_user_entries_become_single_tokens(conversion):
    words = ["安娜·林德", "青禾/白露", "很喜欢猫", "赵乾来", "さくら", "安娜·林"]
    entries = ["安娜·林德 1000 nr", "青禾／白露 1000", "很喜欢猫 1", "赵乾来 nr", *words[4:], ""]
    processor = build_jieba_processor(*entries, conversion=conversion)
    for word in words:
        assert processor.encode(f"{word}。") == [word, "。"]


@pytest.mark.parametrize("entry", ["Blue Kite", "Blue kite", "北京 大学", "北京 -3"])
def test_invalid_user_entry_names_line(entry):
    with pytest.raises(InputError, match="words.txt, line 2.*without spaces"):
        build_jieba_processor("青禾", entry)


def test_user_dictionary_is_isolated():
    text = "他来到了网易杭研大厦"
    expected = build_jieba_processor().encode(text)
    assert {"杭研", "大厦"} <= set(expected)
    actual = build_jieba_processor("杭研 0", "大厦 0", "他来到").encode(text)
    assert "他来到" in actual and not {"杭研", "大厦"} & set(actual)
    assert build_jieba_processor().encode(text) == expected
    assert not jieba.finalseg.Force_Split_Words


def test_format_1_user_dictionary_keeps_counts():
    model = "很喜欢猫 \n我们的 1\n青禾/白露 1000\n杭研 0\n".encode()
    processor = TextProcessor("zh", "jieba", True, "t2s", model)
    tokens = processor.encode("很喜欢猫，我们的，青禾/白露，杭研")
    assert " ".join(tokens) == "很喜欢猫 , 我们 的 , 青禾 / 白露 , 杭 研"
