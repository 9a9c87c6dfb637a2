"""Time a call beside its peer, check its answer, and measure its memory."""

from __future__ import annotations

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_SECONDS = 1.0  # spent timing each pair, beyond the least number of rounds
_LEAST_ROUNDS, _SHORTEST_TIMING = 3, 2e-3


@dataclass(frozen=True)
class Race:
    """`is_right` gets our answer and the peer's. `target` is the least speed-up wanted."""

    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    is_right: Callable[[Any, Any], bool]
    target: float | None = None


@dataclass(frozen=True)
class Result:
    seconds: float
    peer_seconds: float
    peak_bytes: int
    is_right: bool


def run(race: Race) -> Result:
    """Median times over alternating rounds, after one call of each that is not counted."""
    calls = race.ours, race.peer
    first_times, answers = zip(*(_timed(call, 1) for call in calls), strict=True)
    is_right = bool(race.is_right(*answers))
    del answers
    times: tuple[list[float], list[float]] = [], []
    deadline = time.perf_counter() + _SECONDS
    while len(times[0]) < _LEAST_ROUNDS or time.perf_counter() < deadline:
        for call, first, own in zip(calls, first_times, times, strict=True):
            if first < 3 * _SECONDS or not own:  # one timing of a slow call is steady enough
                # Idle BLAS threads spin for a while, and would slow whatever came next.
                time.sleep(0.15 if first > 0.02 else 0)
                own.append(_timed(call, 1 + int(_SHORTEST_TIMING / first))[0])
        if first_times[0] >= 3 * _SECONDS:
            break
    return Result(*map(statistics.median, times), peak_bytes(race.ours), is_right)


def _timed(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(repeats):
        answer = call()
    return (time.perf_counter() - start) / repeats, answer


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most memory that the call holds at once, counting scratch space that it never touches."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
