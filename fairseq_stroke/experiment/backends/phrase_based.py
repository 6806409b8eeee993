"""The backend of the phrase-based baseline."""

import logging
import time

from fairseq_stroke.experiment.backends.base import Backend
from fairseq_stroke.experiment.runs import TrainingMetadata
from fairseq_stroke.phrase_based.model import PhraseBasedModel
from fairseq_stroke.phrase_based.options import PhraseBasedOptions


class PhraseBasedBackend(Backend):
    """Trains and decodes with Thot."""

    def load_model(self, needs_training: bool) -> None:
        """Load the tables and weights. Missing ones are trained, whatever `needs_training` is."""
        assert self.spec.training_data and self.spec.seed
        logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
        start_time = time.perf_counter()
        self._model = PhraseBasedModel(
            self.spec.training_data.open_verified(),
            self.spec.run_directory,
            PhraseBasedOptions.parse_flags(self.spec.train_arguments),
        )
        self._model.tune_weights(self.spec.seed)
        self._training_seconds = time.perf_counter() - start_time

    def get_training_metadata(self) -> TrainingMetadata:
        """Report the time that `load_model` took."""
        return TrainingMetadata(training_seconds=self._training_seconds)

    def mark_oov_tokens(self, line: str) -> list[bool]:
        """Return, for each token of `line`, whether the training text lacks it."""
        return [not self._model.is_in_vocabulary(token) for token in self._model.tokenize(line)]

    def translate(self, lines: list[str]) -> list[str]:
        """Translate `lines` with the tuned weights."""
        return self._model.translate(lines)
