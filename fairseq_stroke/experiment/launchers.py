"""Starting workers on this machine, each with a GPU or a fraction of the CPU cores."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Protocol

from fairseq_stroke.experiment.runs import WorkerSpec
from fairseq_stroke.experiment.worker import run_worker
from fairseq_stroke.phrase_based.options import PHRASE_BASED_ARCH
from fairseq_stroke.presets import get_preset
from fairseq_stroke.process_tuning import count_available_cores

_MAX_DEFAULT_CPU_JOBS = 4
_DECODING_MODULES = ["fairseq_stroke.experiment.backends.neural"]
# torch's optimizers import torch._dynamo on first use, which takes a second.
_TRAINING_MODULES = [*_DECODING_MODULES, "torch._dynamo"]
# Forking a process that has imported torch is safe only on Linux, and only without CUDA.
_CPU_START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


class Job(Protocol):
    """A started worker."""

    @property
    def exitcode(self) -> int | None:
        """None while it runs; the negated signal number if it was killed."""

    def kill(self) -> None:
        """Stop the worker."""


Launcher = Callable[[WorkerSpec], Job]
"""Starts a worker. Each launcher runs one worker at a time."""


@dataclass(frozen=True)
class LauncherPool:
    """The launchers of an experiment, and the hardware that each worker gets."""

    launchers: list[Launcher]
    uses_gpu: bool
    thread_count: int


def build_local_launchers(specs: Sequence[WorkerSpec], job_count: int | None) -> LauncherPool:
    """Divide this machine among workers.

    Args:
        specs: The unfinished runs.
        job_count: The number of concurrent workers; by default it suits the machine and models.
    """
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    core_count = (thread_limit.isdecimal() and int(thread_limit)) or count_available_cores()
    neural_specs = [spec for spec in specs if spec.arch != PHRASE_BASED_ARCH]
    # A small model scales badly beyond one core. A full-size model needs the memory.
    are_small = all(get_preset(spec.arch).is_small for spec in neural_specs)
    default_cpu_jobs = min(core_count, _MAX_DEFAULT_CPU_JOBS) if are_small else 1

    def divide_cores(default_job_count: int) -> tuple[int, int]:
        worker_count = min(len(specs), job_count or default_job_count)
        return worker_count, max(1, core_count // worker_count)

    worker_count, thread_count = divide_cores(default_cpu_jobs)
    needs_training = any(spec.needs_training for spec in neural_specs)
    multiprocessing.set_forkserver_preload(
        _TRAINING_MODULES if needs_training else _DECODING_MODULES
    )
    gpu_ids = _find_gpu_ids(thread_count) if neural_specs else []
    if gpu_ids:
        worker_count, thread_count = divide_cores(len(gpu_ids))
    devices = [{"CUDA_VISIBLE_DEVICES": gpu_id} for gpu_id in gpu_ids] or [{}]
    launchers: list[Launcher] = [
        partial(
            start_worker,
            environment=_build_environment(thread_count) | devices[index % len(devices)],
            may_fork=not gpu_ids,
        )
        for index in range(worker_count)
    ]
    return LauncherPool(launchers, bool(gpu_ids), thread_count)


def start_worker(spec: WorkerSpec, environment: Mapping[str, str], may_fork: bool) -> BaseProcess:
    """Start a worker process.

    Args:
        spec: The run to execute.
        environment: Additional environment variables.
        may_fork: Whether a neural worker may be forked from the server that has imported fairseq.
            It then has the server's environment, which must equal `environment`.
    """
    method = _CPU_START_METHOD if may_fork and spec.arch != PHRASE_BASED_ARCH else "spawn"
    context = multiprocessing.get_context(method)
    process = context.Process(target=run_worker, args=(spec,))  # type: ignore[attr-defined]
    with _override_environment(environment):
        process.start()
    return process


def _build_environment(thread_count: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(thread_count), "PYTHONUTF8": "1"}


def _find_gpu_ids(cpu_thread_count: int) -> list[str]:
    """Ask a child process, so that this one never imports torch. This starts the fork server,
    which reads the CPU workers' thread count from its environment as it imports torch."""
    context = multiprocessing.get_context(_CPU_START_METHOD)
    receiver, sender = context.Pipe(duplex=False)
    with _override_environment(_build_environment(cpu_thread_count)), sender:
        context.Process(target=_send_gpu_count, args=(sender,)).start()  # type: ignore[attr-defined]
    with receiver:
        gpu_count = receiver.recv()
    visible_ids = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible_ids.split(",")[:gpu_count] if visible_ids else list(map(str, range(gpu_count)))


def _send_gpu_count(connection: Connection) -> None:
    import torch

    with suppress(BrokenPipeError):  # The parent was killed during the import.
        connection.send(torch.cuda.device_count())


@contextmanager
def _override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """multiprocessing has no parameter for a child's environment."""
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(previous)
