"""The backend through which a worker of `compare` uses `Translator`."""

from unittest import mock

import pytest

from fairseq_stroke import Translator
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.config import build_experiment
from fairseq_stroke.experiment.plan import Planner
from support import ROOT

SAMPLES = ROOT / "tests/samples/format-1"


def build_backend(spec):
    # Importing the backend tunes the process, as a worker needs and the test process does not.
    with mock.patch("fairseq_stroke.process_tuning.configure_gc_and_malloc"):
        from fairseq_stroke.experiment.backends.neural import NeuralBackend
    backend = NeuralBackend(spec)
    backend.load_model(needs_training=False)
    return backend


@pytest.mark.parametrize(
    ("system", "train", "copy_unk", "shortlist"),
    [
        ("rnnsearch_small", "", False, False),
        ("rnnsearch_small --shortlist", "--copy-unk", True, True),
        (f"old='{SAMPLES}/checkpoint.pt' --copy-unk", "", True, False),
    ],
    ids=["default", "trained", "checkpoint"],
)
def test_flags_reach_the_translator(tmp_path, monkeypatch, system, train, copy_unk, shortlist):
    data = DataBin.open(SAMPLES / "data-bin")
    settings = {"data": str(data.path), "systems": [system], "train": train, "precision": "int8"}
    run = Planner(build_experiment(None, settings), data, [], tmp_path).plan_runs()[0]
    calls = []
    monkeypatch.setattr(Translator, "load", lambda path, **options: calls.append(options))
    build_backend(run.spec)
    assert calls == [{"precision": "int8", "copy_unk": copy_unk, "shortlist": shortlist}]
    assert not {"--copy-unk", "--shortlist"} & set(run.spec.train_arguments)


def test_protected_span_is_not_counted_as_unk(tmp_path):
    samples = ROOT / "tests/samples/format-2"
    data = DataBin.open(samples / "data-bin")
    experiment = build_experiment(None, {"data": ".", "systems": [str(samples / "checkpoint.pt")]})
    backend = build_backend(Planner(experiment, data, [], tmp_path).plan_runs()[0].spec)
    assert backend.mark_oov_tokens("我喜欢987654和饕餮。") == [False] * 4 + [True, False]
