"""Keep BLAS on one thread while the learner runs its own.

Its threads spin between calls. On small tables they made a fit ten times slower whenever another
library's threads were spinning too.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _limit, _users = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of fits that overlap, the last to end lifts it."""
    user = object()
    try:
        with _lock:
            _users.add(user)
            if len(_users) == 1:
                _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield
    finally:
        with _lock:
            _users.discard(user)
            if not _users:
                _limit.close()
