"""The phrase-based baseline."""

import json

import numpy as np
import pytest

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.metrics.bleu import Bleu
from fairseq_stroke.phrase_based.model import PhraseBasedModel
from fairseq_stroke.phrase_based.options import PhraseBasedOptions
from fairseq_stroke.phrase_based.tuning import Candidate, tune_weights
from support import generate_pairs, read_lines, run_cli, run_prepare, write_corpus


def test_compare_translates_long_reserved_and_empty_lines(tmp_path):
    pairs = generate_pairs(500)
    numbers = [(f"我需要{1000 + index}。", f"I need {1000 + index}.") for index in range(21)]
    edge_cases = [
        ("我喜欢" + "冰和" * 150 + "冰", "long"),
        ("我喜欢 ||| iPhone 饕餮。", "reserved"),
        ("", "empty"),
    ]
    test = write_corpus(tmp_path / "test", [*pairs[480:], numbers[0], *edge_cases])
    training = write_corpus(tmp_path / "c", pairs[:480] + numbers[1:])
    run_prepare(training, tmp_path / "bin", "--testpref", test)
    systems = ("--systems", "smt=phrase_based --tuning-rounds 1", "--train=--max-epoch 1")
    run_cli("compare", tmp_path / "bin", "--outdir", tmp_path, "--seeds", 1, *systems)
    (run,) = json.loads((tmp_path / "results.json").read_bytes())["systems"][0]["runs"]
    *ordinary, number, long, reserved, empty = read_lines(run["translations"]["test"])
    assert ordinary == [english for _, english in pairs[480:]]
    assert "1000" in number and number.isascii() and long.count("ice") > 140 and empty == ""
    assert "iPhone" in reserved and reserved.count("|") == 3 and "饕" not in reserved


@pytest.fixture(scope="module")
def swapped_bigrams(tmp_path_factory):
    """A data-bin whose targets swap two words, and the bigrams that its training set lacks."""
    directory = tmp_path_factory.mktemp("bigrams")
    words = [chr(0x4E00 + index) for index in range(24)]
    rows = [(f"{a} {b}", f"w{ord(b)} w{ord(a)}") for a in words[:12] for b in words[12:]]
    rows += [(word, f"w{ord(word)}") for word in words]
    unseen = rows[:144:13]
    corpus = write_corpus(directory / "c", [row for row in rows if row not in unseen])
    spaces = ("--source-segmentation", "spaces", "--target-segmentation", "spaces")
    options = ("--script", "keep", "--validpref", write_corpus(directory / "v", unseen))
    run_prepare(corpus, directory / "bin", *spaces, *options)
    return directory, unseen


@pytest.mark.parametrize("reordering", [0, 3])
def test_nbest_reorders_unseen_bigrams_and_is_sorted_by_score(swapped_bigrams, reordering):
    directory, unseen = swapped_bigrams
    options = PhraseBasedOptions.parse_flags(["--reordering", str(reordering)])
    model = PhraseBasedModel(DataBin.open(directory / "bin"), directory, options)
    weights = np.array([-1, 2, 1, 0.1, 0.5, 1, 3])
    nbest_lists = model.decode_nbest([source.split() for source, _ in unseen], weights)
    for candidates, (_, reference) in zip(nbest_lists, unseen, strict=True):
        assert (reference in [candidate.text for candidate in candidates]) == (reordering > 0)
        assert np.all(np.diff([candidate.features @ weights for candidate in candidates]) < 0.5)


def test_tuning_recovers_the_true_weights():
    features = np.random.default_rng(0).normal(size=(40, 8, 7))
    true_weights = np.array([0.5, 2, -1, 0.1, 0.1, 2, 0.3])
    texts = [f"a{index} b{index} c{index} d{index}" for index in range(8)]
    references = [[texts[index]] for index in (features @ true_weights).argmax(1)]

    def decode_nbest(weights):
        return [
            [Candidate(texts[index], rows[index]) for index in np.argsort(-rows @ weights)]
            for rows in features
        ]

    untuned, tuned = (
        tune_weights(decode_nbest, Bleu("en"), references, round_count, seed=1)[1]
        for round_count in (0, 3)
    )
    assert untuned < 70 and tuned > 90
