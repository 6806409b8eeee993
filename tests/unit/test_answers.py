"""The three plain answers, from converged runs with known scores."""

from types import SimpleNamespace

import numpy as np
import pytest

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.controls import build_default_systems
from fairseq_stroke.experiment.verdict import build_verdict
from support import ROOT

PLUS, SUBWORDS = "rnnsearch_stroke_plus_small", "rnnsearch_small_subwords"


def get_answers(mean_scores, seed_count=3):
    """`mean_scores` are of the baseline, stroke, stroke_plus, subword and shuffled systems."""
    systems = build_default_systems(DataBin.open(ROOT / "tests/samples/format-1/data-bin"))
    rng = np.random.default_rng(0)

    def simulate_run(mean_score):
        scores = mean_score + np.append(0, rng.normal(0, 0.3, 200))
        result = SimpleNamespace(seed=1, curve=[{"bleu": 20}, *[{"bleu": 19}] * 5])
        return SimpleNamespace(
            result=result, bootstrap_scores={"bleu": scores}, unpenalized_bleu=mean_score
        )

    runs = {
        system.name: [simulate_run(score) for _ in range(seed_count)]
        for system, score in zip(systems, mean_scores, strict=True)
    }
    eval_set = SimpleNamespace(group_ids=np.arange(500), is_in_training=np.zeros(500, bool))
    return [answer.answer for answer in build_verdict(systems, runs, [eval_set]).answers]


@pytest.mark.parametrize(
    ("mean_scores", "seed_count", "expected_prefixes"),
    [
        ((22, 22.1, 26, 24, 26.1), 3, (f"Use {PLUS}.", "No clear gain.", "No clear gain.")),
        ((22, 24, 26, 28, 24), 3, (f"Use {SUBWORDS}.", "Yes.", "Yes.")),
        ((22, 20, 24.1, 24, 26), 3, (f"{PLUS} is the leading", "No, it hurts.", "No, it hurts.")),
        ((22, 25, 29, 24, 29), 1, (f"In these runs, {PLUS}.", "In these runs, yes.", "No clear")),
        ((1, 3, 4, 2, 1), 3, (f"{PLUS} is the leading", *["These runs cannot tell."] * 2)),
    ],
    ids=["characters help", "strokes help", "strokes hurt", "one seed", "low scores"],
)
def test_answers_follow_the_controls(mean_scores, seed_count, expected_prefixes):
    for answer, prefix in zip(get_answers(mean_scores, seed_count), expected_prefixes, strict=True):
        assert answer.startswith(prefix)
