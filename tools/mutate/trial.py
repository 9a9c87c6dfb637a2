"""Run collected tests in a forked child, up to the first failure."""

from __future__ import annotations

import os
import resource
import signal
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from tools.mutate.patching import Patch

_MOST_MEMORY = 6 << 30


@dataclass(frozen=True)
class Trial:
    seconds: list[float]  # the processor time of each test that passed
    killer: str | None
    timed_out: bool


class _ExitOnFailure:
    """A pytest plug-in that saves the time of formatting a traceback."""

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(1)


def run(patch: Patch, tests: Sequence[pytest.Item], limits: Sequence[float], capped: bool) -> Trial:
    """A test also fails by crashing or by passing its limit. ASan cannot run `capped` in memory."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            if capped:
                resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
            patch()
            _run_here(tests, limits, writer)
        except BaseException:
            traceback.print_exc()
            os._exit(2)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        seconds = list(map(float, pipe))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == 2:
        raise RuntimeError("the mutant could not be tried, for a reason outside the tests")
    killer = tests[len(seconds)].nodeid if len(seconds) < len(tests) else None
    return Trial(seconds, killer, -status in (signal.SIGPROF, signal.SIGALRM))


def _run_here(tests: Sequence[pytest.Item], limits: Sequence[float], pipe: int) -> None:
    config = tests[0].config
    config.pluginmanager.register(_ExitOnFailure())
    for test, limit in zip(tests, limits, strict=True):
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, limit)  # processor time is fair on a busy machine
        signal.setitimer(signal.ITIMER_REAL, 10 * limit)  # but a deadlock takes none
        # No fixture is shared, so that a test's time does not depend on what ran before it.
        config.hook.pytest_runtest_protocol(item=test, nextitem=None)
        os.write(pipe, f"{time.process_time() - start}\n".encode())
