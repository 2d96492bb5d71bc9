"""One pool of threads for decoding and for the CPU kernels, all of which release the GIL.

numba's threading layers would abort the process, one after a fork and another when two
threads track at once, so its kernels are compiled serial and shared out here.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from .errors import InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_this_thread = threading.local()


def thread_count() -> int:
    """Threads that a new job may use: NUMBA_NUM_THREADS or all cores, and 1 inside another job."""
    if getattr(_this_thread, "busy", False):
        return 1
    if not (stated := os.environ.get("NUMBA_NUM_THREADS")):
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not stated.isdecimal() or int(stated) < 1:
        raise InputError(f"NUMBA_NUM_THREADS is {stated!r}, but must be a whole number from 1.")
    return int(stated)


@cache
def _pool(size: int) -> SimpleQueue:
    """Where idle threads wait for work.

    They are daemons. A ThreadPoolExecutor that is interrupted as it starts one never lets the process end.
    """
    jobs: SimpleQueue = SimpleQueue()
    for _ in range(size):
        threading.Thread(target=_serve, args=[jobs], name="stdsnake", daemon=True).start()
    return jobs


def _serve(jobs: SimpleQueue) -> None:
    while True:
        _do(*jobs.get())  # in a separate call, so that an idle thread holds no arrays


def _do(work: Callable[[], None], outcome: Future) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            work()
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def in_threads(task: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Call `task` on every item. After an error or an interrupt no further item is begun."""
    waiting, size = deque(items), thread_count()
    if size == 1 or len(waiting) < 2:
        for item in waiting:
            task(item)
        return

    def drain() -> None:
        _this_thread.busy = True
        try:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                task(item)
        finally:
            waiting.clear()
            _this_thread.busy = False

    helpers: list[Future] = [Future() for _ in range(min(size, len(waiting)) - 1)]
    try:
        for helper in helpers:
            _pool(size - 1).put((drain, helper))
        drain()
    finally:
        waiting.clear()
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()


def map_in_threads(
    task: Callable[[Item], Answer], items: Iterable[Item], each: Callable[..., None] = in_threads
) -> list[Answer]:
    """What `task` returns for every item, in their order. `each` shares them out."""
    listed, answers = list(items), {}
    each(lambda place: answers.update({place: task(listed[place])}), range(len(listed)))
    return [answers[place] for place in range(len(listed))]


def without_blas_threads(n_threads: int) -> AbstractContextManager:
    """For a long job that runs `n_threads` of ours. Those of NumPy's BLAS would spin, and halve its speed."""
    if n_threads == 1:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
