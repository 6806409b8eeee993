"""The settings of an experiment. The flags of `compare` and its YAML keys derive from them."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_stroke.constants import MAX_BEAM, PRECISIONS
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.flags import DECODING_FLAGS, check_train_flags, split_words
from fairseq_stroke.metrics.options import METRIC_TOKENIZERS
from fairseq_stroke.phrase_based.options import PHRASE_BASED_ARCH


@dataclass(frozen=True)
class System:
    """A system to compare. Exactly one of `arch`, `checkpoints` and `outputs` is set.

    Attributes:
        name: The name in the report.
        arch: The architecture that `compare` trains, once for each seed.
        train: Its fairseq flags, which follow the experiment's.
        prepare: Its own `prepare` flags, which apply to the same splits.
        beam: Its beam size; 0 means the experiment's.
        copy_unk: Whether decoding replaces <unk> with a source word.
        shortlist: Whether decoding uses a shortlist.
        checkpoints: Existing models, one for each run.
        outputs: Existing translations by split, one for each run. The key "" instead holds the
            files of a single run, one for each scored split.
    """

    name: str
    arch: str = ""
    train: str = ""
    prepare: str = ""
    beam: int = 0
    copy_unk: bool = False
    shortlist: bool = False
    checkpoints: list[Path] = field(default_factory=list)
    outputs: dict[str, list[Path]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.arch, self.checkpoints, self.outputs))) != 1:
            raise InputError(f"system {self.name} needs exactly one of arch, checkpoints, outputs.")
        if (self.train or self.prepare) and not self.arch:
            raise InputError(f"system {self.name} has no arch. Remove its train and prepare.")
        if (self.copy_unk or self.shortlist) and (self.outputs or self.is_phrase_based):
            raise InputError(f"system {self.name} is not neural. Remove copy_unk and shortlist.")
        if self.beam:
            _check_beam(self.beam)
        check_train_flags(self.train)

    @property
    def is_phrase_based(self) -> bool:
        """Whether Thot trains it, instead of fairseq."""
        return self.arch == PHRASE_BASED_ARCH

    @classmethod
    def parse_text(cls, text: str, directory: Path) -> "System":
        """Parse a system that is written on one line.

        Args:
            text: `[NAME=]ARCH [FLAGS]`, `[NAME=]CHECKPOINT.pt ... [FLAGS]` or `[NAME=]OUTPUT ...`.
            directory: The base of relative paths.
        """
        match = None if os.path.isfile(directory / text) else re.match(r"([^\s=]+)=(.*)", text)
        name, definition = match.groups() if match else (text, text)
        words = [definition] if os.path.isfile(directory / definition) else split_words(definition)
        if not words:
            raise InputError(f"system {text!r} is empty. Name an architecture or a file.")
        if words[0].endswith(".pt"):
            return cls(
                name,
                checkpoints=[directory / word for word in words if word not in DECODING_FLAGS],
                copy_unk="--copy-unk" in words,
                shortlist="--shortlist" in words,
            )
        if os.path.isfile(directory / words[0]) or not words[0].isidentifier():
            return cls(name, outputs={"": [directory / word for word in words]})
        return cls(name, arch=words[0], train=shlex.join(words[1:]))


@dataclass(frozen=True)
class Experiment:
    """The settings of one `compare`. Each field's metadata holds its argparse arguments."""

    data: Path = field(
        metadata={"nargs": "?", "metavar": "DATA", "help": "a data-bin from `prepare`"}
    )
    systems: list[System] = field(
        default_factory=list,
        metadata={
            "nargs": "+",
            "metavar": "SYSTEM",
            "help": "'[NAME=]ARCH [fairseq flags]', or [NAME=] and a checkpoint or an output "
            "file; the first is the baseline (default: both stroke models and their controls)",
        },
    )
    seeds: int = field(default=3, metadata={"type": int, "metavar": "N", "help": "runs per system"})
    train: str = field(
        default="",
        metadata={"metavar": "FLAGS", "help": "fairseq flags for all: --train='--max-epoch 8'"},
    )
    beam: int = field(default=5, metadata={"type": int, "metavar": "N", "help": "the beam size"})
    precision: str = field(default="auto", metadata={"choices": PRECISIONS, "help": "of decoding"})
    lowercase: bool = field(
        default=False, metadata={"action": "store_true", "help": "ignore case in scoring"}
    )
    tokenize: str | None = field(
        default=None, metadata={"choices": METRIC_TOKENIZERS, "help": "default: by language"}
    )
    metrics: list[str] = field(
        default_factory=list,
        metadata={
            "nargs": "+",
            "metavar": "NAME",
            "help": "metrics besides bleu and chrf (default: all that are not too slow)",
        },
    )
    valid_only: bool = field(
        default=False,
        metadata={"action": "store_true", "help": "score the validation set, not the test sets"},
    )

    def __post_init__(self) -> None:
        names = [system.name for system in self.systems]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two systems are named {duplicates[0]}. Name each, as in NAME=ARCH.")
        if self.seeds < 1:
            raise InputError(f"seeds must be >= 1, got {self.seeds}.")
        _check_beam(self.beam)
        check_train_flags(self.train)


def _check_beam(beam: int) -> None:
    if not 1 <= beam <= MAX_BEAM:
        raise InputError(f"beam must be between 1 and {MAX_BEAM}, got {beam}.")
