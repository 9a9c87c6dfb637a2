"""Try mutants against the tests, and fail if under 95% of those that change behaviour are killed.

`harmless.toml` lists the survivors that cannot change a result, each with its reason. Outcomes are
logged to build/mutate as they come. Needs GCC and fork.
"""

from __future__ import annotations

import argparse
import gc
import json
import math
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import pytest
from hypothesis import Phase, given, settings, strategies

from tools.mutate import patching, trial
from tools.mutate.mutants import ROOT, Mutant, mutants_of
from tools.mutate.targets import LEFT_OUT, TARGETS

LOG = ROOT / "build" / "mutate" / "outcomes.jsonl"
HARMLESS = tomllib.loads(Path(__file__).with_name("harmless.toml").read_text())


class Log:
    """Every test's time, and every mutant's outcome so far."""

    def __init__(self, resume: bool) -> None:
        self.seconds: dict[str, float] = {}
        self.outcomes: dict[str, str] = {}
        self.passed = defaultdict[str, set[str]](set)
        self.kills = defaultdict[str, list[tuple[int, str]]](list)
        LOG.parent.mkdir(parents=True, exist_ok=True)
        if not (resume and LOG.exists()):
            LOG.write_text("")
        for line in LOG.read_text().splitlines():
            self._absorb(json.loads(line))

    def add(self, **entry: Any) -> None:
        with LOG.open("a") as file:
            print(json.dumps(entry), file=file)
        self._absorb(entry)

    def _absorb(self, entry: dict[str, Any]) -> None:
        if "seconds" in entry:
            self.seconds |= entry["seconds"]
            return
        self.outcomes[entry["key"]] = entry["outcome"]
        self.passed[entry["key"]].update(entry.get("passed", []))
        if entry.get("killer"):
            self.kills[entry["path"]].append((entry["line"], entry["killer"]))

    def verdict(self, mutant: Mutant) -> str:
        outcome = self.outcomes.get(mutant.key, "untried")
        is_listed = mutant.label in HARMLESS.get(mutant.path, {})
        return "harmless" if outcome in ("survived", "timed out") and is_listed else outcome


