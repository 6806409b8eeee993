"""The comparisons between systems, and the plain answers that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np

from fairseq_stroke.experiment import controls
from fairseq_stroke.experiment.diagnostics import find_warnings
from fairseq_stroke.experiment.eval_sets import EvaluationSet
from fairseq_stroke.experiment.evaluation import ScoredRun
from fairseq_stroke.experiment.results import Answer, Comparison
from fairseq_stroke.experiment.schema import System
from fairseq_stroke.metrics.significance import Interval, estimate_interval

_QUESTIONS = {
    "system": "Which system should you use?",
    "paper": "Does the paper's mean stroke vector help?",
    "shape": "Does stroke shape help, beyond character identity?",
}


@dataclass(frozen=True)
class Verdict:
    """The fields of `ExperimentResult` that have the same names."""

    answers: list[Answer]
    comparisons: list[Comparison]
    comparison_count: int


def build_verdict(
    systems: Sequence[System],
    scored_runs: Mapping[str, Sequence[ScoredRun]],
    eval_sets: Sequence[EvaluationSet],
) -> Verdict:
    """Compare each system with the baseline, and answer the questions that the systems allow.

    Args:
        systems: The systems that have results. The first is the baseline.
        scored_runs: Their runs, by name.
        eval_sets: The test sets.
    """
    group_counts = [len(np.unique(item.group_ids[~item.is_in_training])) for item in eval_sets]
    if not any(group_counts):
        return Verdict([], [], 0)
    degrees_of_freedom = sum(count - 1 for count in group_counts if count)
    question_pairs = {
        topic: (pair[0].name, pair[1].name)
        for topic, pair in {
            "system": _find_best_two(systems, scored_runs),
            "paper": controls.find_paper_pair(systems),
            "shape": controls.find_shape_pair(systems),
        }.items()
        if pair
    }
    baseline_pairs = [(system.name, systems[0].name) for system in systems[1:]]
    comparison_count = len(set(map(frozenset, [*baseline_pairs, *question_pairs.values()])))

    @cache
    def compare_pair(system: str, baseline: str) -> Comparison:
        pair = {name: scored_runs[name] for name in (system, baseline)}
        return _compare_systems(pair, degrees_of_freedom, comparison_count)

    answers = [_build_answer(topic, compare_pair(*pair)) for topic, pair in question_pairs.items()]
    return Verdict(answers, [compare_pair(*pair) for pair in baseline_pairs], comparison_count)


def describe_difference(system: str, baseline: str, bleu: Interval, covers_seeds: bool) -> str:
    """State a difference as a sentence.

    Args:
        system: The name of the system.
        baseline: The name of the system that it is compared with.
        bleu: The difference in BLEU.
        covers_seeds: Whether both systems have several runs.
    """
    figures = f"{bleu.mean:+.2f} BLEU (95% interval {bleu.low:+.2f} to {bleu.high:+.2f})"
    direction = "better" if bleu.mean > 0 else "worse"
    if not bleu.is_significant:
        return f"There is no clear difference between {system} and {baseline}: {figures}."
    if covers_seeds:
        return f"{system} is {direction} than {baseline}: {figures}."
    return f"In these runs, {system} scored {direction} than {baseline}: {figures}."


def _find_best_two(
    systems: Sequence[System], scored_runs: Mapping[str, Sequence[ScoredRun]]
) -> tuple[System, System] | None:
    candidates = sorted(
        (system for system in systems if not controls.is_shuffled_control(system)),
        key=lambda system: (
            -fmean(run.bootstrap_scores["bleu"][0] for run in scored_runs[system.name])
        ),
    )
    return (candidates[0], candidates[1]) if len(candidates) > 1 else None


def _compare_systems(
    pair: Mapping[str, Sequence[ScoredRun]], degrees_of_freedom: int, comparison_count: int
) -> Comparison:
    (system, system_runs), (baseline, baseline_runs) = pair.items()
    intervals = {
        name: estimate_interval(
            np.stack([run.bootstrap_scores[name] for run in system_runs]),
            np.stack([run.bootstrap_scores[name] for run in baseline_runs]),
            degrees_of_freedom,
            comparison_count,
        )
        for name in system_runs[0].bootstrap_scores
    }
    bleu, covers_seeds = intervals["bleu"], min(len(system_runs), len(baseline_runs)) > 1
    return Comparison(
        system=system,
        baseline=baseline,
        mean=bleu.mean,
        low=bleu.low,
        high=bleu.high,
        covers_seeds=covers_seeds,
        is_significant=bleu.is_significant,
        verdict=describe_difference(system, baseline, bleu, covers_seeds),
        metrics=intervals,
        warnings=find_warnings(pair, bleu, degrees_of_freedom),
    )


def _build_answer(topic: str, comparison: Comparison) -> Answer:
    best, runner_up = comparison.system, comparison.baseline
    if topic == "system" and comparison.is_established:
        answer = f"Use {best}."
    elif topic == "system" and comparison.warnings:
        answer = f"{best} is the leading candidate, but the ranking is not established."
    elif topic == "system" and comparison.is_significant:
        answer = f"In these runs, {best}."
    elif topic == "system":
        answer = f"{best} is the leading candidate, but {runner_up} may be as good."
    elif comparison.warnings:
        answer = "These runs cannot tell."
    elif not comparison.is_significant:
        answer = f"No clear gain. Any gain is likely below {comparison.high:.2f} BLEU."
    else:
        answer = "Yes." if comparison.mean > 0 else "No, it hurts."
        answer = answer if comparison.covers_seeds else f"In these runs, {answer.lower()}"
    return Answer(topic, _QUESTIONS[topic], answer, comparison)
