"""The metrics, against sacreBLEU's corpus API and NIST's own scorer."""

import random
import tracemalloc

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from fairseq_stroke.metrics.bleu import transpose_references
from fairseq_stroke.metrics.scoring import Scorer, ScoringOptions, select_metrics
from support import get_shared_path, read_lines


def compute_scores(hypotheses, references, names, language="en", lowercase=False):
    scorer = Scorer(references, names, ScoringOptions(language, lowercase))
    return scorer.compute_scores(scorer.compute_statistics(hypotheses)), scorer.signatures


def generate_lines(rng, count, words, separator=" "):
    return [separator.join(rng.choices(words, k=rng.randint(1, 7))) for _ in range(count)]


@pytest.mark.parametrize("row_index", range(1, 9))
def test_nist_and_bleu_match_mteval(row_index):
    directory = get_shared_path("data/scoring")
    row = read_lines(directory / "expected.tsv")[row_index]
    hypothesis_name, reference_names, case, nist, bleu = row.split("\t")
    streams = [read_lines(directory / name) for name in reference_names.split()]
    scores, _ = compute_scores(
        read_lines(directory / hypothesis_name),
        list(zip(*streams, strict=True)),
        ["nist", "bleu"],
        lowercase=case == "lower",
    )
    assert (f"{scores['nist']:.4f}", f"{scores['bleu']:.2f}") == (nist, bleu)


@pytest.mark.parametrize(
    ("language", "words", "separator"),
    [("en", ["The", "the", "cat", "sat,", "mat."], " "), ("zh", "河里的冰。", "")],
)
def test_scores_and_signatures_match_sacrebleu_across_batches(language, words, separator):
    rng = random.Random(0)
    hypotheses = generate_lines(rng, 1100, words, separator)
    # Only the second batch has two references, so the count is variable over the whole set.
    references = [generate_lines(rng, 1 + index // 1000, words, separator) for index in range(1100)]
    expected_metrics = {
        "bleu": BLEU(trg_lang=language),
        "chrf": CHRF(),
        "chrf++": CHRF(word_order=2),
        "ter": TER(normalized=language == "zh", asian_support=language == "zh"),
    }
    scores, signatures = compute_scores(hypotheses, references, list(expected_metrics), language)
    for name, metric in expected_metrics.items():
        expected = metric.corpus_score(hypotheses, transpose_references(references))
        assert scores[name] == pytest.approx(expected.score)
        assert signatures[name] == str(metric.get_signature())


def test_tibetan_ter_edits_syllables():
    scores, signatures = compute_scores(["ཀ་ཁ་ཅ་ང།"], [["ཀ་ཁ་ག་ང།"]], ["ter"], "bo")
    assert scores["ter"] == pytest.approx(100 / 5) and "bo-syllable" in signatures["ter"]


def test_canonically_equivalent_text_matches():
    composed, decomposed = "Zoë a mangé un café crème", "Zoe\u0308 a mange\u0301 un café crème"
    scores, _ = compute_scores([composed], [[decomposed]], ["bleu", "chrf", "ter"], "fr")
    assert scores == pytest.approx({"bleu": 100, "chrf": 100, "ter": 0})


def test_empty_output_scores_zero():
    scores, _ = compute_scores([""], [["a b"]], ["bleu", "chrf", "nist", "ter"])
    assert scores == {"bleu": 0, "chrf": 0, "nist": 0, "ter": 100}


def test_slow_ter_is_omitted_unless_requested():
    paragraphs, options = [["word " * 150]] * 100, ScoringOptions("en")
    names, (note,) = select_metrics([], paragraphs, options, max_seconds=60)
    assert names == ["bleu", "chrf", "nist", "chrf++"] and "add ter to --metrics" in note
    assert select_metrics(["ter"], paragraphs, options, max_seconds=60) == (["ter"], [])
    assert "ter" in select_metrics([], paragraphs[:1], options, max_seconds=60)[0]


def test_scorer_retains_no_ngram_counters():
    rng = random.Random(0)
    references = [[" ".join(f"w{rng.randrange(5000)}" for _ in range(25))] for _ in range(300)]
    tracemalloc.start()
    scorer = Scorer(references, ["bleu", "chrf", "nist"], ScoringOptions("en"))
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(scorer.metrics) == 3 and retained_bytes / len(references) < 5000