class Campaign:
    """A pytest plug-in that takes over once the tests are collected."""

    def __init__(self, mutants: list[Mutant], log: Log, options: argparse.Namespace) -> None:
        self.mutants, self.log, self.options = mutants, log, options
        self.deadline = time.monotonic() + options.seconds

    def pytest_sessionstart(self) -> None:
        settings.register_profile("mutate", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutate")  # shrinking a failure would only cost time

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        assert not session.testsfailed, "some tests could not be collected"
        given(strategies.floats())(
            lambda x: None
        )()  # Hypothesis sets itself up once, not per child
        self.modules = patching.Modules()
        gc.freeze()
        with tempfile.TemporaryDirectory() as folder:
            self.kernels = patching.Kernels(Path(folder), self.options.sanitize)
            self._time(session.items)
            untried = [mutant for mutant in self.mutants if self.log.verdict(mutant) == "untried"]
            alive = [mutant for mutant in self.mutants if self.log.verdict(mutant) == "survived"]
            for mutant in untried or alive:
                if time.monotonic() < self.deadline:
                    self._try(mutant, session.items)
        return True

    def _time(self, tests: list[pytest.Item]) -> None:
        """Check that the tests pass without a mutant."""
        if new := [test for test in tests if test.nodeid not in self.log.seconds]:
            result = trial.run(self.kernels.patch(None), new, [0] * len(new), capped=False)
            self.log.add(seconds=result.passed)
            assert result.killer is None, f"{result.killer} fails without a mutant"

    def _try(self, mutant: Mutant, tests: list[pytest.Item]) -> None:
        seconds, sanitize = self.log.seconds, self.options.sanitize
        mark = " sanitized" * sanitize
        tests = [
            test
            for test in tests
            if test.nodeid.startswith(TARGETS[mutant.path])
            and test.nodeid + mark not in self.log.passed[mutant.key]
        ]
        if not (tests := self._most_promising(mutant, tests)):
            return
        try:
            patch = (self.modules if mutant.path.endswith(".py") else self.kernels).patch(mutant)
        except patching.NoMutant:
            self.log.add(key=mutant.key, outcome="void")
            return
        limits = [(0.7 + 4 * seconds[test.nodeid]) * (5 if sanitize else 1) for test in tests]
        result = trial.run(patch, tests, limits, capped=not sanitize)
        self.log.add(
            key=mutant.key,
            path=mutant.path,
            line=mutant.line,
            outcome="timed out" if result.timed_out else "killed" if result.killer else "survived",
            killer=result.killer,
            passed=[] if result.killer else [name + mark for name in result.passed],
        )

    def _most_promising(self, mutant: Mutant, tests: list[pytest.Item]) -> list[pytest.Item]:
        """First come tests that are quick, killed on nearby lines, or are a first case."""
        seconds, cases, promise = self.log.seconds, Counter[str](), dict[str, float]()
        for test in tests:
            cases[function := test.nodeid.partition("[")[0]] += 1
            promise[test.nodeid] = 0.01 / cases[function]
        for line, killer in self.log.kills[mutant.path]:
            promise[killer] = promise.get(killer, 0) + 1 / (1 + abs(line - mutant.line))
        tests = sorted(tests, key=lambda test: (seconds[test.nodeid] + 0.01) / promise[test.nodeid])
        chosen, patience = [], self.options.patience
        for test in tests:
            if seconds[test.nodeid] <= patience:
                chosen.append(test)
                patience -= seconds[test.nodeid]
        return chosen


def report(mutants: list[Mutant], log: Log) -> bool:
    """Print the survivors and the counts, and return whether the target is met."""
    for mutant in sorted(mutants, key=lambda mutant: (mutant.path, mutant.edit)):
        if log.verdict(mutant) == "survived":
            print(f"{mutant.path}:{mutant.line}: {mutant.label}")
    for language, is_python in [("C", False), ("Python", True)]:
        own = Counter(log.verdict(m) for m in mutants if m.path.endswith(".py") == is_python)
        print(f"{language}: {own.total()} mutants:", *(f"{n} {v}," for v, n in own.most_common()))
    counts = Counter(map(log.verdict, mutants))
    reasons = [HARMLESS[m.path][m.label] for m in mutants if log.verdict(m) == "harmless"]
    print("Harmless:", dict(Counter(reason.partition(":")[0] for reason in reasons)))
    killed = counts["killed"] + counts["timed out"]
    print(f"Killed {killed} of the {killed + counts['survived']} that may change behaviour.")
    return not counts["untried"] and killed >= 0.95 * (killed + counts["survived"])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.mutate", description=__doc__)
    add = parser.add_argument
    add("--only", default="", help="mutate only the files whose path contains this")
    lots: dict[str, Any] = {"nargs": 2, "type": float, "default": [0, 1], "metavar": ("FROM", "TO")}
    add("--c", help="the range of lots to sample in C; `0 0.1` is a fixed tenth", **lots)
    add("--python", help="the same for Python", **lots)
    add("--patience", type=float, default=math.inf, help="seconds of tests for each mutant")
    add("--seconds", type=float, default=math.inf, help="start no mutant after this long")
    add(
        "--resume", action="store_true", help="go on; once all are tried, give survivors more tests"
    )
    add("--sanitize", action="store_true", help="build the C with ASan and UBSan")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if options.sanitize and "libasan" not in os.environ.get("LD_PRELOAD", ""):
        paths = [
            subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
            for name in ("libasan.so", "libstdc++.so.6")
        ]
        preload = {"LD_PRELOAD": " ".join(paths), "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
        os.execve(sys.executable, sys.orig_argv, os.environ | preload)
    mutants = []
    for path in (path for path in TARGETS if options.only in path):
        low, high = options.python if path.endswith(".py") else options.c
        mutants += [mutant for mutant in mutants_of(path) if low <= mutant.lot < high]
    mutants.sort(key=lambda mutant: mutant.lot)  # so that a run cut short is a fair sample too
    log = Log(options.resume)
    if options.seconds > 0:
        names = tuple(name.partition("::")[0] for m in mutants for name in TARGETS[m.path])
        files = [
            f for f in ROOT.glob("tests/**/*.py") if str(f.relative_to(ROOT)).startswith(names)
        ]
        quiet = ["-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
        arguments = [*map(str, sorted(files)), "-k", LEFT_OUT, "--assert=plain", *quiet]
        if status := pytest.main(arguments, [Campaign(mutants, log, options)]):
            sys.exit(status)
    sys.exit(not report(mutants, log))


if __name__ == "__main__":
    main()
