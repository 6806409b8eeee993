"""Running console scripts in processes forked from one that has already imported fairseq.

Each command still has its own process, standard streams, environment and working directory. Only
the import of torch and fairseq, which takes several seconds, is shared.
"""

import logging
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_PRELOADED_MODULES = ["torch", "torch._dynamo", "fairseq", "fairseq.trainer", "sacrebleu"]


def run_forked(arguments, stdin, environment, cwd):
    """Run the Python script `arguments[0]`, and return a `CompletedProcess` with bytes."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED_MODULES)
    with TemporaryDirectory() as directory:
        streams = [Path(directory, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin or b"")
        process = context.Process(
            target=_run_script, args=(arguments, streams, environment, cwd or os.getcwd())
        )
        process.start()
        process.join()
        stdout, stderr = (path.read_bytes() for path in streams[1:])
    return subprocess.CompletedProcess(arguments, process.exitcode, stdout, stderr)


def _run_script(arguments, streams, environment, cwd):
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin = sys.__stdin__ = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = arguments
    logging.root.handlers.clear()  # Importing fairseq configures logging; its commands do so first.
    logging.root.setLevel(logging.WARNING)
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except Exception:
        sys.excepthook(*sys.exc_info())  # As the interpreter does, and multiprocessing does not.
        sys.exit(1)
