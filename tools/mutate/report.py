"""The counts, and the reasons that `survivors/` gives for the mutants that no test kills."""

from __future__ import annotations

import tomllib
from collections import Counter
from pathlib import Path

from tools.mutate.log import Log
from tools.mutate.mutants import Mutant

TARGET = 0.95
HARMLESS = ("same", "speed", "rounding")  # survivors of any other kind count against the target
KINDS = ("void", *HARMLESS, "killed", "timed out", "tuning", "gap", "unexplained", "untried")
REASONS: dict[str, dict[str, str]] = {
    path: reasons
    for file in Path(__file__).with_name("survivors").glob("*.toml")
    for path, reasons in tomllib.loads(file.read_text()).items()
}


def verdict(mutant: Mutant, log: Log) -> str:
    """One of `KINDS`."""
    outcome = log.outcome(mutant)
    kind = REASONS.get(mutant.path, {}).get(mutant.label, "unexplained").partition(":")[0]
    is_only_slow = outcome == "timed out" and kind != "unexplained"
    return kind if outcome == "survived" or is_only_slow else outcome


def is_unexplained(mutant: Mutant, log: Log) -> bool:
    return verdict(mutant, log) == "unexplained"


def report(mutants: list[Mutant], log: Log) -> bool:
    """Print the counts and what is left to do, and return whether all is well."""
    for mutant in mutants:
        if is_unexplained(mutant, log):
            print(f"{mutant.path}:{mutant.line}: survives without a reason: {mutant.label}")
    alive = {m.key for m in mutants if log.outcome(m) not in ("killed", "void")}
    for path in sorted({mutant.path for mutant in mutants}):
        for label in REASONS.get(path, {}):
            if f"{path}: {label}" not in alive:
                print(f"{path}: has a reason, but is killed or gone: {label}")

    counts = Counter(verdict(mutant, log) for mutant in mutants)
    assert counts.keys() <= set(KINDS), "a reason must begin with its kind"
    in_python = Counter(verdict(mutant, log) for mutant in mutants if mutant.is_python)
    print(f"{'':12}{'C':>8}{'Python':>8}{'All':>8}")
    for kind in KINDS:
        print(f"{kind:12}{counts[kind] - in_python[kind]:8}{in_python[kind]:8}{counts[kind]:8}")
    killed = counts["killed"] + counts["timed out"]
    changing = killed + counts["tuning"] + counts["gap"] + counts["unexplained"]
    print(f"Killed {killed} of the {changing} that may change behaviour.")
    return killed >= TARGET * changing and not counts["untried"] + counts["unexplained"]
