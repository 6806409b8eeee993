"""The options of a phrase-based system."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_stroke.argument_types import FlagParser, build_int_parser

PHRASE_BASED_ARCH = "phrase_based"
"""The architecture name that selects this system in `compare`."""


@dataclass(frozen=True)
class PhraseBasedOptions:
    """The flags of a phrase-based system.

    Attributes:
        reordering: The distortion limit in source words; 0 is monotone.
        lm_order: The n-gram order of the language model.
        tuning_sentences: The size of the validation sample that the weights are tuned on.
        tuning_rounds: The number of rounds of minimum error rate training.
    """

    reordering: int = 3
    lm_order: int = 4
    tuning_sentences: int = 500
    tuning_rounds: int = 5

    @classmethod
    def parse_flags(cls, flags: Sequence[str]) -> "PhraseBasedOptions":
        """Parse `flags`, such as ["--lm-order", "3"], or raise `InputError`."""
        parser = FlagParser(f"the flags of {PHRASE_BASED_ARCH}")
        for flag in ("--reordering", "--tuning-rounds"):
            parser.add_argument(flag, type=build_int_parser(0))
        for flag in ("--lm-order", "--tuning-sentences"):
            parser.add_argument(flag, type=build_int_parser(1))
        values = vars(parser.parse_args(flags))
        return cls(**{name: value for name, value in values.items() if value is not None})
