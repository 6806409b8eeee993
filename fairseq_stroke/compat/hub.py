"""fairseq's hub interface, which bypasses the task's hooks for raw text."""

from typing import Any

from fairseq.hub_utils import GeneratorHubInterface
from torch import Tensor

from fairseq_stroke.compat.resuming import is_stroke_task
from fairseq_stroke.constants import AUTOMATIC_LENGTH, MAX_BEAM

_FAIRSEQ_MAX_LENGTH = 200


def patch_hub_interface() -> None:
    """Make a hub model of this task encode and decode text as fairseq-interactive does."""
    original_init, original_encode = GeneratorHubInterface.__init__, GeneratorHubInterface.encode

    def initialize(self: GeneratorHubInterface, cfg: Any, task: Any, models: Any) -> None:
        original_init(self, cfg, task, models)
        if is_stroke_task(task):
            self.tokenizer, self.bpe = task.build_tokenizer(cfg.tokenizer), task.build_bpe(cfg.bpe)
            cfg.generation.nbest = MAX_BEAM  # `generate` returns the whole beam.
            if cfg.generation.max_len_b == _FAIRSEQ_MAX_LENGTH:
                cfg.generation.max_len_b = AUTOMATIC_LENGTH

    def encode(self: GeneratorHubInterface, sentence: str) -> Tensor:
        if not is_stroke_task(self.task):
            return original_encode(self, sentence)
        (tokens,), _ = self.task.get_interactive_tokens_and_lengths(
            [sentence], lambda text: self.apply_bpe(self.tokenize(text))
        )
        return tokens

    GeneratorHubInterface.__init__, GeneratorHubInterface.encode = initialize, encode
