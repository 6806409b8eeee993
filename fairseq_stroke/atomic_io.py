"""Atomic writes: a failure leaves the previous file or directory intact."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds.

    Args:
        path: The destination, a file or a directory. An existing one keeps its permissions.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # A rename would replace the device or pipe itself.
        return
    path = path.resolve()
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if path.is_file():
            temporary_path.touch(0o600)  # A private file must not be readable while it is written.
        yield temporary_path
        if path.exists():
            shutil.copymode(path, temporary_path)
        if temporary_path.is_dir() and path.exists():
            previous_path = path.rename(temporary_path.with_suffix(".old"))
            temporary_path.rename(path)
            shutil.rmtree(previous_path)
        else:
            temporary_path.replace(path)
    finally:
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        else:
            temporary_path.unlink(missing_ok=True)


def write_text_atomically(path: Path, text: str) -> None:
    """Write `text` to `path` as UTF-8 with LF line endings, atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")
