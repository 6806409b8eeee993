"""A data-bin that fairseq-preprocess made."""

import pytest

from fairseq_stroke import InputError, Translator
from fairseq_stroke.tokenizers.text_processor import TextProcessor
from support import (
    generate_pairs,
    parse_fairseq_output,
    parse_generate_bleu,
    run_cli,
    run_command,
    run_generate,
    run_interactive,
    run_train,
    write_corpus,
)


def test_trains_with_strokes_and_requires_source_segmentation(tmp_path):
    tokenize, data = TextProcessor("zh", "jieba").encode, tmp_path / "bin"
    rows = [(" ".join(tokenize(zh)), f"{en[:-1]} {en[-1]}") for zh, en in generate_pairs(600)]
    corpus, held_out = (
        write_corpus(tmp_path / "a", rows[20:]),
        write_corpus(tmp_path / "b", rows[:20]),
    )
    splits = ("--trainpref", corpus, "--validpref", held_out, "--testpref", held_out)
    run_command("fairseq-preprocess", "-s", "zh", "-t", "en", *splits, "--destdir", data)
    run_train(data, tmp_path, "--max-update", 400)
    best = tmp_path / "checkpoint_best.pt"
    assert parse_generate_bleu(run_generate(data, best)) > 80

    line, expected, jieba = (
        "我们喜欢咖啡！\n",
        ["We like coffee !"],
        ("--source-segmentation", "jieba"),
    )
    assert "--source-segmentation" in run_interactive(data, best, line, expect_failure=True).stderr
    assert (
        "--source-segmentation"
        in run_cli("translate", best, stdin=line, expect_failure=True).stderr
    )
    assert parse_fairseq_output(run_interactive(data, best, line, *jieba)) == expected
    translator = Translator.load(best, source_segmentation="spaces")
    assert translator.translate(["我们 喜欢 咖啡 ！"]) == expected

    assert translator.translate(["我们喜欢咖啡！"]) == expected  # Raw text is segmented.

    strokes = translator.models[0].source_features["strokes"].extract_batch([["我", ""]])
    assert strokes["src_strokes"].tolist() == [[[3, 1, 2, 1, 5, 3, 4], [0] * 7]]


def test_bpe_target_is_joined_and_bpe_source_is_rejected(tmp_path):
    rows = [("冰 化 了", "it mel@@ ted"), ("水 很 冷", "it is co@@ ld")] * 20
    corpus = write_corpus(tmp_path / "corpus", rows)
    for source, target in (("zh", "en"), ("en", "zh")):
        directory, splits = tmp_path / source, ("--trainpref", corpus, "--validpref", corpus)
        run_command(
            "fairseq-preprocess", "-s", source, "-t", target, *splits, "--destdir", directory
        )
        flags = (
            "--max-update",
            60 if source == "zh" else 1,
            "--warmup-updates",
            5,
            "--disable-validation",
        )
        run_train(directory, directory, *flags, "--save-interval", 60, arch="rnnsearch_small")
    translator = Translator.load(
        tmp_path / "zh/checkpoint_last.pt", source_segmentation="characters"
    )
    assert translator.translate(["冰化了", "水很冷"]) == ["it melted", "it is cold"]
    with pytest.raises(InputError, match="split into subwords"):
        Translator.load(tmp_path / "en/checkpoint_last.pt", source_segmentation="characters")
