"""The records that results.json holds. docs/compare.md describes its keys."""

import json
from dataclasses import dataclass, field, fields
from typing import Any

from fairseq_stroke.metrics.bleu import BleuComponents
from fairseq_stroke.metrics.significance import Interval

MEAN_SPLIT = "mean"
"""The key of the mean over test sets, beside the names of the splits."""


@dataclass(frozen=True)
class RunResult:
    """The scores of one run. A field is None where it does not apply.

    Attributes:
        scores: By split, then by metric.
        bleu_components: By split.
        translations: The output files, by split.
        sentences_with_unk: The fraction of translations that contain <unk>.
        rare_bleu: BLEU on the sentences with a word that training saw at most once.
        literals_kept: The fraction of copyable spans that the translations contain.
        unseen_literals_kept: The same, for the spans that training never saw.
        command: The fairseq-train command that reproduces the model.
    """

    label: str
    scores: dict[str, dict[str, float]]
    bleu_components: dict[str, BleuComponents]
    translations: dict[str, str]
    sentences_with_unk: float
    rare_bleu: float | None
    literals_kept: float | None
    unseen_literals_kept: float | None
    seed: int | None = None
    parameters: int | None = None
    training_seconds: float | None = None
    training_tokens_per_second: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)
    checkpoint: str | None = None
    beam: int | None = None
    sentences_per_second: float | None = None
    source_unk_rate: float | None = None
    command: str | None = None


@dataclass(frozen=True)
class ScoreSummary:
    """The mean of a score over runs, and its standard deviation if there are several."""

    mean: float
    sd: float | None


@dataclass(frozen=True)
class SystemResult:
    """A system's runs, and their `scores` by split and then by metric."""

    name: str
    scores: dict[str, dict[str, ScoreSummary]]
    runs: list[RunResult]


@dataclass(frozen=True)
class Comparison:
    """The difference between two systems, on the test sentences that do not occur in training.

    Attributes:
        mean: The difference in BLEU, `system` minus `baseline`, between `low` and `high`.
        covers_seeds: Whether both systems have several runs.
        is_significant: Whether the interval of BLEU excludes zero.
        verdict: The same as a sentence.
        metrics: The difference in each metric, by name.
        warnings: The reasons not to trust the verdict.
    """

    system: str
    baseline: str
    mean: float
    low: float
    high: float
    covers_seeds: bool
    is_significant: bool = field(metadata={"json_key": "clear"})
    verdict: str
    metrics: dict[str, Interval]
    warnings: list[str]

    @property
    def is_established(self) -> bool:
        """Whether the difference is significant over seeds, and has no warning."""
        return self.is_significant and self.covers_seeds and not self.warnings


@dataclass(frozen=True)
class Answer:
    """A plain `answer` to a `question`. Its `topic` is "system", "paper" or "shape"."""

    topic: str
    question: str
    answer: str
    comparison: Comparison


@dataclass(frozen=True)
class EvaluationSetResult:
    """A scored split's sentence counts, and the signature of each metric."""

    name: str
    sentences: int
    sentences_in_training: int
    sentences_with_unseen_character: int
    signatures: dict[str, str]


@dataclass(frozen=True)
class Bucket:
    """Each system's BLEU on a class of sentences. With one distinct source it has no intervals."""

    label: str = field(metadata={"json_key": "class"})
    sentences: int
    bleu: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class MetricInfo:
    """The properties of a metric that tables need."""

    display_name: str
    higher_is_better: bool


@dataclass(frozen=True)
class Failure:
    """A run that failed."""

    system: str
    run: str
    error: str


@dataclass(frozen=True)
class ExperimentResult:
    """The contents of results.json.

    Attributes:
        comparisons: Each system against the first one.
        comparison_count: The number of pairs of systems that the intervals are corrected for.
        notes: What a reader must know about all comparisons.
    """

    answers: list[Answer]
    comparisons: list[Comparison]
    comparison_count: int
    notes: list[str]
    metrics: dict[str, MetricInfo]
    eval_sets: list[EvaluationSetResult] = field(metadata={"json_key": "test_sets"})
    systems: list[SystemResult]
    by_length: list[Bucket]
    by_rarity: list[Bucket]
    failures: list[Failure]
    languages: list[str]
    training_pairs: int
    valid_only: bool
    command: str
    config: str
    versions: dict[str, str]
    data_hashes: dict[str, str]

    @property
    def other_comparisons(self) -> list[Comparison]:
        """The comparisons with the baseline that no answer already states."""
        pairs = [{answer.comparison.system, answer.comparison.baseline} for answer in self.answers]
        return [item for item in self.comparisons if {item.system, item.baseline} not in pairs]

    def to_json(self) -> str:
        """Serialize the result, with each field's stored key."""
        return json.dumps(self, default=_to_json_object, indent=1, ensure_ascii=False) + "\n"


def _to_json_object(record: Any) -> dict[str, object]:
    return {
        item.metadata.get("json_key", item.name): getattr(record, item.name)
        for item in fields(record)
    }
