"""Threads for one job's work, and progress that reads well on a terminal and in a log."""

import itertools
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")
SECONDS_BETWEEN_LOG_LINES = 10
WORKER_NAME = "sertk-worker"


def usable_cores() -> int:
    """The cores that this process may use: its launcher's grant, or else its affinity."""
    granted = os.environ.get("OMP_NUM_THREADS", "")
    if granted.isdecimal() and int(granted) > 0:
        return int(granted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on threads. It runs only a little ahead of its consumer, to bound memory.

    Within another such map it starts no threads, as the cores are taken.
    """
    threads = usable_cores()
    if threads == 1 or threading.current_thread().name.startswith(WORKER_NAME):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads, WORKER_NAME) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while block := list(itertools.islice(iterator, size)):
        yield block


def progress(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    if sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, what, total, leave=False, delay=1)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
            log.info("%s: %d of %d", what, done, total)
            last_line = time.monotonic()
