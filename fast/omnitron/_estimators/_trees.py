"""Settings of scikit-learn's histogram trees that change their speed and not their fit."""

from __future__ import annotations

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from omnitron._estimators._columns import Codes

_LEAST_FOR_THREADS = 50_000  # entries; on fewer, waking the threads costs more than they save

_controller = cache(ThreadpoolController)


def threads_for(codes: Codes) -> AbstractContextManager[object]:
    """A context in which to fit trees to `codes`."""
    limit = 1 if codes.size < _LEAST_FOR_THREADS else None
    context: AbstractContextManager[object] = (
        _controller().select(user_api="openmp").limit(limits=limit)
    )
    return context


def bins_for(codes: Codes) -> int:
    """`max_bins`: every column's histogram is this long, however few codes the column has."""
    return max(2, int(codes.max()) + 1)
