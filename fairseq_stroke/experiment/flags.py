"""The flag strings of an experiment, such as `train: --max-epoch 8`, and the paths in them."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from fairseq_stroke.errors import InputError

DECODING_FLAGS = {"--copy-unk": "copy_unk", "--shortlist": "shortlist"}
"""The flags that affect only decoding, with the fields of `System` that they set."""

_RESERVED_FLAGS = (
    *("--seed", "--save-dir", "--arch", "-a", "--task", "--user-dir", "--log-format"),
    *("--no-save", "--no-last-checkpoints", "--disable-validation", "--valid-subset"),
)
_OUTPUT_PATH_FLAGS = ("--tensorboard-logdir", "--log-file")
_INPUT_PATH_FLAG = re.compile(r"--[\w-]*(-path|-file|-table|-dict|-model|-checkpoint|-from)")


def split_words(text: str) -> list[str]:
    """Split `text` as a shell does, or raise `InputError`."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot parse {text!r}: {error}. Quote it as in a shell.") from error


def check_train_flags(flags: str) -> None:
    """Raise `InputError` if `flags` holds a fairseq flag that `compare` sets itself."""
    for word in split_words(flags):
        if (flag := word.partition("=")[0]) in _RESERVED_FLAGS:
            raise InputError(f"`compare` sets {flag} itself. Remove it from {flags!r}.")


def rewrite_paths(words: Sequence[str], rewrite: Callable[[str, bool], str]) -> list[str]:
    """Replace the value of each flag that takes a path.

    Args:
        words: Flags and values, as `--flag value` or `--flag=value`.
        rewrite: Receives a value and whether it is an output path, and returns its replacement.
    """
    rewritten = []
    for previous, word in zip(["", *words], words, strict=False):
        flag, separator, value = word.partition("=") if word[:2] == "--" else (previous, "", word)
        is_output = flag in _OUTPUT_PATH_FLAGS
        if value and (is_output or _INPUT_PATH_FLAG.fullmatch(flag)):
            word = (flag + separator if separator else "") + rewrite(value, is_output)
        rewritten.append(word)
    return rewritten


def resolve_paths(flags: str, directory: Path) -> str:
    """Return `flags` with each path made absolute, relative to `directory`."""

    def resolve_path(value: str, is_output: bool) -> str:
        # The experiment.yaml of format 1 stored paths relative to the working directory.
        for path in (directory / os.path.expanduser(value), Path(value)):
            if is_output or path.exists():
                return str(path.resolve())
        return value

    words = split_words(flags)
    resolved_words = rewrite_paths(words, resolve_path)
    return flags if resolved_words == words else shlex.join(resolved_words)
