"""Writing --destdir atomically, without deleting anything that `prepare` did not write."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_stroke.atomic_io import write_atomically
from fairseq_stroke.data.data_bin import DataBin
from fairseq_stroke.errors import InputError

DROPPED_PAIRS_FILE = "stroke/dropped.jsonl"
"""A log for the user. The manifest does not list it, so it may be edited or deleted."""

_LOCK_TIMEOUT_SECONDS = 3


@contextmanager
def stage_data_bin(
    destination: DataBin, input_paths: Sequence[Path], overwrite: bool
) -> Iterator[DataBin]:
    """Yield a data-bin in a temporary directory, and move it into position if the block succeeds.

    The block may keep other temporary files in the parent of the yielded path.

    Args:
        destination: The value of --destdir.
        input_paths: The corpus files, which must not be replaced.
        overwrite: Whether an earlier result of `prepare` may be replaced.
    """
    directory = destination.path.resolve()
    if directory.exists() and not directory.is_dir():
        raise InputError(f"--destdir must be a directory, but {destination.path} is a file.")
    # The name depends only on the destination, so the next run finds what a killed run left.
    staging_name = f".prepare-{hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]}"
    # An empty directory may be a mount point or a shell's working directory: fill it, and do not
    # replace it. Temporary files are as large as the corpus, so they go on the same file system.
    was_interrupted = (directory / staging_name).is_dir()
    fills_directory = was_interrupted or (directory.is_dir() and not any(directory.iterdir()))
    parent = directory if fills_directory else next(filter(Path.exists, directory.parents))

    def list_replaced_entries() -> list[Path]:
        entries = _list_own_entries(replace(destination), staging_name)
        if any(path.resolve().is_relative_to(directory) for path in input_paths):
            raise InputError(f"--destdir {destination.path} holds the input. Name a new directory.")
        if entries and not (overwrite or was_interrupted):
            raise InputError(
                f"--destdir {destination.path} already holds prepared data. Name a new directory, "
                "or replace the data with --overwrite."
            )
        return entries

    list_replaced_entries()
    with _lock_staging_directory(parent / staging_name, destination.path) as work_directory:
        staged = replace(destination, path=work_directory / "data-bin")
        yield staged
        replaced_entries = list_replaced_entries()  # Files may have been added in the meantime.
        if fills_directory:
            for entry in sorted(replaced_entries, key=Path.is_dir):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            # The manifest moves first, so that it exposes any file that a kill leaves unmoved.
            for entry in sorted(staged.path.iterdir(), key=Path.is_file):
                entry.rename(directory / entry.name)
        else:
            directory.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(directory) as temporary_path:
                staged.path.rename(temporary_path)


@contextmanager
def _lock_staging_directory(staging_directory: Path, destination: Path) -> Iterator[Path]:
    staging_directory.mkdir(exist_ok=True)
    lock = FileLock(staging_directory / "lock", timeout=_LOCK_TIMEOUT_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another `prepare` is writing to --destdir {destination}. Wait for it to finish."
        ) from None
    work_directory = staging_directory / "work"
    try:
        shutil.rmtree(work_directory, ignore_errors=True)
        work_directory.mkdir()
        yield work_directory
    finally:
        shutil.rmtree(work_directory, ignore_errors=True)
        lock.release()
        shutil.rmtree(staging_directory, ignore_errors=True)


def _list_own_entries(data: DataBin, staging_name: str) -> list[Path]:
    """Return the top-level entries of `data`, or raise unless `prepare` wrote all of them."""
    if not data.path.is_dir():
        return []
    own_files = set()
    if data.manifest_file.is_file():
        names = [*data.manifest["files"], DROPPED_PAIRS_FILE]
        own_files = {data.manifest_file, *(data.path / name for name in names)}
    own_directories = {parent for path in own_files for parent in path.parents}
    entries = sorted(entry for entry in data.path.iterdir() if entry.name != staging_name)
    pending = entries[::-1]
    while pending:
        entry = pending.pop()
        if entry.is_symlink() or entry not in (own_directories if entry.is_dir() else own_files):
            raise InputError(
                f"--destdir {data.path} holds {entry.relative_to(data.path)}, which `prepare` did "
                "not write. Move it away, or name a new directory."
            )
        if entry.is_dir():
            pending += entry.iterdir()
    return entries
