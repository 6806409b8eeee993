"""Executing the unfinished runs concurrently, with a progress bar."""

import logging
import sys
import time
from collections.abc import Callable, Sequence

from tqdm import tqdm

from fairseq_stroke.experiment import time_estimates
from fairseq_stroke.experiment.launchers import Launcher, LauncherPool
from fairseq_stroke.experiment.runs import Run, WorkerSpec
from fairseq_stroke.experiment.training_log import parse_progress_record

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.1
_TRAINING_FRACTION = 0.97  # The rest of a run is decoding.
_MAX_ERROR_LENGTH = 300


def execute_runs(
    runs: Sequence[Run], build_pool: Callable[[Sequence[WorkerSpec]], LauncherPool]
) -> None:
    """Execute the unfinished runs. A run that fails gets its `error`, and the others continue.

    Args:
        runs: All runs of the experiment.
        build_pool: Returns the launchers for the unfinished runs, if there are any.
    """
    # Sorting by seed keeps an interrupted experiment balanced. If two systems share a model, the
    # second worker waits for the first one's lock, and then only decodes.
    pending = [(run, run.spec) for run in runs if run.spec and not run.spec.is_finished]
    pending.sort(key=lambda pair: pair[1].seed or 0)
    if not pending:
        return
    specs = [spec for _, spec in pending]
    pool = build_pool(specs)
    logger.info(
        "Starting %d run(s), %d at a time. Expect about %s (a rough estimate).",
        len(specs),
        len(pool.launchers),
        time_estimates.format_duration(time_estimates.estimate_duration(specs, pool)),
    )
    idle_launchers, finished_count = list(pool.launchers), 0
    jobs: list[_RunningJob] = []
    try:
        with _build_progress_bar(len(specs)) as progress_bar:
            while pending or jobs:
                while pending and idle_launchers:
                    jobs.append(_RunningJob(*pending.pop(0), idle_launchers.pop()))
                time.sleep(_POLL_INTERVAL_SECONDS)
                finished_jobs = [job for job in jobs if job.poll_finished()]
                finished_count += len(finished_jobs)
                jobs = [job for job in jobs if job not in finished_jobs]
                progress = finished_count + sum(job.progress for job in jobs)
                progress_bar.update(progress - progress_bar.n)
                for job in finished_jobs:
                    idle_launchers.append(job.launcher)
                    status = f"failed: {job.run.error}" if job.run.error else "done"
                    message = f"{job.run.system.name}, {job.run.label}: {status}"
                    progress_bar.write(message, file=sys.stderr)
    finally:
        for job in jobs:
            job.process.kill()


def _build_progress_bar(run_count: int) -> tqdm:
    return tqdm(
        total=run_count,
        bar_format="{percentage:3.0f}%|{bar}| {elapsed} spent, about {remaining} left",
        mininterval=1 if sys.stderr.isatty() else 30,
        miniters=0,
        smoothing=0,
    )


class _RunningJob:
    """A started worker, and the position up to which its log has been read."""

    def __init__(self, run: Run, spec: WorkerSpec, launcher: Launcher) -> None:
        self.run, self.launcher, self._spec = run, launcher, spec
        spec.run_directory.mkdir(parents=True, exist_ok=True)
        spec.log_path.touch()
        self._log_offset, self._last_log_line = spec.log_path.stat().st_size, ""
        self.progress = 0.0
        self.process = launcher(spec)

    def poll_finished(self) -> bool:
        """Update `progress` from the log, and set the run's error if the worker has failed."""
        exit_code = self.process.exitcode
        for line in self._read_new_log_lines():
            self._last_log_line = line.strip() or self._last_log_line
            if record := parse_progress_record(line):
                fraction = time_estimates.estimate_progress(record, self._spec.train_arguments)
                self.progress = _TRAINING_FRACTION * fraction
        if exit_code:
            cause = self._last_log_line.removeprefix("error: ")[:_MAX_ERROR_LENGTH]
            cause = f"killed by signal {-exit_code}" if exit_code < 0 else cause
            self.run.error = f"{cause} (see {self._spec.log_path})"
        return exit_code is not None

    def _read_new_log_lines(self) -> list[str]:
        with self._spec.log_path.open("rb") as log:
            log.seek(self._log_offset)
            complete_lines, newline, _ = log.read().rpartition(b"\n")
        self._log_offset += len(complete_lines + newline)
        return complete_lines.decode(errors="replace").splitlines()
