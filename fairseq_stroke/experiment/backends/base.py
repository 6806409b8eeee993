"""The interface between a worker and a kind of system."""

from abc import ABC, abstractmethod

from fairseq_stroke.experiment.runs import AttentionMap, TrainingMetadata, WorkerSpec


class Backend(ABC):
    """Trains the model of one run, and translates with it."""

    def __init__(self, spec: WorkerSpec) -> None:
        """
        Args:
            spec: The run's settings and paths.
        """
        self.spec = spec

    @abstractmethod
    def load_model(self, needs_training: bool) -> None:
        """Load the model, after training it or resuming its training if `needs_training`."""

    @abstractmethod
    def get_training_metadata(self) -> TrainingMetadata:
        """Describe the loaded model and its training."""

    @abstractmethod
    def mark_oov_tokens(self, line: str) -> list[bool]:
        """Return, for each token of the source `line`, whether it is out of vocabulary."""

    @abstractmethod
    def translate(self, lines: list[str]) -> list[str]:
        """Return one translation for each of the source `lines`."""

    def compute_attention(self, line: str) -> AttentionMap | None:
        """Translate the source `line`, and return its attention map if the model has one."""
        return None
