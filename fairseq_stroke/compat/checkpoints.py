"""Safe loading and atomic saving of checkpoints."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from fairseq_stroke.atomic_io import write_atomically
from fairseq_stroke.compat.safe_eval import restrict_eval
from fairseq_stroke.errors import InputError
from fairseq_stroke.training.task_state import list_checkpoint_types
from fairseq_stroke.training.task_state import load_checkpoint as load_checkpoint


def allow_checkpoint_types() -> None:
    """Let fairseq's own `torch.load` call open its checkpoints, which torch 2.6 began to reject."""
    torch.serialization.add_safe_globals(list_checkpoint_types())


def patch_checkpoint_loading() -> None:
    """Explain an unreadable checkpoint. torch's own message advises disabling safe loading."""
    original_load = checkpoint_utils.load_checkpoint_to_cpu

    def load_checkpoint_to_cpu(path: str, *args: Any, **options: Any) -> Any:
        if Path(path).is_file():
            load_checkpoint(Path(path))
        with restrict_eval(path):
            return original_load(path, *args, **options)

    checkpoint_utils.load_checkpoint_to_cpu = load_checkpoint_to_cpu

    original_load_ensemble = checkpoint_utils.load_model_ensemble_and_task

    def load_model_ensemble_and_task(*args: Any, **options: Any) -> Any:
        with restrict_eval("the checkpoint"):  # It may name any task, not only this one.
            return original_load_ensemble(*args, **options)

    checkpoint_utils.load_model_ensemble_and_task = load_model_ensemble_and_task


def patch_checkpoint_saving() -> None:
    """Write checkpoints atomically.

    fairseq copies directly over checkpoint_best.pt and checkpoint_last.pt, so a kill corrupts them.
    After a failed save it appends a retry to the same file, and treats the result as valid.
    """
    original_copy, original_save = PathManager.copy, checkpoint_utils.torch_persistent_save

    def save_atomically(state: Any, filename: str, async_write: bool = False) -> None:
        if "://" in filename or async_write:
            original_save(state, filename, async_write)
            return
        with _write_checkpoint(filename) as temporary_path, temporary_path.open("wb") as file:
            torch.save(state, file)

    def copy_atomically(src_path: str, dst_path: str, overwrite: bool = False) -> Any:
        if "://" in dst_path or not overwrite:
            return original_copy(src_path, dst_path, overwrite)
        with _write_checkpoint(dst_path) as temporary_path:
            return original_copy(src_path, str(temporary_path), overwrite)

    PathManager.copy = staticmethod(copy_atomically)
    checkpoint_utils.torch_persistent_save = save_atomically


@contextmanager
def _write_checkpoint(filename: str) -> Iterator[Path]:
    try:
        with write_atomically(Path(filename)) as temporary_path:
            yield temporary_path
    except (OSError, RuntimeError) as error:
        cause: BaseException = error  # torch wraps the operating system's error in its own.
        while not isinstance(cause, OSError) and cause.__context__:
            cause = cause.__context__
        raise InputError(
            f"cannot write {filename}: {cause}. The earlier checkpoints are intact. "
            "Free some disk space, and run the same command to resume."
        ) from error
