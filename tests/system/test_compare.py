"""`fairseq-stroke compare` with models: training, caching and resuming."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import sacrebleu
import torch
import yaml
from filelock import FileLock

from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.schema import System
from fairseq_stroke.experiment.system_data import prepare_system_data
from fairseq_stroke.metrics.bleu import transpose_references
from fairseq_stroke.training.task_state import load_checkpoint
from support import (
    ROOT,
    TINY,
    build_command,
    generate_pairs,
    read_lines,
    run_cli,
    run_prepare,
    write_corpus,
)

EPOCH_COUNT = 6
BUDGET = "--train=" + shlex.join(
    [
        *(*TINY, "--max-epoch", str(EPOCH_COUNT), "--precision", "fp32"),
        *("--eval-bleu-args", '{"beam": 1, "max_len_b": 15}'),
    ]
)


def read_results(output_directory):
    return json.loads((output_directory / "results.json").read_bytes())


def get_checkpoint_times(output_directory):
    paths = output_directory.glob("models/*/*/checkpoint_last.pt")
    return {path: path.stat().st_mtime_ns for path in paths}


def start_until_first_checkpoint(arguments, output_directory):
    command = build_command("fairseq-stroke", *arguments, "--outdir", output_directory)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
    while not get_checkpoint_times(output_directory) and process.poll() is None:
        time.sleep(0.01)
    return process


@pytest.fixture(scope="module")
def finished_directory(data, build_once):
    """The default systems, with two seeds."""

    def run_default_systems(directory):
        result = run_cli("compare", data, "--outdir", directory, "--seeds", 2, BUDGET, "--jobs", 2)
        (directory / "streams.json").write_text(json.dumps([result.stdout, result.stderr]))

    return build_once("default comparison", run_default_systems)


def test_default_systems_give_three_answers(data, finished_directory):
    results = read_results(finished_directory)
    stdout, _ = json.loads((finished_directory / "streams.json").read_bytes())
    baseline, stroke, plus = (f"rnnsearch{name}_small" for name in ("", "_stroke", "_stroke_plus"))
    names = [baseline, stroke, plus, f"{baseline}_subwords", f"{plus}_shuffled"]
    assert [system["name"] for system in results["systems"]] == names

    prepared = DataBin.open(data)
    references = prepared.read_references("test")
    training_sources = {line[:-1] for line in prepared.read_sources("train")}
    sources = prepared.read_sources("test")
    held_out = [index for index, line in enumerate(sources) if line[:-1] not in training_sources]

    def compute_mean_bleu(system, indices):
        streams = transpose_references([references[index] for index in indices])
        outputs = [read_lines(run["translations"]["test"]) for run in system["runs"]]
        selections = ([lines[index] for index in indices] for lines in outputs)
        return sum(sacrebleu.corpus_bleu(lines, streams).score for lines in selections) / 2

    held_out_bleu = {}
    for system in results["systems"]:
        expected = compute_mean_bleu(system, range(len(sources)))
        assert system["scores"]["test"]["bleu"]["mean"] == pytest.approx(expected)
        assert f"{expected:.2f} ±" in stdout
        assert [len(run["curve"]) for run in system["runs"]] == [EPOCH_COUNT] * 2
        held_out_bleu[system["name"]] = compute_mean_bleu(system, held_out)

    answered = [answer["comparison"] for answer in results["answers"]]
    best_two = tuple(sorted(names[:4], key=held_out_bleu.get, reverse=True)[:2])
    pairs = [(comparison["system"], comparison["baseline"]) for comparison in answered]
    assert pairs == [best_two, (stroke, baseline), (plus, names[4])]
    assert [comparison["system"] for comparison in results["comparisons"]] == names[1:]
    for comparison in answered + results["comparisons"]:
        expected = held_out_bleu[comparison["system"]] - held_out_bleu[comparison["baseline"]]
        assert comparison["mean"] == pytest.approx(expected) and comparison["covers_seeds"]
        assert "has not converged" in comparison["warnings"][0]
    assert stdout.startswith("Which system should you use?")
    assert stdout.splitlines()[-1] == f"Report: {finished_directory / 'report.html'}"


def test_duration_is_estimated_before_and_during_training(finished_directory):
    _, stderr = json.loads((finished_directory / "streams.json").read_bytes())
    before_first_run = stderr[: stderr.index(": done")]
    assert re.search(r"Starting 10 run\(s\), 2 at a time\. Expect about \d+ min", before_first_run)
    updates = re.findall(r"(\d+)%\|[^|]*\| \S+ spent, about (\d\d:\d\d) left", stderr)
    assert any(0 < int(percent) < 100 and remaining != "00:00" for percent, remaining in updates)


def test_shuffled_control_differs_only_in_the_stroke_table(data, finished_directory):
    original = DataBin.open(data)
    derived = map(DataBin.open, (finished_directory / "data").iterdir())
    (shuffled,) = (item for item in derived if item.bundle.source.segmentation == "jieba")
    assert shuffled.bundle.strokes.entries == original.bundle.strokes.shuffle_entries().entries
    changed = [
        name
        for name, entry in shuffled.manifest["files"].items()
        if entry != original.manifest["files"][name]
    ]
    assert changed == ["stroke/codec.zip"]


def test_saved_config_repeats_without_training(finished_directory, tmp_path):
    output_directory = shutil.copytree(finished_directory, tmp_path / "runs")
    checkpoint_times, previous = (
        get_checkpoint_times(output_directory),
        read_results(output_directory),
    )
    config = output_directory / "experiment.yaml"
    result = run_cli("compare", "--config", config, "--outdir", output_directory)
    assert get_checkpoint_times(output_directory) == checkpoint_times
    assert "done" not in result.stderr
    assert read_results(output_directory)["comparisons"] == previous["comparisons"]
    assert read_results(output_directory / "earlier/1") == previous


@pytest.fixture(scope="module")
def extended_directory(data, model, finished_directory, build_once):
    """A copy of the finished experiment, after a second `compare` with other systems."""

    def run_other_systems(directory):
        shutil.copytree(finished_directory, directory, dirs_exist_ok=True)
        systems = [
            "rnnsearch_small",
            {
                "name": "字",
                "arch": "rnnsearch_small",
                "prepare": "--source-segmentation characters",
            },
            "short=rnnsearch_small --max-epoch 1",
            "broken=rnnsearch_small --no-such-flag",
            {"name": "greedy", "arch": "rnnsearch_small", "beam": 1},
            "copying=rnnsearch_small --copy-unk --shortlist",
            f"existing={model.best}",
            f"perfect={data.parent / 'test.en0'}",
        ]
        config = directory / "sweep.yaml"
        config.write_text(yaml.safe_dump({"data": str(data), "seeds": 1, "systems": systems}))
        arguments = ("compare", "--config", config, "--outdir", directory, BUDGET, "--jobs", 2)
        (directory / "stdout").write_text(run_cli(*arguments, expect_failure=True).stdout, "utf-8")

    return build_once("extended comparison", run_other_systems)


def read_first_runs(output_directory):
    return {
        system["name"]: system["runs"][0] for system in read_results(output_directory)["systems"]
    }


def test_only_new_settings_are_trained(data, finished_directory, extended_directory):
    previous_times = get_checkpoint_times(finished_directory).values()
    new_paths = [
        path.with_name("checkpoint_best.pt")
        for path, modification_time in get_checkpoint_times(extended_directory).items()
        if modification_time not in previous_times
    ]
    runs = read_first_runs(extended_directory)
    assert set(map(str, new_paths)) == {runs[name]["checkpoint"] for name in ("字", "short")}
    assert [len(runs[name]["curve"]) for name in ("字", "short")] == [EPOCH_COUNT, 1]
    derived = DataBin.open(Path(shlex.split(runs["字"]["command"])[3]))
    assert derived.bundle.source.segmentation == "characters"
    assert derived.read_references("valid") == DataBin.open(data).read_references("valid")


def test_decoding_settings_share_the_model_but_not_the_translations(extended_directory):
    runs = read_first_runs(extended_directory)
    variants = [runs[name] for name in ("rnnsearch_small", "greedy", "copying")]
    assert len({run["checkpoint"] for run in variants}) == 1
    assert len({run["translations"]["test"] for run in variants}) == 3


def test_failed_system_does_not_stop_the_others(extended_directory):
    stdout = " ".join((extended_directory / "stdout").read_text("utf-8").split())
    assert "--no-such-flag" in stdout and "With one seed" in stdout
    assert [item["system"] for item in read_results(extended_directory)["failures"]] == ["broken"]
    assert len(read_first_runs(extended_directory)) == 7


def test_existing_checkpoints_and_outputs_are_scored(extended_directory):
    runs = read_first_runs(extended_directory)
    existing, perfect = (runs[name]["scores"]["test"]["bleu"] for name in ("existing", "perfect"))
    assert 20 < existing < 99 < perfect


def test_data_replaced_during_training_leaves_nothing_in_the_cache(data, tmp_path):
    data_path, output_directory = shutil.copytree(data, tmp_path / "bin"), tmp_path / "runs"
    run_prepare(write_corpus(tmp_path / "c", generate_pairs(200, seed=5)), tmp_path / "other")
    arguments = ("compare", data_path, "--systems", "rnnsearch_small", BUDGET, "--valid-only")
    with start_until_first_checkpoint(
        (*arguments, "--seeds", 2, "--jobs", 1), output_directory
    ) as process:
        data_path.rename(tmp_path / "previous")
        (tmp_path / "other").rename(data_path)
        stderr = process.communicate()[1]
    assert process.returncode == 1 and stderr.count("changed while `compare` was running") == 3
    assert {path.name for path in output_directory.glob("models/*/*/[!.]*")} == {"log.txt"}

    run_cli(*arguments, "--seeds", 1, "--outdir", output_directory)
    assert len(list(output_directory.glob("models/*"))) == 2
    (run,) = read_results(output_directory)["systems"][0]["runs"]
    assert list(run["scores"]) == ["valid", "mean"]
    assert not list(Path(run["checkpoint"]).parent.glob("test*"))


def test_killed_run_resumes_to_the_same_model(data, finished_directory, tmp_path):
    arguments = ("compare", data, "--seeds", 1, BUDGET, "--systems", "rnnsearch_stroke_small")
    with start_until_first_checkpoint(arguments, tmp_path) as process:
        process.kill()
    (checkpoint,) = get_checkpoint_times(tmp_path)
    with FileLock(checkpoint.with_name(".lock"), timeout=60):  # The worker holds it while it lives.
        assert not checkpoint.with_name("model.json").exists()
    run_cli(*arguments, "--outdir", tmp_path)
    assert "Loaded checkpoint" in checkpoint.with_name("log.txt").read_text("utf-8")
    uninterrupted = finished_directory / checkpoint.relative_to(tmp_path)
    torch.testing.assert_close(
        *(load_checkpoint(path)["model"] for path in (checkpoint, uninterrupted))
    )


def test_misaligned_output_is_rejected_before_training(data, tmp_path):
    misaligned = ("--systems", "rnnsearch_small", data.parent / "train.en")
    error = run_cli("compare", data, "--outdir", tmp_path, *misaligned, expect_failure=True).stderr
    assert "has 800 lines but test has 40" in error and not get_checkpoint_times(tmp_path)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("systems: [rnsearch]", "Did you mean rnnsearch?"),
        ("systems: [{arch: rnnsearch, prepare: --test-size 5}]", "prepare options"),
    ],
)
def test_invalid_system_is_rejected_before_training(data, tmp_path, config, message):
    (tmp_path / "c.yaml").write_text(config)
    arguments = ("compare", data, "--config", tmp_path / "c.yaml", "--outdir", tmp_path / "runs")
    assert message in run_cli(*arguments, expect_failure=True).stderr


def test_format_1_key_of_prepared_data_is_found(tmp_path):
    data = DataBin.open(ROOT / "tests/samples/format-1/data-bin")
    options = data.manifest["options"] | {"test_size": 0, "train_share": 0.5}
    fingerprint = data.compute_fingerprint("train", "valid")
    parts = ["0.1.0", fingerprint, options, data.bundle.strokes.to_text(), ""]
    expected = tmp_path / hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
    (expected / "stroke").mkdir(parents=True)
    system = System("half", "rnnsearch_small", prepare="--train-share 0.5")
    assert prepare_system_data(system, data, tmp_path).path == expected
