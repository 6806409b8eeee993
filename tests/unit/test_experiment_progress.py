"""Judging a run's progress from its log, and its convergence from its validation scores."""

from types import SimpleNamespace

import pytest

from fairseq_stroke.experiment.diagnostics import is_still_improving
from fairseq_stroke.experiment.time_estimates import estimate_progress
from fairseq_stroke.experiment.training_log import parse_progress_record, read_progress_records
from support import ROOT


def test_progress_follows_the_first_limit_to_be_reached():
    log_path = min(ROOT.glob("tests/samples/format-1/compare/models/*/seed1/log.txt"))
    records = list(read_progress_records(log_path))
    assert [record.updates for record in records] == [20, 40, 60, 80]
    record = records[1]
    assert estimate_progress(record, ["--max-epoch", "8"]) == pytest.approx(40 / 88, abs=1e-3)
    assert estimate_progress(record, ["--max-epoch", "8", "--max-update=50"]) == 0.8
    assert 0 < estimate_progress(record, []) < estimate_progress(records[-1], []) < 0.1
    assert parse_progress_record('| INFO | train_inner | {"epoch": 2, "upd}') is None


@pytest.mark.parametrize(
    ("key", "scores", "seed", "expected"),
    [
        ("bleu", [10, 20, 24, 25], 1, True),
        ("bleu", [10, 20, 25, 24], 1, True),
        ("bleu", [10], 1, True),
        ("bleu", [10, 25, 24, 25.05], 1, False),
        ("bleu", [10, 20, 24, 25], None, False),
        ("loss", [5, 4, 3.5, 3.2], 1, True),
        ("loss", [5, 3, 3.5, 3.2], 1, False),
    ],
)
def test_unconverged_run_is_detected(key, scores, seed, expected):
    run = SimpleNamespace(seed=seed, curve=[{key: score} for score in scores])
    assert is_still_improving(run) == expected


@pytest.mark.parametrize(("plateau_length", "expected"), [(3, True), (5, False)])
def test_falling_loss_counts_only_before_early_stopping(plateau_length, expected):
    bleu_scores = [10, 20, *[19] * plateau_length]
    curve = [{"bleu": bleu, "loss": 5 - index / 10} for index, bleu in enumerate(bleu_scores)]
    assert is_still_improving(SimpleNamespace(seed=1, curve=curve)) == expected
