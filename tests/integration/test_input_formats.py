"""`translate` and `score` on tables and other formats."""

import json

import pytest

from corpus_files import build_tmx, build_workbook, write_file
from support import generate_pairs, get_shared_path, read_lines, run_cli


def compute_bleu(*paths):
    result = run_cli("score", *paths, "--lang", "en", "--json", "--metrics", "bleu")
    return json.loads(result.stdout)["bleu"]


def test_translate_and_score_read_same_formats(model, tmp_path):
    pairs = generate_pairs(6)
    source = write_file(tmp_path, "a.xlsx", build_workbook(pairs))
    run_cli("translate", model.best, "--input", source, "--output", tmp_path / "out")
    assert read_lines(tmp_path / "out") == [english for _, english in pairs]
    references = write_file(tmp_path, "a.tmx", build_tmx(pairs))
    assert compute_bleu(tmp_path / "out", references) == pytest.approx(100)


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [("predictions.jsonl", "ref.en"), ("predictions.csv", "predictions.csv")],
)
def test_score_reads_prediction_column(hypothesis, reference):
    directory = get_shared_path("inputs/scoring")
    bleu = compute_bleu(directory / hypothesis, directory / reference)
    assert bleu == pytest.approx(72.24, abs=0.005)
