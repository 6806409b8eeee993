"""`fairseq-stroke score`."""

import json

import pytest
import sacrebleu

from support import get_shared_path, run_cli, write_corpus


def run_score(*arguments, language="en"):
    return json.loads(run_cli("score", "--lang", language, "--json", *arguments).stdout)


def test_reference_count_may_vary(tmp_path):
    rows = [
        ("The cat sat on the mat", "the cat sat on a mat", ""),
        ("it rains", "", "it rains here all day long"),
        ("we all like green tea", "we love green tea", "we all like tea"),
    ]
    write_corpus(tmp_path / "t", rows, "hab")
    hypotheses, *references = zip(*rows, strict=True)
    references = [[line or None for line in column] for column in references]
    scores = run_score(*(tmp_path / f"t.{suffix}" for suffix in "hab"), "--lowercase")
    bleu = sacrebleu.corpus_bleu(hypotheses, references, lowercase=True)
    chrf = sacrebleu.CHRF(lowercase=True).corpus_score(hypotheses, references)
    assert (scores["bleu"], scores["chrf"]) == pytest.approx((bleu.score, chrf.score))
    assert scores["bleu_components"]["precisions"] == pytest.approx(bleu.precisions)
    assert scores["bleu_components"]["length_ratio"] == pytest.approx(bleu.ratio)
    assert list(scores["signatures"]) == ["bleu", "chrf", "nist", "chrf++", "ter"]
    assert all("nrefs:var" in signature for signature in scores["signatures"].values())


@pytest.mark.parametrize(
    ("language", "texts", "tokenized", "tokenizer"),
    [
        (
            "zh-CN",
            ("河里的冰化了", "河里的冰没了"),
            ("河 里 的 冰 化 了", "河 里 的 冰 没 了"),
            "zh",
        ),
        ("bo", ("ཀ་ཁ་ག་ང་ཅ།", "ཀ་ཁ་ག་ང༌།"), ("ཀ ཁ ག ང ཅ །", "ཀ ཁ ག ང །"), "bo-syllable"),
    ],
)
def test_language_selects_the_tokenizer(tmp_path, language, texts, tokenized, tokenizer):
    write_corpus(tmp_path / "t", [texts], "hr")
    paths = tmp_path / "t.h", tmp_path / "t.r"
    expected = sacrebleu.corpus_bleu(tokenized[:1], [tokenized[1:]], tokenize="none").score
    result = run_cli("score", "--lang", language, *paths)
    assert f"{expected:.2f}" in result.stdout.splitlines()[0] and not result.stderr
    assert result.stdout.count(f"tok:{tokenizer}|") == 2
    assert "without spaces" in run_cli("score", "--lang", "en", *paths, expect_failure=True).stderr


def test_unequal_line_counts_are_rejected(tmp_path):
    (tmp_path / "hyp").write_text("a\n")
    (tmp_path / "ref").write_text("a\nb\n")
    arguments = ("score", "--lang", "en", tmp_path / "hyp", tmp_path / "ref")
    error = run_cli(*arguments, expect_failure=True).stderr
    assert "hyp has 1 line" in error and "ref has 2" in error


def test_tokenized_output_is_scored_with_a_warning():
    directory = get_shared_path("inputs/scoring/tokenized")
    result = run_cli("score", "--lang", "en", directory / "hyp.en", directory / "ref.en")
    assert result.stdout.startswith("BLEU") and "hyp.en end in a tokenized period" in result.stderr
    assert "ref.en" not in result.stderr


def test_equivalent_tibetan_scores_100():
    directory = get_shared_path("inputs/scoring/tibetan-equivalents")
    scores = run_score(directory / "hyp.bo", directory / "ref.bo", language="bo")
    assert [scores[name] for name in ("bleu", "chrf", "ter")] == pytest.approx([100, 100, 0])
