"""The stages of `compare`: plan the runs, execute them, score them, and write the results."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_stroke.atomic_io import write_text_atomically
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.aggregation import aggregate_results
from fairseq_stroke.experiment.cluster import build_slurm_launchers
from fairseq_stroke.experiment.config import format_config
from fairseq_stroke.experiment.controls import build_default_systems
from fairseq_stroke.experiment.eval_sets import load_eval_sets
from fairseq_stroke.experiment.evaluation import Evaluator, ScoredRun
from fairseq_stroke.experiment.launchers import LauncherPool, build_local_launchers
from fairseq_stroke.experiment.plan import Planner
from fairseq_stroke.experiment.report.page import render_page
from fairseq_stroke.experiment.results import ExperimentResult, Failure
from fairseq_stroke.experiment.runner import execute_runs
from fairseq_stroke.experiment.runs import Run, WorkerSpec
from fairseq_stroke.experiment.schema import Experiment
from fairseq_stroke.metrics.scoring import ScoringOptions

RESULTS_NAME, REPORT_NAME, CONFIG_NAME = "results.json", "report.html", "experiment.yaml"


def run_experiment(
    experiment: Experiment, output_directory: Path, job_count: int | None, slurm: str | None
) -> ExperimentResult:
    """Execute the runs that are missing, and write the results and the report.

    Args:
        experiment: The settings.
        output_directory: The value of --outdir.
        job_count: The number of concurrent runs; by default it suits the machine.
        slurm: submitit's settings, or None to run on this machine.
    """
    output_directory = output_directory.resolve()
    data = _open_data(experiment.data)
    experiment = replace(experiment, systems=experiment.systems or build_default_systems(data))
    eval_sets = load_eval_sets(data, _select_splits(experiment, data))
    options = ScoringOptions(data.target_lang, experiment.lowercase, experiment.tokenize)
    evaluator = Evaluator(eval_sets, experiment.metrics, options)

    def build_pool(specs: Sequence[WorkerSpec]) -> LauncherPool:
        if slurm is None:
            return build_local_launchers(specs, job_count)
        return build_slurm_launchers(slurm, output_directory / "cluster", job_count or len(specs))

    with _lock_directory(output_directory):
        runs = Planner(experiment, data, eval_sets, output_directory).plan_runs()
        for run in runs:
            if run.spec is None:  # A misaligned file must fail now, not after hours of training.
                evaluator.check_output_files(run)
        _archive_previous_results(output_directory, format_config(experiment))
        execute_runs(runs, build_pool)

        scored_runs = _score_runs(runs, evaluator)
        failures = [Failure(run.system.name, run.label, run.error) for run in runs if run.error]
        arguments = ["--config", output_directory / CONFIG_NAME, "--outdir", output_directory]
        command = shlex.join(["fairseq-stroke", "compare", *map(str, arguments)])
        result = aggregate_results(experiment, data, evaluator, scored_runs, failures, command)
        write_text_atomically(output_directory / RESULTS_NAME, result.to_json())
        first_runs = {name: system_runs[0] for name, system_runs in scored_runs.items()}
        page = render_page(result, first_runs, eval_sets, data.bundle.strokes)
        write_text_atomically(output_directory / REPORT_NAME, page)
    return result


def _open_data(path: Path) -> DataBin:
    data = DataBin.open(path.resolve())
    if not data.has_manifest:
        raise InputError(
            f"{path} was written by fairseq-preprocess, and lacks the raw references that scoring "
            "needs. Create it with `fairseq-stroke prepare`."
        )
    return data


def _select_splits(experiment: Experiment, data: DataBin) -> list[str]:
    prefix = "valid" if experiment.valid_only else "test"
    needs_training = any(system.arch for system in experiment.systems)
    for split in [prefix, "valid"] if needs_training else [prefix]:
        if split not in data.manifest["splits"]:
            raise InputError(f"{data.path} has no {split} set. Prepare it with --{split}pref.")
    splits = [split for split in data.manifest["splits"] if split.startswith(prefix)]
    for split in ("train", *splits):
        data.verify_split(split)
    return splits


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(directory / ".lock", timeout=0):
            yield
    except Timeout:
        message = f"another `compare` is using {directory}. Wait for it, or change --outdir."
        raise InputError(message) from None


def _archive_previous_results(directory: Path, config: str) -> None:
    """If this experiment is interrupted, an earlier report must not be mistaken for its result."""
    config_path = directory / CONFIG_NAME
    paths = [directory / RESULTS_NAME, directory / REPORT_NAME]
    if config_path.exists() and config_path.read_text("utf-8") != config:
        paths.append(config_path)
    if paths := list(filter(Path.exists, paths)):
        names = (path.name for path in directory.glob("earlier/*"))
        number = 1 + max(map(int, filter(str.isdecimal, names)), default=0)
        archive_directory = directory / "earlier" / str(number)
        archive_directory.mkdir(parents=True)
        for path in paths:
            path.rename(archive_directory / path.name)
    write_text_atomically(config_path, config)


def _score_runs(runs: Sequence[Run], evaluator: Evaluator) -> dict[str, list[ScoredRun]]:
    scored_runs: dict[str, list[ScoredRun]] = {}
    for run in runs:
        if not run.error:
            system_runs = scored_runs.setdefault(run.system.name, [])
            system_runs.append(evaluator.score_run(run, is_displayed=not system_runs))
    if not scored_runs:
        raise InputError(f"every run failed. The first error: {runs[0].error}")
    return scored_runs
