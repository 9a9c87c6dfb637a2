"""Spread a long pass over the cores. The kernels release the interpreter's lock."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_LEAST_ENTRIES = 1 << 20  # in one part; less would not repay starting a thread
_MOST_THREADS = 4  # passes are bound by memory, which a few cores saturate


def map_rows(function: Callable[[slice], T], n_rows: int, entries: int) -> list[T]:
    """`function` on consecutive ranges of rows, which together read `entries` numbers.

    The ranges depend on the sizes alone, so that results do not depend on the machine.
    """
    count = min(entries // _LEAST_ENTRIES // 2 * 2, n_rows, _MOST_THREADS)
    if count < 2:
        return [function(slice(0, n_rows))]
    parts = [slice(k * n_rows // count, (k + 1) * n_rows // count) for k in range(count)]
    # A pool for each call: a lasting one would hang in a forked child.
    with ThreadPoolExecutor(_thread_count()) as pool:
        return list(pool.map(function, parts))


def _thread_count() -> int:
    # joblib sets OMP_NUM_THREADS in its workers, to share the cores among them.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(limit) if limit.isdecimal() else os.cpu_count() or 1, _MOST_THREADS))
