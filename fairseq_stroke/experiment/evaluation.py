"""Scoring one run at a time. Only summaries are kept, so memory does not grow with the runs."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import numpy as np

from fairseq_stroke.corpus.options import ReaderOptions
from fairseq_stroke.corpus.reader import read_rows
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.buckets import build_bucketings
from fairseq_stroke.experiment.copyable_spans import contains_span
from fairseq_stroke.experiment.eval_sets import EvaluationSet
from fairseq_stroke.experiment.results import MEAN_SPLIT, RunResult
from fairseq_stroke.experiment.runs import AttentionMap, Run, WorkerSpec, read_metadata
from fairseq_stroke.hanzi.normalization import normalize_target
from fairseq_stroke.metrics.bleu import compute_bleu_components, compute_bleu_from_stats
from fairseq_stroke.metrics.scoring import Scorer, ScoringOptions, select_metrics
from fairseq_stroke.metrics.significance import compute_bootstrap_scores
from fairseq_stroke.metrics.tokenization import describe_tokenized_text
from fairseq_stroke.phrase_based.options import PHRASE_BASED_ARCH

# The verdict uses BLEU, and the side-by-side view sorts by chrF.
_REQUIRED_METRICS = ("bleu", "chrf")
_MAX_DEFAULT_METRIC_SECONDS = 180
_MAX_RARE_COUNT = 1


@dataclass(frozen=True)
class ScoredRun:
    """A run's result, and what the verdict and the report need beyond it.

    Attributes:
        result: The run's entry in results.json.
        bootstrap_scores: By metric, the mean over test sets on the sentences that do not occur in
            training; shape (1 + resample_count,). It is empty if there is no such sentence.
        unpenalized_bleu: BLEU on the same sentences, without the brevity penalty.
        bucket_scores: The results of `Bucketing.score_run`, by length and by rarity.
        displayed_translations: The text and chrF of each sentence that the report shows.
        attention: The attention maps of the first test set, by line index.
    """

    result: RunResult
    bootstrap_scores: dict[str, np.ndarray]
    unpenalized_bleu: float
    bucket_scores: list[np.ndarray]
    displayed_translations: list[tuple[str, float]]
    attention: dict[str, AttentionMap | None]


class Evaluator:
    """Scores runs on all test sets.

    Attributes:
        scorers: The scorer of each test set.
        metrics: The selected metrics, by name.
        bucketings: The partitions by length and by rarity.
        notes: Remarks on omitted metrics and on tokenized outputs.
    """

    def __init__(
        self,
        eval_sets: Sequence[EvaluationSet],
        metric_names: Sequence[str],
        options: ScoringOptions,
    ) -> None:
        """
        Args:
            eval_sets: The test sets.
            metric_names: The value of --metrics.
            options: The scoring options.
        """
        self.eval_sets, self._options = eval_sets, options
        names, self.notes = select_metrics(
            [*_REQUIRED_METRICS, *metric_names] if metric_names else [],
            [texts for eval_set in eval_sets for texts in eval_set.references],
            options,
            _MAX_DEFAULT_METRIC_SECONDS,
        )
        self.scorers = [Scorer(eval_set.references, names, options) for eval_set in eval_sets]
        self.metrics = self.scorers[0].metrics
        self.bucketings = build_bucketings(eval_sets)

    def check_output_files(self, run: Run) -> None:
        """Raise `InputError` if the files of `run` are misaligned, and note tokenized ones."""
        for eval_set in self.eval_sets:
            lines, path = (
                self._read_translations(run, eval_set),
                run.translation_paths[eval_set.name],
            )
            warning = describe_tokenized_text(lines, str(path))
            if warning and self._options.tokenizer != "none":
                self.notes.append(warning)

    def score_run(self, run: Run, is_displayed: bool) -> ScoredRun:
        """Score the finished `run`, and keep a sample of its translations if `is_displayed`."""
        scores, bleu_statistics, translations, displayed = {}, {}, [], []
        bootstraps, unpenalized_scores = [], []
        for seed, (eval_set, scorer) in enumerate(zip(self.eval_sets, self.scorers, strict=True)):
            lines = self._read_translations(run, eval_set)
            translations += lines
            statistics = scorer.compute_statistics(lines)
            scores[eval_set.name] = scorer.compute_scores(statistics)
            bleu_statistics[eval_set.name] = statistics["bleu"]
            for index in eval_set.displayed_indices if is_displayed else []:
                chrf = scorer.metrics["chrf"].compute_score(statistics["chrf"][index].tolist())
                displayed.append((lines[index], chrf))
            if (is_held_out := ~eval_set.is_in_training).any():
                statistics = {name: array[is_held_out] for name, array in statistics.items()}
                bootstraps.append(
                    compute_bootstrap_scores(
                        list(scorer.metrics.values()),
                        list(statistics.values()),
                        eval_set.group_ids[is_held_out],
                        seed,
                    )
                )
                precisions = compute_bleu_components(statistics["bleu"].sum(0)).precisions
                unpenalized_scores.append(float(np.prod(precisions) ** (1 / len(precisions))))
        scores[MEAN_SPLIT] = {
            name: fmean(split_scores[name] for split_scores in scores.values())
            for name in self.metrics
        }

        pooled_statistics = np.concatenate(list(bleu_statistics.values()))
        kept_fraction, unseen_kept_fraction = self._measure_kept_spans(translations)
        result = RunResult(
            label=run.label,
            scores=scores,
            bleu_components={
                split: compute_bleu_components(array.sum(0))
                for split, array in bleu_statistics.items()
            },
            translations={split: str(path) for split, path in run.translation_paths.items()},
            sentences_with_unk=fmean("<unk>" in line for line in translations),
            rare_bleu=self._compute_rare_bleu(pooled_statistics),
            literals_kept=kept_fraction,
            unseen_literals_kept=unseen_kept_fraction,
        )
        attention: dict[str, AttentionMap | None] = {}
        if run.spec:
            result, attention = _add_worker_metadata(result, run.spec, len(translations))
        return ScoredRun(
            result,
            dict(zip(self.metrics, np.mean(bootstraps, 0), strict=True)) if bootstraps else {},
            fmean(unpenalized_scores or [0.0]),
            [item.score_run(self.metrics["bleu"], pooled_statistics) for item in self.bucketings],
            displayed,
            attention,
        )

    def _read_translations(self, run: Run, eval_set: EvaluationSet) -> list[str]:
        path, expected_count = run.translation_paths[eval_set.name], len(eval_set.sources)
        if run.spec:
            return list(map(normalize_target, path.read_bytes().decode().split("\n")[:-1]))
        rows = read_rows(path, ReaderOptions(None, self._options.language, is_hypothesis=True))
        lines = [normalize_target(row[0]) for row in rows]
        if len(lines) < expected_count or any(lines[expected_count:]):
            raise InputError(
                f"{path} has {len(lines):,} lines but {eval_set.name} has {expected_count:,}. "
                f"Translate stroke/text/{eval_set.name}.* of the data-bin, line by line."
            )
        return lines[:expected_count]

    def _compute_rare_bleu(self, statistics: np.ndarray) -> float | None:
        counts = np.concatenate([eval_set.min_training_counts for eval_set in self.eval_sets])
        is_rare = counts <= _MAX_RARE_COUNT
        return compute_bleu_from_stats(statistics[is_rare].sum(0)) if is_rare.any() else None

    def _measure_kept_spans(self, translations: list[str]) -> tuple[float | None, float | None]:
        """Return the fraction of all spans that are kept, and that of the unseen spans."""
        sentence_spans = (spans for item in self.eval_sets for spans in item.copyable_spans)
        outcomes = [
            (span.training_count, contains_span(line, span.text))
            for line, spans in zip(translations, sentence_spans, strict=True)
            for span in spans
        ]
        unseen_outcomes = [is_kept for count, is_kept in outcomes if not count]
        return (
            fmean(is_kept for _, is_kept in outcomes) if outcomes else None,
            fmean(unseen_outcomes) if unseen_outcomes else None,
        )


def _add_worker_metadata(
    result: RunResult, spec: WorkerSpec, sentence_count: int
) -> tuple[RunResult, dict[str, AttentionMap | None]]:
    training, decodings = read_metadata(spec)
    is_neural = spec.arch != PHRASE_BASED_ARCH
    command = ["fairseq-train", "--user-dir", "fairseq_stroke", *spec.train_arguments]
    token_count = sum(decoding.source_tokens for decoding in decodings)
    result = replace(
        result,
        **asdict(training),
        seed=spec.seed,
        checkpoint=str(spec.model_path),
        beam=spec.decoding.beam if is_neural else None,
        sentences_per_second=sentence_count / sum(decoding.seconds for decoding in decodings),
        source_unk_rate=sum(item.source_unknown for item in decodings) / max(1, token_count),
        command=shlex.join(command) if is_neural and spec.arch else None,
    )
    return result, decodings[0].attention
