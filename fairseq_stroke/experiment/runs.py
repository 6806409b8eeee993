"""The records of a run: what its worker must do, and what the worker stores."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fairseq_stroke.atomic_io import write_text_atomically
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.schema import System

AttentionMap = tuple[list[str], list[str], list[list[float]]]
"""The source tokens, the target tokens, and weights of shape (target_length, source_length)."""


@dataclass(frozen=True)
class DataVersion:
    """Some splits of a data-bin, with the fingerprint that they had when the runs were planned."""

    path: Path
    splits: tuple[str, ...]
    fingerprint: str

    @classmethod
    def from_data(cls, data: DataBin, *splits: str) -> "DataVersion":
        """Record the fingerprint of `splits` in the manifest that `data` has loaded."""
        return cls(data.path, splits, data.compute_fingerprint(*splits))

    def open_verified(self) -> DataBin:
        """Open the data-bin again, and raise `InputError` if the splits have changed."""
        data = DataBin.open(self.path)
        has_splits = data.has_manifest and set(self.splits) <= set(data.manifest["splits"])
        if not has_splits or data.compute_fingerprint(*self.splits) != self.fingerprint:
            raise InputError(f"{self.path} changed while `compare` was running. Run it again.")
        for split in self.splits:
            data.verify_split(split)
        return data


@dataclass(frozen=True)
class DecodingOptions:
    """The settings that determine a model's translations. `Translator` documents them."""

    beam: int
    precision: str
    copy_unk: bool
    shortlist: bool


@dataclass(frozen=True)
class DecodingTask:
    """One split to translate into `output_path`, with attention maps at `attention_indices`."""

    data: DataVersion
    output_path: Path
    attention_indices: list[int]


@dataclass(frozen=True)
class WorkerSpec:
    """Everything that a worker process needs to train one model and decode with it.

    Attributes:
        run_directory: The directory of the model, its log and its translations.
        model_path: The checkpoint, or the tables of a phrase-based model.
        arch: The architecture; empty for an existing checkpoint.
        seed: The training seed; None for an existing checkpoint.
        training_data: The data to train on; None for an existing checkpoint.
        train_arguments: The flags of fairseq-train, or of a phrase-based system.
        input_hashes: The SHA-256 of each file, other than the data, that the model depends on.
        decoding: The decoding settings.
        tasks: The splits to translate.
    """

    run_directory: Path
    model_path: Path
    arch: str
    seed: int | None
    training_data: DataVersion | None
    train_arguments: list[str]
    input_hashes: dict[Path, str]
    decoding: DecodingOptions
    tasks: list[DecodingTask]

    @property
    def metadata_path(self) -> Path:
        """The file of the `TrainingMetadata`, which exists once training has finished."""
        return self.run_directory / "model.json"

    @property
    def log_path(self) -> Path:
        """The file that receives the worker's stdout and stderr."""
        return self.run_directory / "log.txt"

    @property
    def needs_training(self) -> bool:
        """Whether the run trains its model, and has not finished doing so."""
        return self.training_data is not None and not self.metadata_path.exists()

    @property
    def is_finished(self) -> bool:
        """Whether the model and all translations exist."""
        paths = [self.metadata_path, *(task.output_path for task in self.tasks)]
        return all(map(Path.is_file, paths))


@dataclass
class Run:
    """One model, or one set of output files.

    Attributes:
        system: The system that it belongs to.
        label: Its name within the system, such as "seed 2".
        translation_paths: Its output file for each scored split.
        spec: Its worker's instructions; None for output files.
        error: The cause of its failure, or "".
    """

    system: System
    label: str
    translation_paths: dict[str, Path]
    spec: WorkerSpec | None = None
    error: str = ""


@dataclass(frozen=True)
class TrainingMetadata:
    """The contents of model.json. `curve` holds the updates and scores of each validation."""

    parameters: int | None = None
    training_seconds: float | None = None
    training_tokens_per_second: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class DecodingMetadata:
    """The contents of the JSON file beside a translation. `attention` is keyed by line index."""

    seconds: float
    source_tokens: int
    source_unknown: int
    attention: dict[str, AttentionMap | None]


def write_metadata(path: Path, metadata: TrainingMetadata | DecodingMetadata) -> None:
    """Write `metadata` to `path` as JSON, atomically."""
    write_text_atomically(path, json.dumps(asdict(metadata)))


def read_metadata(spec: WorkerSpec) -> tuple[TrainingMetadata, list[DecodingMetadata]]:
    """Read what the finished worker of `spec` stored about its model, and about each task."""
    paths = [task.output_path.with_suffix(".json") for task in spec.tasks]
    return TrainingMetadata(**json.loads(spec.metadata_path.read_bytes())), [
        DecodingMetadata(**json.loads(path.read_bytes())) for path in paths
    ]
