"""Run the experiments, and compare their results with the ones in the docs.

To add a result, write a function that yields a `Table`, list it in `EXPERIMENTS`, give the table
its place on a page, and run with `--update`.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from proofs_checks.experiments import (
    double_index,
    heads,
    other_pages,
    planted,
    real_tables,
    sample_size,
    three_learners,
    worked_numbers,
)
from proofs_checks.results import DOCS, Plot, Table

Experiment = Callable[[], Iterable[Table | Plot]]

EXPERIMENTS: dict[str, Experiment] = {
    "heads": heads.run,
    "sample-size": sample_size.run,
    "three-learners": three_learners.run,
    "planted": planted.run,
    "double-index": double_index.run,
    "worked-numbers": worked_numbers.run,
    "real-tables": real_tables.run,
    "other-solvers": other_pages.other_solvers,
}


def reproduce(experiment: Experiment, docs: Path, update: bool) -> list[str]:
    """Run one experiment, and return how it differs from the docs, unless it updates them."""
    differences = []
    figures = (docs if update else docs.parent / "build") / "figures"
    for result in experiment():
        if isinstance(result, Plot):
            figures.mkdir(parents=True, exist_ok=True)
            result.figure.savefig(figures / f"{result.name}.png", metadata={"Software": None})
            continue
        page = docs / result.page
        text = page.read_text(encoding="utf-8")
        if update:
            page.write_text(result.written_into(text), encoding="utf-8")
        else:
            differences += [f"{result.page}:\n{lines}" for lines in result.differences(text)]
    return differences


def main(
    arguments: Sequence[str] | None = None,
    experiments: Mapping[str, Experiment] = EXPERIMENTS,
    docs: Path = DOCS,
) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m proofs_checks.reproduce",
        description="Exit with 1 if a result in the docs is not reproduced within its tolerance. "
        "Figures are drawn in build/figures.",
    )
    parser.add_argument("names", nargs="*", help=f"of {', '.join(experiments)}; by default all")
    parser.add_argument(
        "--update", action="store_true", help="rewrite the docs' tables and figures"
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in experiments]:
        parser.error(f"no experiment is called {unknown[0]}: choose from {', '.join(experiments)}")

    failed = False
    for name in options.names or experiments:
        with threadpool_limits(1):  # so that sums are taken in one order on any machine
            differences = reproduce(experiments[name], docs, options.update)
        verdict = "updated" if options.update else "DIFFERS" if differences else "reproduced"
        print(f"{name}: {verdict}", *differences, sep="\n", flush=True)
        failed = failed or bool(differences)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
