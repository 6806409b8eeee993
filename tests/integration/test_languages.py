"""Tibetan, and languages without language-specific rules."""

import gzip
import json

import pytest
import sacrebleu
from hypothesis import example, given
from hypothesis import strategies as st

from fairseq_stroke import Translator
from fairseq_stroke.data.data_bin import DataBin, split_at_eos
from fairseq_stroke.hanzi.normalization import normalize_target
from fairseq_stroke.tokenizers.text_processor import TextProcessor
from support import (
    generate_tibetan_pairs,
    get_shared_path,
    read_lines,
    run_cli,
    run_prepare,
    run_train,
    write_corpus,
)

TIBETAN = st.characters(min_codepoint=0xF00, max_codepoint=0xFDA)
TEXT = st.lists(TIBETAN | st.sampled_from(["་", "། ", "བཀྲ་ཤིས", "པའི", " ", "1", "a", "▁"])).map(
    "".join
)


@given(text=TEXT)
@example(text="1པ")
@pytest.mark.parametrize("segmentation", ["syllables", "botok"])
def test_tibetan_tokenizers_round_trip(segmentation, botok_pack, text):
    processor = TextProcessor("bo", segmentation)
    assert processor.decode(processor.encode(text)) == normalize_target(text)


def test_tibetan_corpora_round_trip(botok_pack, tmp_path):
    data_directory = get_shared_path("data/zh-bo")
    run_prepare(data_directory / "mitra/valid", tmp_path / "bin", languages=("zh", "bo"))
    subword_processor = DataBin.open(tmp_path / "bin").bundle.target
    edge_case_lines = read_lines(get_shared_path("inputs/tibetan.bo")) + read_lines(
        data_directory / "flores200/devtest.bo"
    )
    training_lines = (
        gzip.decompress((data_directory / "mitra/train.bo.gz").read_bytes()).decode().split("\n")
    )
    corpus_lines = (
        edge_case_lines
        + read_lines(data_directory / "mitra/valid.bo")
        + read_lines(data_directory / "mitra/test.bo")
        + training_lines
    )
    for processor, lines in (
        (subword_processor, corpus_lines),
        (TextProcessor("bo", "syllables"), corpus_lines),
        (TextProcessor("bo", "botok"), edge_case_lines),
    ):
        for line in lines:
            assert processor.decode(processor.encode(line)) == normalize_target(line)


def test_word_level_score_names_botok_in_signature(botok_pack, tmp_path):
    texts = ("བཀྲ་ཤིས་བདེ་ལེགས། ང་སློབ་མ་ཡིན།", "བཀྲ་ཤིས་བདེ་ལེགས། ང་དགེ་རྒན་ཡིན།")
    words = ("བཀྲ་ཤིས་བདེ་ལེགས ། ང སློབ་མ ཡིན །", "བཀྲ་ཤིས་བདེ་ལེགས ། ང དགེ་རྒན ཡིན །")
    write_corpus(tmp_path / "t", [texts], "hr")
    arguments = (
        "score",
        "--lang",
        "bo",
        tmp_path / "t.h",
        tmp_path / "t.r",
        "--tokenize",
        "bo-word",
    )
    scores = json.loads(run_cli(*arguments, "--json").stdout)
    expected = sacrebleu.corpus_bleu(words[:1], [words[1:]], tokenize="none").score
    assert scores["bleu"] == pytest.approx(expected)
    assert all("tok:bo-word-botok-1" in scores["signatures"][name] for name in ("bleu", "nist"))
    assert (
        "BOTOK_PACK"
        in run_cli(*arguments, env={"BOTOK_PACK": "absent"}, expect_failure=True).stderr
    )


def test_chinese_to_tibetan_needs_no_flags(tmp_path):
    pairs = generate_tibetan_pairs(400)
    run_prepare(
        write_corpus(tmp_path / "c", pairs, ("zh", "bo")), tmp_path / "bin", languages=("zh", "bo")
    )
    run_train(tmp_path / "bin", tmp_path, "--max-update", 200)
    checkpoint_path = tmp_path / "checkpoint_best.pt"
    run_cli(
        "compare", tmp_path / "bin", "--outdir", tmp_path / "runs", "--systems", checkpoint_path
    )
    results = json.loads((tmp_path / "runs/results.json").read_bytes())
    assert "tok:bo-syllable" in results["test_sets"][0]["signatures"]["bleu"]
    assert results["systems"][0]["scores"]["test"]["bleu"]["mean"] > 60


@pytest.mark.parametrize(
    ("language", "text"),
    [("de", "Größe: „schön“!"), ("th", "น้ำแข็งละลายแล้ว"), ("ja", "氷が溶けた（ｱ）。")],
)
def test_any_target_language_round_trips(language, text, tmp_path):
    corpus = write_corpus(tmp_path / "c", [("冰化了", text)], ("zh", language))
    run_prepare(corpus, tmp_path / "bin", languages=("zh", language))
    data = DataBin.open(tmp_path / "bin")
    (ids,) = split_at_eos(data.read_target_ids("train"))
    assert (
        data.bundle.target.decode([data.bundle.vocabularies[1][token_id] for token_id in ids])
        == text
    )


def test_japanese_subwords_have_strokes(tmp_path):
    corpus = write_corpus(tmp_path / "c", [("氷が大きい", "The ice is big")] * 2, ("ja", "en"))
    run_prepare(corpus, tmp_path / "bin", languages=("ja", "en"))
    run_train(tmp_path / "bin", tmp_path, "--max-update", 1)
    translator, net_inputs = Translator.load(tmp_path / "checkpoint_best.pt"), []
    translator.models[0].encoder.embedding.register_forward_pre_hook(
        lambda _, inputs: net_inputs.append(inputs[1])
    )
    translator.translate(["大きい人"], beam=1, max_length=2)
    strokes = net_inputs[0]["src_strokes"]
    assert strokes[strokes > 0].tolist() == [1, 3, 4, 3, 4]
