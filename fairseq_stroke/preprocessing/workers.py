"""Mapping a function over a stream of rows in worker processes, in order and in bounded memory."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from fairseq_stroke.corpus.options import Row
from fairseq_stroke.errors import InputError
from fairseq_stroke.parent_watchdog import start_parent_watchdog

Result = TypeVar("Result")

_CHUNK_CHARACTERS = 400_000


def map_chunks(
    function: Callable[[list[Row]], Result], rows: Iterable[Row], worker_count: int
) -> Iterator[Result]:
    """Yield the result of `function` for each chunk of consecutive rows.

    Args:
        function: A picklable function of one chunk.
        rows: The rows. Chunk boundaries depend only on their text.
        worker_count: The number of processes. With 1, or a single chunk, none is started.
    """
    chunks = _split_into_chunks(rows)
    first_chunks = list(islice(chunks, 2))
    if worker_count == 1 or len(first_chunks) < 2:
        yield from map(function, chain(first_chunks, chunks))
        return
    pool = ProcessPoolExecutor(worker_count, initializer=_initialize_worker)
    try:
        pending: deque[Future[Result]] = deque()
        for chunk in chain(first_chunks, chunks):
            pending.append(pool.submit(function, chunk))
            if len(pending) > 2 * worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise InputError(
            f"one of {worker_count} worker processes was killed, possibly for lack of memory. "
            "Run the command again with a lower --workers."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A forked worker inherits the parent's handler.
    start_parent_watchdog()


def _split_into_chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    character_count = 0
    for row in rows:
        chunk.append(row)
        character_count += len(row[0]) + len(row[1]) + 1
        if character_count >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk
