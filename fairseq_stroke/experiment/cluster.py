"""Starting workers as Slurm jobs, through submitit."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_stroke.errors import InputError, import_optional_module
from fairseq_stroke.experiment.launchers import LauncherPool, start_worker
from fairseq_stroke.experiment.runs import WorkerSpec

if TYPE_CHECKING:
    from submitit import Executor
    from submitit.helpers import DelayedSubmission

_DEFAULT_PARAMETERS = {"name": "fairseq-stroke", "timeout_min": 24 * 60}
# submitit's default of 3 ends a long run in a short queue. A bound still stops a job that can never
# reach its next checkpoint.
_MAX_REQUEUE_COUNT = 100


def build_slurm_launchers(settings: str, log_directory: Path, job_count: int) -> LauncherPool:
    """Configure submitit.

    Args:
        settings: The value of --slurm, such as "slurm_partition=gpu gpus_per_node=1".
        log_directory: The directory of submitit's own files.
        job_count: The number of jobs to keep submitted.
    """
    submitit = import_optional_module("submitit", "slurm")
    try:
        pairs = dict(word.split("=", 1) for word in shlex.split(settings))
        parameters = {key: int(text) if text.isdecimal() else text for key, text in pairs.items()}
        cluster = parameters.pop("cluster", "slurm")
        requeue_count = parameters.pop("slurm_max_num_timeout", _MAX_REQUEUE_COUNT)
        executor = submitit.AutoExecutor(
            log_directory,
            cluster=cluster,
            slurm_max_num_timeout=int(requeue_count),
            local_max_num_timeout=int(requeue_count),
        )
        executor.update_parameters(**_DEFAULT_PARAMETERS | parameters)
    except (ValueError, NameError, RuntimeError, AssertionError) as error:
        raise InputError(f"cannot use --slurm {settings!r}: {error}") from error
    thread_count = int(parameters.get("cpus_per_task", 1))
    return LauncherPool([partial(_SlurmJob, executor)] * job_count, "gpu" in settings, thread_count)


class _SlurmJob:
    def __init__(self, executor: "Executor", spec: WorkerSpec) -> None:
        self._log_path = spec.log_path
        try:
            self._job = executor.submit(_RequeuingTask(), spec)
        except RuntimeError as error:
            raise InputError(f"the cluster rejected the job: {error}. Check --slurm.") from error

    @property
    def exitcode(self) -> int | None:
        if not self._job.done():
            return None
        if self._job.exception() is None:
            return self._job.result()
        with self._log_path.open("a", encoding="utf-8") as log:
            print(f"\nthe cluster ended the job: see {self._job.paths.stderr}", file=log)
        return 1

    def kill(self) -> None:
        self._job.cancel(check=False)


class _RequeuingTask:
    """Runs a worker. After a timeout or preemption, submitit calls `checkpoint` to requeue it."""

    def __call__(self, spec: WorkerSpec) -> int | None:
        process = start_worker(spec, {"PYTHONUTF8": "1"}, may_fork=False)
        try:
            process.join()
        finally:
            process.kill()  # submitit exits from its signal handler, and would wait for the worker.
        return process.exitcode

    def checkpoint(self, spec: WorkerSpec) -> "DelayedSubmission":
        return import_optional_module("submitit.helpers", "slurm").DelayedSubmission(self, spec)
