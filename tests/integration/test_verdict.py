"""The verdict of `compare`, on output files whose quality is known."""

import json
import random
import re

import pytest
import sacrebleu

from support import ROOT, generate_pairs, read_lines, run_cli, run_prepare, write_corpus

TRAINING_PAIRS = [
    *generate_pairs(60),
    ("我喜欢Tom。", "I like Tom."),
    ("Tom需要冰。", "Tom needs ice."),
]


def prepare_test_set(directory, rows, output_names):
    """Prepare `rows`, each a source, a reference and an output for each of `output_names`."""
    write_corpus(directory / "test", [row[:2] for row in rows])
    write_corpus(directory / "output", [row[2:] for row in rows], output_names)
    training = write_corpus(directory / "train", TRAINING_PAIRS)
    run_prepare(training, directory / "bin", "--testpref", directory / "test")


def run_compare(directory, *arguments, **options):
    command = ("compare", directory / "bin", "--outdir", directory / "runs", *arguments)
    stdout = " ".join(run_cli(*command, **options).stdout.split())
    return json.loads((directory / "runs/results.json").read_bytes()), stdout


def compute_bleu(rows, column):
    return sacrebleu.corpus_bleu([row[column] for row in rows], [[row[1] for row in rows]]).score


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Five systems on 100 sentences. The first 30 occur in training, and 7 have the unseen 饕."""
    directory, rng, rows = tmp_path_factory.mktemp("verdict"), random.Random(0), []
    for index in range(100):
        if index < 30:
            source = TRAINING_PAIRS[index][0][:-1].replace("电脑", "電腦") + "？"
        else:
            source = f"我喜欢{'饕' * (index < 37)}{index}。"
        words = [f"w{rng.randrange(500)}" for _ in range(10)]

        def corrupt_words(error_rate, words=words):
            return " ".join("x" if rng.random() < error_rate else word for word in words)

        outputs = {
            "short": " ".join(words[:5]),
            "good1": corrupt_words(0.1),
            "good2": corrupt_words(0.1),
            "memorizer": " ".join(words if index < 30 else words[:5]),
            "fair1": corrupt_words(0.25),
            "fair2": corrupt_words(0.25),
            "tokenized": corrupt_words(0.9) + " .",
        }
        rows.append((source, " ".join(words), *outputs.values()))
    prepare_test_set(directory, rows, list(outputs))
    (directory / "config.yaml").write_text(
        """
        systems:
          - short=output.short
          - {name: good, outputs: {test: [output.good1, output.good2]}}
          - memorizer=output.memorizer
          - {name: fair, outputs: {test: [output.fair1, output.fair2]}}
          - tokenized=output.tokenized
        """
    )
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/scoring.md").read_text("utf-8"), re.S
    )
    (directory / "my_metrics.py").write_text(code, "utf-8")
    environment = {"FAIRSEQ_STROKE_PLUGINS": "my_metrics", "PYTHONPATH": str(directory)}
    results, stdout = run_compare(directory, "--config", directory / "config.yaml", env=environment)
    comparisons = {comparison["system"]: comparison for comparison in results["comparisons"]}
    return directory, rows, results, comparisons, stdout, environment


def test_summary_opens_with_the_recommendation(experiment):
    _, _, results, _, stdout, _ = experiment
    (answer,) = results["answers"]
    assert (answer["comparison"]["system"], answer["comparison"]["baseline"]) == ("good", "fair")
    assert stdout.startswith("Which system should you use? Use good. good is better than fair: +")
    assert results["comparison_count"] == 5 and "corrected for 5 comparisons" in stdout
    assert "With one seed" in stdout


def test_training_sentences_are_scored_but_left_out_of_the_verdict(experiment):
    _, rows, results, comparisons, stdout, _ = experiment
    assert results["test_sets"][0]["sentences_in_training"] == 30
    assert "30 of the 100 test sentences occur in the training data" in stdout
    assert results["systems"][2]["scores"]["test"]["bleu"]["mean"] == pytest.approx(
        compute_bleu(rows, 5)
    )
    assert compute_bleu(rows, 5) > compute_bleu(rows, 2) + 10
    assert comparisons["memorizer"]["mean"] == 0 and not comparisons["memorizer"]["clear"]
    expected = (compute_bleu(rows[30:], 3) + compute_bleu(rows[30:], 4)) / 2
    assert comparisons["good"]["mean"] == pytest.approx(expected - compute_bleu(rows[30:], 2))


def test_unseen_character_fraction(experiment):
    assert "7.0% of the test sentences (7 of 100) have a Han character" in experiment[4]


def test_gain_from_brevity_penalty_is_flagged(experiment):
    _, _, results, comparisons, stdout, _ = experiment
    assert comparisons["good"]["clear"] and comparisons["good"]["mean"] > 0
    assert "The gain of good comes from the brevity penalty alone" in stdout
    assert not results["answers"][0]["comparison"]["warnings"]
    components = results["systems"][0]["runs"][0]["bleu_components"]["test"]
    assert components["precisions"] == [100] * 4 and components["length_ratio"] == 0.5


def test_marks_follow_each_metrics_direction(experiment):
    _, _, _, comparisons, stdout, _ = experiment
    assert comparisons["good"]["metrics"]["ter"]["high"] < 0
    assert re.search(r" good( \S+ ± \S+†){5} ", stdout)
    assert re.search(r" tokenized( \S+‡){5} ", stdout)
    assert "output.tokenized end in a tokenized period" in stdout


def test_documented_plugin_metric_appears_everywhere(experiment):
    directory, rows, results, comparisons, stdout, environment = experiment
    expected = sum(row[3] == row[1] for row in rows)
    arguments = ("score", "--lang", "en", directory / "output.good1", directory / "test.en")
    assert re.search(rf"^Exact +{expected}\.00 ", run_cli(*arguments, env=environment).stdout, re.M)
    scores = json.loads(run_cli(*arguments, "--json", env=environment).stdout)
    assert scores["exact"] == expected and "exact" in scores["signatures"]
    assert results["systems"][1]["runs"][0]["scores"]["test"]["exact"] == expected
    interval = comparisons["good"]["metrics"]["exact"]
    assert interval["low"] < interval["mean"] < interval["high"] and " Exact " in stdout
    page = (directory / "runs/report.html").read_text("utf-8")
    assert page.count("<th>Exact</th>") == 2 and f"{interval['mean']:+.2f} (" in page


def test_rare_word_statistics_and_low_scores(tmp_path):
    rows = [
        ("他们喜欢Tom。", "I like Tom.", "I like Tom.", "a", "b"),
        ("我喜欢Zotero和42。", "I like Zotero and 42.", "I like Zotero and 421.", "a", "b"),
        ("我们需要7和冰。", "We need seven and ice.", "We need seven and ice.", "a", "b"),
        ("我喜欢冰。", "I like ice.", "Wrong.", "a", "b"),
    ]
    prepare_test_set(tmp_path, rows, "xab")
    systems = (f"{name}={tmp_path}/output.{name}" for name in "axb")
    results, _ = run_compare(tmp_path, "--systems", *systems, "--metrics", "nist")
    (run,) = results["systems"][1]["runs"]
    assert (run["literals_kept"], run["unseen_literals_kept"]) == pytest.approx((2 / 3, 1 / 2))
    assert run["rare_bleu"] == pytest.approx(compute_bleu(rows[1:3], 2))
    assert list(results["metrics"]) == ["bleu", "chrf", "nist"]
    good_warnings, poor_warnings = (" ".join(item["warnings"]) for item in results["comparisons"])
    assert "too low to rank" in poor_warnings and "too low" not in good_warnings
    assert "too few distinct test sentences" in good_warnings
    assert "not established" in results["answers"][0]["answer"]


def test_no_verdict_if_every_sentence_occurs_in_training(tmp_path):
    prepare_test_set(tmp_path, [(*pair, pair[1], "x") for pair in TRAINING_PAIRS[:20]], "ab")
    results, stdout = run_compare(
        tmp_path, "--systems", tmp_path / "output.a", tmp_path / "output.b"
    )
    assert not results["comparisons"] and "so there is no verdict" in stdout
    assert len(read_lines(results["systems"][0]["runs"][0]["translations"]["test"])) == 20


def test_difference_is_a_mean_over_test_sets_with_held_out_sentences(tmp_path):
    pairs = generate_pairs(400, seed=1)
    sets = {
        "test": [(f"{source}甲", target) for source, target in pairs[:15]],
        "test1": [(f"{source}乙", target) for source, target in pairs[15:60]],
        "test2": TRAINING_PAIRS[:10],
    }
    expected_scores = []
    for error_count, (name, rows) in enumerate(sets.items(), 1):
        rows = [(*pair, pair[1] + " x" * error_count) for pair in rows]
        write_corpus(tmp_path / name, [row[:2] for row in rows])
        write_corpus(tmp_path / f"output-{name}", [row[1:] for row in rows], "ab")
        expected_scores.append(compute_bleu(rows, 2))
    prefixes = ",".join(str(tmp_path / name) for name in sets)
    training = write_corpus(tmp_path / "train", TRAINING_PAIRS)
    run_prepare(training, tmp_path / "bin", "--testpref", prefixes)
    systems = (" ".join(f"output-{name}.{suffix}" for name in sets) for suffix in "ab")
    results, stdout = run_compare(tmp_path, "--systems", *systems, cwd=tmp_path)
    assert results["comparisons"][0]["mean"] == pytest.approx(sum(expected_scores[:2]) / 2 - 100)
    cells = " ".join(f"{score:.2f}" for score in [*expected_scores, sum(expected_scores) / 3])
    assert "BLEU test test1 test2 mean" in stdout and f"{cells}‡" in stdout
