"""Shares a kernel's jobs among threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from ...threads import in_threads, thread_count

WORTH_A_THREAD = 500_000  # array elements; waking a thread for fewer takes longer than they do


def run(kernel: Callable[..., None], jobs: int, *args: Any) -> None:
    """The first argument and the last, the output, tell how much work there is."""
    size = args[0].size + args[-1].size
    if size < 2 * WORTH_A_THREAD or (parts := min(jobs, size // WORTH_A_THREAD, thread_count())) < 2:
        kernel(0, jobs, *args)
    else:
        in_threads(lambda span: kernel(*span, *args), pairwise(jobs * i // parts for i in range(parts + 1)))


def by_item(kernel: Callable[..., None]) -> Callable[..., None]:
    return lambda *args: run(kernel, len(args[-1]), *args)
