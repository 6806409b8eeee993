"""The patches that apply while fairseq is imported, observed from new interpreters."""

import json
import subprocess

import pytest

from support import build_command, run_command

HOST_PROGRAM = """
import argparse, json, logging, sys
from typing import Optional
modules_at_startup = [name for name in sys.modules if name.startswith(("fairseq", "torch"))]

import torch
script_before = getattr(torch.jit, "script", None)
import fairseq
from fairseq.criterions import sentence_prediction
from fairseq.dataclass.utils import interpret_dc_type
from fairseq.models.model_utils import coalesce
eager_modules = [name for name in ("sklearn", "scipy.stats") if name in sys.modules]

metrics = None
if audio_task := sys.modules.get("fairseq.tasks.audio_classification"):
    import numpy
    predictions, labels = numpy.array([1, 1, 0, 0]), numpy.array([1, 0, 0, 0])
    metrics = {
        "f1": sentence_prediction.acc_and_f1(predictions, labels)["f1"],
        "pearson": sentence_prediction.pearson_and_spearman(predictions, labels)["pearson"],
        "recalls": audio_task.sklearn_metrics.roc_curve(labels, predictions)[1].tolist(),
    }
print(json.dumps({
    "modules_at_startup": modules_at_startup,
    "script_is_unchanged": getattr(torch.jit, "script", None) is script_before,
    "coalesced": coalesce(None, torch.tensor([7])).tolist(),
    "types": [interpret_dc_type(Optional[int]).__name__, interpret_dc_type(float).__name__],
    "root_logger": [len(logging.root.handlers), logging.root.level],
    "parser_module": argparse.ArgumentParser.__module__,
    "eager_modules": eager_modules,
    "metrics": metrics,
}))
"""


@pytest.fixture(scope="module")
def host_state(build_once):
    def run_host_program(directory):
        (directory / "state.json").write_text(run_command("python", "-c", HOST_PROGRAM).stdout)

    return json.loads((build_once("import_hook", run_host_program) / "state.json").read_text())


def test_startup_imports_only_the_hook(host_state):
    assert host_state["modules_at_startup"] == ["fairseq_stroke_startup"]


def test_torchscript_substitute_does_not_leak(host_state):
    assert host_state["script_is_unchanged"]
    assert host_state["coalesced"] == [7]


def test_optional_types_are_unwrapped(host_state):
    assert host_state["types"] == ["int", "float"]


def test_host_logging_and_argparse_are_unchanged(host_state):
    assert host_state["root_logger"] == [0, 30]
    assert host_state["parser_module"] == "argparse"


def test_metric_libraries_load_on_first_use(host_state):
    assert host_state["eager_modules"] == []
    if (metrics := host_state["metrics"]) is None:
        pytest.skip("this release of fairseq has no classification metrics")
    assert metrics["f1"] == pytest.approx(2 / 3)
    assert metrics["pearson"] == pytest.approx(3**-0.5)
    assert metrics["recalls"] == [0, 1, 1]


def test_hydra_train_starts_without_import_logs(tmp_path):
    # Not `run_command`: its fork server has already imported fairseq.
    command = build_command("fairseq-hydra-train", "--cfg", "job", "common.seed=73")
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "  seed: 73\n" in result.stdout
    assert "DEBUG" not in result.stderr
    assert "tensorboardX" not in result.stderr
