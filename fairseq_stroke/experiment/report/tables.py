"""The report's tables, independent of their output format."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from fairseq_stroke.experiment.results import (
    MEAN_SPLIT,
    Bucket,
    ExperimentResult,
    SystemResult,
)

BETTER_MARK, WORSE_MARK = "†", "‡"
_MISSING_VALUE = "–"


@dataclass(frozen=True)
class Table:
    """A table of text. The first column names the rows, and `caption` explains any marks."""

    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def build_score_table(result: ExperimentResult) -> Table:
    """Tabulate each metric of `result` as a mean over test sets, with significance marks."""
    header = ["system", *(metric.display_name for metric in result.metrics.values()), "runs"]
    rows = [
        [
            system.name,
            *(_format_score(result, system, MEAN_SPLIT, metric) for metric in result.metrics),
            str(len(system.runs)),
        ]
        for system in result.systems
    ]
    return Table(header, rows, _describe_marks(result, rows))


def build_split_table(result: ExperimentResult, metric: str) -> Table:
    """Tabulate the metric named `metric` for each test set of `result`."""
    splits = [*(eval_set.name for eval_set in result.eval_sets), MEAN_SPLIT]
    rows = [
        [system.name, *(_format_score(result, system, split, metric) for split in splits)]
        for system in result.systems
    ]
    return Table(
        [result.metrics[metric].display_name, *splits], rows, _describe_marks(result, rows)
    )


def build_difference_table(result: ExperimentResult) -> Table:
    """Tabulate the interval of each metric, for every comparison in `result`."""
    comparisons = list(result.comparisons)
    for answer in result.answers:
        if answer.comparison not in comparisons:
            comparisons.append(answer.comparison)
    rows = [
        [
            f"{comparison.system} vs. {comparison.baseline}",
            *(
                f"{interval.mean:+.2f} ({interval.low:+.2f},\u00a0{interval.high:+.2f})"
                for interval in comparison.metrics.values()
            ),
        ]
        for comparison in comparisons
    ]
    header = ["difference", *(metric.display_name for metric in result.metrics.values())]
    return Table(header, rows, f"Differences with 95% intervals{_describe_correction(result)}.")


def build_bleu_component_table(result: ExperimentResult) -> Table:
    """Tabulate the factors of BLEU in `result`, as means over runs and test sets."""
    rows = []
    for system in result.systems:
        components = [item for run in system.runs for item in run.bleu_components.values()]
        precisions = zip(*(item.precisions for item in components), strict=True)
        rows.append(
            [
                system.name,
                *(f"{fmean(values):.1f}" for values in precisions),
                f"{fmean(item.brevity_penalty for item in components):.3f}",
                f"{fmean(item.length_ratio for item in components):.3f}",
            ]
        )
    orders = (f"{order}-gram precision" for order in range(1, 5))
    return Table(["system", *orders, "brevity penalty", "length ratio"], rows)


def build_cost_table(result: ExperimentResult) -> Table:
    """Tabulate the size and speed of the systems in `result`."""
    columns = {
        "beam": ("beam", ".0f"),
        "parameters": ("parameters", ",.0f"),
        "train tokens/s": ("training_tokens_per_second", ",.0f"),
        "sentences/s": ("sentences_per_second", ",.0f"),
    }
    return _build_run_mean_table(result, columns)


def build_rare_word_table(result: ExperimentResult) -> Table:
    """Tabulate how the systems in `result` handle rare words."""
    columns = {
        "source tokens that are <unk>": ("source_unk_rate", ".2%"),
        "translations with <unk>": ("sentences_with_unk", ".2%"),
        "BLEU with a rare or unseen word": ("rare_bleu", ".2f"),
        "Latin words and numbers kept": ("literals_kept", ".1%"),
        "unseen ones kept": ("unseen_literals_kept", ".1%"),
    }
    return _build_run_mean_table(result, columns)


def build_bucket_table(buckets: Sequence[Bucket], title: str) -> Table:
    """Tabulate BLEU in `buckets`, with `title` above the first column."""
    rows = [["sentences", *(f"{bucket.sentences:,}" for bucket in buckets)]]
    for name in buckets[0].bleu:
        rows.append([name, *(f"{bucket.bleu[name]:.2f}" for bucket in buckets)])
    return Table([title, *(bucket.label for bucket in buckets)], rows)


def _format_score(result: ExperimentResult, system: SystemResult, split: str, metric: str) -> str:
    score = system.scores[split][metric]
    text = f"{score.mean:.2f}" + ("" if score.sd is None else f" ± {score.sd:.2f}")
    for comparison in result.comparisons if split == MEAN_SPLIT else []:
        if comparison.system == system.name and comparison.metrics[metric].is_significant:
            is_higher = comparison.metrics[metric].mean > 0
            is_better = is_higher == result.metrics[metric].higher_is_better
            text += BETTER_MARK if is_better else WORSE_MARK
    return text


def _describe_marks(result: ExperimentResult, rows: list[list[str]]) -> str:
    if not any(cell.endswith((BETTER_MARK, WORSE_MARK)) for row in rows for cell in row[1:]):
        return ""
    return (
        f"{BETTER_MARK} better and {WORSE_MARK} worse than {result.systems[0].name}, "
        f"at the 5% level{_describe_correction(result)}."
    )


def _describe_correction(result: ExperimentResult) -> str:
    count = result.comparison_count
    return f", Bonferroni-corrected for {count} comparisons" if count > 1 else ""


def _build_run_mean_table(result: ExperimentResult, columns: dict[str, tuple[str, str]]) -> Table:
    """`columns` maps each heading to a field of `RunResult` and its format specifier."""

    def format_mean(system: SystemResult, field_name: str, specifier: str) -> str:
        values = [value for run in system.runs if (value := getattr(run, field_name)) is not None]
        return format(fmean(values), specifier) if values else _MISSING_VALUE

    rows = [
        [system.name, *(format_mean(system, *column) for column in columns.values())]
        for system in result.systems
    ]
    return Table(["system", *columns], rows)
