"""A pytest plug-in that takes over once the tests are collected, and tries them on mutants."""

from __future__ import annotations

import gc
import inspect
import multiprocessing
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings, strategies

from tools.mutate import patching, trial
from tools.mutate.log import Log
from tools.mutate.mutants import Mutant
from tools.mutate.report import is_unexplained
from tools.mutate.targets import TARGETS

FIRST_PATIENCE = 2.0  # seconds of tests; nearly every kill comes sooner
NO_EDIT = (0, 0, "")


@cache
def version(test: pytest.Function) -> str:
    """A name that changes when the test is edited, so that a resumed run tries it again."""
    return f"{test.nodeid} {_checksum(test.function):x}"


@cache
def _checksum(function: object) -> int:
    return zlib.crc32(inspect.getsource(function).encode())


@dataclass(eq=False)
class Campaign:
    mutants: list[Mutant]
    log: Log
    jobs: int
    patience: float
    deadline: float
    sanitize: bool

    def pytest_sessionstart(self) -> None:
        settings.register_profile("mutate", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutate")  # shrinking a failure would only cost time

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        assert not session.testsfailed, "some tests could not be collected"
        given(strategies.floats())(lambda x: None)()  # sets Hypothesis up once, not in every child
        self.tests = session.items
        self.controlled = set[tuple[str, str]]()  # killers seen to pass when nothing is changed
        self.modules = patching.Modules()
        self.kernels = patching.Kernels(self.sanitize)
        self._check_tests()
        gc.freeze()
        due = "survived" if self.sanitize else "untried"
        self._share([m for m in self.mutants if self.log.outcome(m) == due], FIRST_PATIENCE)
        self._share([m for m in self.mutants if is_unexplained(m, self.log)], self.patience)
        return True

    def _name(self, test: pytest.Function) -> str:
        return version(test) + " sanitized" * self.sanitize

    def _check_tests(self) -> None:
        """Time the tests, and check that they pass without a mutant."""
        if new := [test for test in self.tests if self._name(test) not in self.log.seconds]:
            with tempfile.TemporaryDirectory() as folder:
                patch = self.kernels.patch(None, Path(folder))
                result = trial.run(patch, new, [0] * len(new), capped=False)
            self.log.add(seconds=dict(zip(map(self._name, new), result.seconds, strict=False)))
            assert result.killer is None, f"{result.killer} fails without a mutant"

    def _share(self, mutants: Sequence[Mutant], patience: float) -> None:
        """Try the mutants in `jobs` processes."""

        def work(share: Sequence[Mutant]) -> None:
            for mutant in share:
                if time.time() < self.deadline:
                    self._try(mutant, min(patience, self.patience))

        process = multiprocessing.get_context("fork").Process
        workers = [process(target=work, args=[mutants[i :: self.jobs]]) for i in range(self.jobs)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert not any(worker.exitcode for worker in workers), "a worker failed"
        self.log.catch_up()

    def _try(self, mutant: Mutant, patience: float) -> None:
        if not (tests := self._most_promising(mutant, patience)):
            return
        try:
            result = self._run(mutant, tests)
        except patching.NoMutant:
            self.log.add(key=mutant.key, outcome="void")
            return
        if result.killer and (mutant.path, result.killer) not in self.controlled:
            control = self._run(replace(mutant, edit=NO_EDIT), [tests[len(result.seconds)]])
            assert not control.killer, f"{result.killer} fails here even without a mutant"
            self.controlled.add((mutant.path, result.killer))
        self.log.add(
            key=mutant.key,
            path=mutant.path,
            line=mutant.line,
            outcome="timed out" if result.timed_out else "killed" if result.killer else "survived",
            killer=result.killer,
            passed=[] if result.killer else [self._name(test) for test in tests],
        )

    def _run(self, mutant: Mutant, tests: list[pytest.Function]) -> trial.Trial:
        limits = [2 + 10 * self.log.seconds[self._name(test)] for test in tests]
        with tempfile.TemporaryDirectory() as folder:
            if mutant.is_python:
                patch = self.modules.patch(mutant)
            else:
                patch = self.kernels.patch(None if mutant.edit == NO_EDIT else mutant, Path(folder))
            return trial.run(patch, tests, limits, capped=not self.sanitize)

    def _most_promising(self, mutant: Mutant, patience: float) -> list[pytest.Function]:
        """First come tests that are quick, killed on nearby lines, or are a first case."""
        passed, cases, promise = self.log.passed[mutant.key], Counter[str](), Counter[str]()
        seconds = {
            test: self.log.seconds[name]
            for test in self.tests
            if test.nodeid.startswith(TARGETS[mutant.path])
            and (name := self._name(test)) not in passed
        }
        for test in seconds:
            cases[function := test.nodeid.partition("[")[0]] += 1
            promise[test.nodeid] = 0.01 / cases[function]
        for key, kill in self.log.kills.items():
            if kill["path"] == mutant.path:
                nearness = 1 / (1 + abs(kill["line"] - mutant.line))
                promise[kill["killer"]] += 1e6 if key == mutant.key else nearness
        chosen = []
        for test in sorted(seconds, key=lambda test: (seconds[test] + 0.01) / promise[test.nodeid]):
            if seconds[test] <= patience:
                chosen.append(test)
                patience -= seconds[test]
        return chosen
