"""Print every race as a Markdown table. Exits with 1 if an answer is wrong."""

from __future__ import annotations

import argparse
import re
import sys

from benchmarks import audits, classifier, learners, repair, scaling, solver
from benchmarks.harness import Race, Result, run


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def ratio(speedup: float) -> str:
    if speedup >= 100:
        return f"{speedup:,.0f}× as fast"
    return f"{speedup:.3g}× as fast" if speedup >= 1 else f"{1 / speedup:.3g}× the time"


def row(name: str, size: str, race: Race, result: Result) -> str:
    speedup = result.peer_seconds / result.seconds
    target = ""
    if race.target:
        target = f"{ratio(race.target)}: {'met' if speedup >= race.target else '**missed**'}"
    cells = [name, size, duration(result.seconds), f"{result.peak_bytes / 1e6:,.1f}"]
    cells += [race.peer_name, duration(result.peer_seconds), ratio(speedup), target]
    return f"| {' | '.join(cells)} |" + ("" if result.is_right else " WRONG ANSWER")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--tables", help="a folder of CSV files, to add races on real tables")
    parser.add_argument("--section", default="", help="run the sections that match this pattern")
    parser.add_argument("--only", default="", help="run the rows that match this pattern")
    options = parser.parse_args()
    sections = {
        "The solver": solver.races(),
        "The paper's functions": learners.races(),
        "The classifier": classifier.races(options.tables),
        "Audits and losses": audits.races(),
        "Multicalibration": repair.races(options.tables),
        "Growth": scaling.races(),
    }
    all_right = True
    for title, races in sections.items():
        if not re.search(options.section, title):
            continue
        print(
            f"\n### {title}\n\n| Work | Size | Time | Peak MB | Peer | Its time | Ratio | Target |"
        )
        print("|---|---|---|---|---|---|---|---|")
        for name, size, race in races:
            if re.search(options.only, f"{name} {size} {race.peer_name}"):
                result = run(race)
                all_right &= result.is_right
                print(row(name, size, race, result), flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
