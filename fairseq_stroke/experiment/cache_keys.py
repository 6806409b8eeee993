"""The hashes that name a run's files. Each covers every input that determines those files, so
finished work is reused, and work that was done under other settings never is."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from fairseq_stroke.data.data_bin import compute_file_hash
from fairseq_stroke.experiment.flags import DECODING_FLAGS, rewrite_paths

TRAINING_REVISION = "0.1.0"
"""Part of every key. Change it only if stored models must be trained again. It is not the package
version, although the first release used that."""

DECODING_REVISION = 2
"""Part of the key of translations. Increment it when a stored model would translate differently."""


def compute_key(*parts: object) -> str:
    """Return a short hash of `parts`, which must be serializable as JSON."""
    return hashlib.sha256(json.dumps([TRAINING_REVISION, *parts]).encode()).hexdigest()[:12]


def hash_input_files(flags: Sequence[str]) -> dict[Path, str]:
    """Return the SHA-256 of each file that is a value in `flags`."""
    words = rewrite_paths(flags, lambda path, is_output: "" if is_output else path)
    values = (word.partition("=")[2] or word for word in words)
    return {
        Path(value): compute_file_hash(Path(value)) for value in values if os.path.isfile(value)
    }


def find_model_directory(parent: Path, fingerprint: str, arch: str, flags: Sequence[str]) -> Path:
    """Return the directory that holds, or will hold, the seeds of one trained system.

    Args:
        parent: The directory of all models.
        fingerprint: The fingerprint of the training and validation data.
        arch: The architecture.
        flags: The training flags, with absolute paths.
    """

    def mask_path(path: str, is_output: bool) -> str:
        return "PATH" if is_output or os.path.isfile(path) else path

    # The key covers the contents of files and not their paths, so that an experiment can move.
    spellings = [
        rewrite_paths([flag for flag in flags if flag not in DECODING_FLAGS], mask_path),
        # Format 1 hashed the flags as they were typed.
        list(flags),
        rewrite_paths(flags, lambda path, _: os.path.relpath(path)),
        rewrite_paths(flags, lambda path, _: f"./{os.path.relpath(path)}"),
    ]
    file_hashes = list(hash_input_files(flags).values())
    directories = [
        parent / f"{arch}-{compute_key(fingerprint, arch, words, file_hashes)}"
        for words in spellings
    ]
    return next(filter(Path.exists, directories), directories[0])
