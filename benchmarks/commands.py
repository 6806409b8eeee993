"""Running a real command, and measuring its wall time and peak memory."""

import os
import resource
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from fairseq_stroke.process_tuning import count_available_cores

THREAD_COUNT = count_available_cores()
PLUGIN_FLAGS = "--user-dir fairseq_stroke --task stroke_translation"
BENCHMARK_DIRECTORY = Path(__file__).parent.resolve()


@dataclass(frozen=True)
class CommandResult:
    """A command's combined stdout and stderr, its wall time and its peak memory."""

    output: str
    seconds: float
    gigabytes: float


def build_script_command(path: Path | str) -> str:
    """Return the command that runs the Python script at `path`, relative to benchmarks/."""
    return f"python {shlex.quote(str(BENCHMARK_DIRECTORY / path))}"


def run_command(command: str, directory: Path) -> CommandResult:
    """Run a program of this environment, and exit if it fails.

    Args:
        command: The program's name and its arguments, quoted as for a shell.
        directory: The working directory.

    Returns:
        The result. Its memory is the larger of one process's peak and the sampled sum over all.
    """
    program, *arguments = shlex.split(command)
    log_path = directory / "last-command.log"
    start_time, peak_bytes = time.perf_counter(), 0
    with log_path.open("wb") as log_file:
        process = psutil.Popen(
            [Path(sys.executable).with_name(program), *arguments],
            cwd=directory,
            stdout=log_file,
            stderr=subprocess.STDOUT,
            env=os.environ | {"OMP_NUM_THREADS": str(THREAD_COUNT), "PYTHONUTF8": "1"},
        )
        while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(min(0.25, 0.002 + (time.perf_counter() - start_time) / 200))
            peak_bytes = max(peak_bytes, _measure_memory(process))
    seconds, output = time.perf_counter() - start_time, log_path.read_text("utf-8", "replace")
    _, wait_status, usage = wait_result
    if wait_status:
        exit_code = os.waitstatus_to_exitcode(wait_status)
        sys.exit(f"{output[-3000:]}\nerror: exit status {exit_code} from: {command}")
    # A child inherits its parent's `ru_maxrss`, so only a higher value is the child's own.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        peak_bytes = max(peak_bytes, usage.ru_maxrss * 1024)
    return CommandResult(output, seconds, peak_bytes / 1e9)


def _measure_memory(process: psutil.Process) -> int:
    try:
        if children := process.children(recursive=True):
            return sum(member.memory_full_info().pss for member in (process, *children))
        return process.memory_info().rss
    except psutil.Error:  # A process has just exited.
        return 0
