"""Try mutants against the tests, and fail if under 95% of those that change behaviour are killed.

Each mutant gets two seconds of its most promising tests, and one with no reason in
tools/mutate/survivors gets the rest. Survivors in C then go through the same under ASan and UBSan.
One that is left without a reason fails the run. Outcomes go to build/mutate. Needs GCC and fork.
"""

from __future__ import annotations

import argparse
import math
import os
import subprocess
import sys
import time

import pytest

from tools.mutate.campaign import Campaign
from tools.mutate.log import Log, start_afresh
from tools.mutate.mutants import ROOT, Mutant, mutants_of
from tools.mutate.report import report
from tools.mutate.targets import LEFT_OUT, TARGETS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.mutate", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", default=[""], metavar="PART", help="files whose path has such a part")
    add("--tests", default="test", help="use only the tests that this `pytest -k` expression names")
    add("--resume", action="store_true", help="keep the outcomes so far, and run what is new")
    add("--jobs", type=int, default=os.cpu_count(), help="mutants tried at once")
    add("--patience", type=float, default=math.inf, help="seconds of tests for each survivor")
    add("--seconds", type=float, default=math.inf, help="start no mutant after this long")
    add("--sanitized", action="store_true", help=argparse.SUPPRESS)  # the last round's process
    return parser.parse_args()


def run(mutants: list[Mutant], log: Log, options: argparse.Namespace, deadline: float) -> None:
    names = tuple(name.partition("::")[0] for m in mutants for name in TARGETS[m.path])
    files = [f for f in ROOT.glob("tests/**/*.py") if str(f.relative_to(ROOT)).startswith(names)]
    quiet = ["-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
    chosen = ["-k", f"({options.tests}) and not ({LEFT_OUT})"]
    shuffled = sorted(mutants, key=lambda mutant: mutant.lot)  # a run cut short is a fair sample
    campaign = Campaign(shuffled, log, options.jobs, options.patience, deadline, options.sanitized)
    arguments = [*map(str, sorted(files)), *chosen, "--assert=plain", "--timeout=0", *quiet]
    if status := pytest.main(arguments, [campaign]):
        sys.exit(status)


def run_again_sanitized(seconds: float) -> None:
    """ASan has to be loaded before anything else, so this round needs a new process."""
    paths = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so.6")
    ]
    preload = {"LD_PRELOAD": " ".join(paths), "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
    command = [*sys.orig_argv, "--resume", "--sanitized", f"--seconds={seconds}"]
    subprocess.run(command, env=os.environ | preload, check=True)


def main() -> None:
    options = parse_options()
    deadline = time.time() + options.seconds
    paths = [path for path in TARGETS if any(part in path for part in options.only)]
    mutants = [mutant for path in paths for mutant in mutants_of(path)]
    if not options.resume:
        start_afresh()
    log = Log()

    def left_in_c() -> list[Mutant]:
        return [m for m in mutants if not m.is_python and log.outcome(m) == "survived"]

    if options.sanitized:
        run(left_in_c(), log, options, deadline)
        return
    if time.time() < deadline:
        run(mutants, log, options, deadline)
    if time.time() < deadline and left_in_c():
        run_again_sanitized(deadline - time.time())
        log.catch_up()
    sys.exit(not report(mutants, log))


if __name__ == "__main__":
    main()
