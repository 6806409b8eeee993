"""Terminating a worker process when its parent exits, since a killed parent cannot do that."""

import multiprocessing
import os
import threading


def start_parent_watchdog() -> None:
    """Start a thread that terminates this process as soon as its multiprocessing parent exits."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
