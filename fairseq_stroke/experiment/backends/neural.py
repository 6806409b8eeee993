"""The backend of fairseq models. The fork server preloads this module."""

import statistics
import sys
from functools import cached_property

from fairseq_stroke.experiment.backends.base import Backend
from fairseq_stroke.experiment.runs import AttentionMap, TrainingMetadata
from fairseq_stroke.experiment.training_log import read_progress_records
from fairseq_stroke.process_tuning import pause_gc_during_import

with pause_gc_during_import():
    import fairseq_cli.train  # It configures logging, so it must precede the rest of fairseq.

    from fairseq_stroke.decoding.source_encoding import SourceEncoder
    from fairseq_stroke.training.task_state import load_checkpoint
    from fairseq_stroke.translator import Translator


class NeuralBackend(Backend):
    """Trains with fairseq-train, and decodes with `Translator`."""

    def load_model(self, needs_training: bool) -> None:
        """Load the best checkpoint, after running fairseq-train if `needs_training`."""
        if needs_training:
            sys.argv = ["fairseq-train", *self.spec.train_arguments]
            try:
                fairseq_cli.train.cli_main()
            except SystemExit as exit_request:
                if exit_request.code:  # Zero means that training had already finished.
                    raise
        options = self.spec.decoding
        self._translator = Translator.load(
            self.spec.model_path,
            precision=options.precision,
            copy_unk=options.copy_unk,
            shortlist=options.shortlist,
        )

    def get_training_metadata(self) -> TrainingMetadata:
        """Read the training time and validation scores that the last checkpoint stores."""
        path = self.spec.model_path
        state = load_checkpoint(path.with_name("checkpoint_last.pt") if self.spec.arch else path)
        records = read_progress_records(self.spec.log_path)
        speeds = [record.tokens_per_second for record in records if record.tokens_per_second]
        return TrainingMetadata(
            parameters=sum(tensor.numel() for tensor in self._translator.models[0].parameters()),
            training_seconds=(state.get("extra_state") or {}).get("previous_training_time"),
            training_tokens_per_second=statistics.median(speeds) if speeds else None,
            curve=state["task_state"].get("validation_scores", []),
        )

    def mark_oov_tokens(self, line: str) -> list[bool]:
        """Return, for each token that the model reads for `line`, whether it is <unk>."""
        vocabulary = self._translator.task.bundle.source_ids
        return [
            word not in vocabulary
            for sentence in self._source_encoder.encode_line(line)
            if sentence.verbatim_text is None
            for word in sentence.words
        ]

    @cached_property
    def _source_encoder(self) -> SourceEncoder:
        """Unlike `Translator.tokenize`, it gives a span's placeholder, which is in vocabulary."""
        return SourceEncoder(self._translator.task.bundle, self._translator.task.languages)

    def translate(self, lines: list[str]) -> list[str]:
        """Translate `lines` with beam search."""
        return self._translator.translate(lines, beam=self.spec.decoding.beam)

    def compute_attention(self, line: str) -> AttentionMap:
        """Return the attention map of the best translation of `line`."""
        return self._translator.attention(line, beam=self.spec.decoding.beam)
