"""The worker process of one run: training, then decoding. Each stage resumes after a kill."""

import io
import multiprocessing
import os
import shutil
import sys
import time
from pathlib import Path

from filelock import FileLock

from fairseq_stroke.atomic_io import write_text_atomically
from fairseq_stroke.data.data_bin import compute_file_hash
from fairseq_stroke.errors import InputError
from fairseq_stroke.experiment.backends.base import Backend
from fairseq_stroke.experiment.runs import (
    DecodingMetadata,
    DecodingTask,
    WorkerSpec,
    write_metadata,
)
from fairseq_stroke.parent_watchdog import start_parent_watchdog
from fairseq_stroke.phrase_based.options import PHRASE_BASED_ARCH

_DECODING_BATCH_SIZE = 5000
_MODEL_FILE_PATTERNS = ("checkpoint*.pt", "tables", "weights.json")


def run_worker(spec: WorkerSpec) -> None:
    """Execute `spec` in a child process, which writes to the run's log and dies with its parent."""
    _redirect_output(spec.log_path)
    start_parent_watchdog()
    multiprocessing.set_start_method(None, force=True)  # Data loaders use the platform's default.
    try:
        # On a cluster, a job of an earlier `compare` may still be executing this run.
        with FileLock(spec.run_directory / ".lock"):
            backend = _load_backend(spec)
            for task in spec.tasks:
                if not task.output_path.exists():
                    _decode_split(backend, task)
    except InputError as error:
        sys.exit(f"error: {error}")


def _redirect_output(log_path: Path) -> None:
    with log_path.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)


def _load_backend(spec: WorkerSpec) -> Backend:
    backend: Backend
    if spec.arch == PHRASE_BASED_ARCH:
        from fairseq_stroke.experiment.backends.phrase_based import PhraseBasedBackend

        backend = PhraseBasedBackend(spec)
    else:
        from fairseq_stroke.experiment.backends.neural import NeuralBackend

        backend = NeuralBackend(spec)

    _verify_inputs(spec)
    try:
        backend.load_model(spec.needs_training)
    finally:
        try:
            _verify_inputs(spec)
        except InputError:
            if spec.needs_training:  # It may have seen other data than its directory's key says.
                _delete_model(spec.run_directory)
            raise
    if not spec.metadata_path.exists():
        write_metadata(spec.metadata_path, backend.get_training_metadata())
    return backend


def _verify_inputs(spec: WorkerSpec) -> None:
    if spec.training_data:
        spec.training_data.open_verified()
    for path, expected_hash in spec.input_hashes.items():
        if not path.is_file() or compute_file_hash(path) != expected_hash:
            raise InputError(f"{path} changed while `compare` was running. Run it again.")


def _delete_model(run_directory: Path) -> None:
    for pattern in _MODEL_FILE_PATTERNS:
        for path in run_directory.glob(pattern):
            (shutil.rmtree if path.is_dir() else os.remove)(path)


def _decode_split(backend: Backend, task: DecodingTask) -> None:
    (split,) = task.data.splits
    sources = task.data.open_verified().read_sources(split)
    task.data.open_verified()  # The data-bin may have been replaced during the read.
    token_count = oov_count = 0
    for marks in map(backend.mark_oov_tokens, sources):
        token_count += len(marks)
        oov_count += sum(marks)
    start_time, translations = time.perf_counter(), []
    for start in range(0, len(sources), _DECODING_BATCH_SIZE):
        translations += backend.translate(sources[start : start + _DECODING_BATCH_SIZE])
    seconds = time.perf_counter() - start_time
    attention = {
        str(index): backend.compute_attention(sources[index]) for index in task.attention_indices
    }
    metadata = DecodingMetadata(seconds, token_count, oov_count, attention)
    write_metadata(task.output_path.with_suffix(".json"), metadata)
    # The translation is written last, because its existence marks the task as finished.
    write_text_atomically(task.output_path, "".join(f"{line}\n" for line in translations))
