"""Combining the scored runs into the result of the experiment."""

import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from statistics import fmean, stdev

from fairseq_stroke import __version__
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.experiment.config import format_config
from fairseq_stroke.experiment.evaluation import Evaluator, ScoredRun
from fairseq_stroke.experiment.results import (
    EvaluationSetResult,
    ExperimentResult,
    Failure,
    MetricInfo,
    RunResult,
    ScoreSummary,
    SystemResult,
)
from fairseq_stroke.experiment.schema import Experiment
from fairseq_stroke.experiment.verdict import Verdict, build_verdict

_RECORDED_PACKAGES = (
    *("fairseq", "fairseq-fixed", "torch", "sacrebleu", "sentencepiece", "jieba", "opencc"),
    *("sil-thot", "botok"),
)


def aggregate_results(
    experiment: Experiment,
    data: DataBin,
    evaluator: Evaluator,
    scored_runs: Mapping[str, Sequence[ScoredRun]],
    failures: list[Failure],
    command: str,
) -> ExperimentResult:
    """Build the contents of results.json.

    Args:
        experiment: The settings, with the default systems filled in.
        data: The experiment's data-bin.
        evaluator: The evaluator that scored the runs.
        scored_runs: The successful runs, by system name.
        failures: The other runs.
        command: The command that repeats the experiment.
    """
    systems = [system for system in experiment.systems if system.name in scored_runs]
    verdict = build_verdict(systems, scored_runs, evaluator.eval_sets)
    eval_sets = [
        EvaluationSetResult(
            name=eval_set.name,
            sentences=len(eval_set.sources),
            sentences_in_training=int(eval_set.is_in_training.sum()),
            sentences_with_unseen_character=int(eval_set.has_unseen_character.sum()),
            signatures=scorer.signatures,
        )
        for eval_set, scorer in zip(evaluator.eval_sets, evaluator.scorers, strict=True)
    ]
    by_length, by_rarity = (
        bucketing.summarize_scores(
            {name: [run.bucket_scores[index] for run in runs] for name, runs in scored_runs.items()}
        )
        for index, bucketing in enumerate(evaluator.bucketings)
    )
    return ExperimentResult(
        answers=verdict.answers,
        comparisons=verdict.comparisons,
        comparison_count=verdict.comparison_count,
        notes=[*_build_notes(experiment, verdict, eval_sets, failures), *evaluator.notes],
        metrics={
            name: MetricInfo(metric.display_name, metric.higher_is_better)
            for name, metric in evaluator.metrics.items()
        },
        eval_sets=eval_sets,
        systems=[
            _summarize_system(name, [run.result for run in runs])
            for name, runs in scored_runs.items()
        ],
        by_length=by_length,
        by_rarity=by_rarity,
        failures=failures,
        languages=[data.source_lang, data.target_lang],
        training_pairs=data.manifest["splits"]["train"]["pairs"],
        valid_only=experiment.valid_only,
        command=command,
        config=format_config(experiment),
        versions=_get_package_versions(),
        data_hashes=_get_data_hashes(data, ["train", "valid", *(item.name for item in eval_sets)]),
    )


def _summarize_system(name: str, runs: list[RunResult]) -> SystemResult:
    scores = {
        split: {
            metric: _compute_mean_and_std([run.scores[split][metric] for run in runs])
            for metric in metrics
        }
        for split, metrics in runs[0].scores.items()
    }
    return SystemResult(name, scores, runs)


def _compute_mean_and_std(values: list[float]) -> ScoreSummary:
    return ScoreSummary(fmean(values), stdev(values) if len(values) > 1 else None)


def _build_notes(
    experiment: Experiment,
    verdict: Verdict,
    eval_sets: list[EvaluationSetResult],
    failures: list[Failure],
) -> list[str]:
    notes = [f"{failure.system}, {failure.run} failed: {failure.error}" for failure in failures]
    sentence_count = sum(item.sentences for item in eval_sets)
    overlap_count = sum(item.sentences_in_training for item in eval_sets)
    if overlap_count == sentence_count:
        notes.append("Every test sentence occurs in the training data, so there is no verdict.")
    elif overlap_count:
        notes.append(
            f"{overlap_count:,} of the {sentence_count:,} test sentences occur in the training "
            "data. The verdict and the differences leave them out; the scores include them."
        )
    if experiment.valid_only:
        notes.append("These validation scores also selected the checkpoints, so they are biased.")
    if not all(comparison.covers_seeds for comparison in verdict.comparisons):
        notes.append(
            "With one seed, an interval covers only the choice of sentences: it cannot show "
            "whether training again would change the result."
        )
    return notes


def _get_package_versions() -> dict[str, str]:
    versions = {"fairseq_stroke": __version__, "python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        for distribution in metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    return versions


def _get_data_hashes(data: DataBin, splits: list[str]) -> dict[str, str]:
    return {
        name: entry["sha256"]
        for name, entry in data.manifest["files"].items()
        if name.endswith(".zip") or ("/text/" in name and Path(name).stem in splits)
    }
