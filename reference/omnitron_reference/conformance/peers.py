"""Other people's solvers behind the suite's signature, and what the suite finds in them.

`python -m omnitron_reference.conformance.peers` prints the findings as a table.
"""

import warnings
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from dataclasses import astuple, dataclass, fields
from io import StringIO
from typing import Any

from omnitron_reference import quadratic_program
from omnitron_reference.conformance.contract import Case, Terms, Verdict
from omnitron_reference.conformance.runner import select_cases
from omnitron_reference.conformance.solver_contract import SOLVER
from omnitron_reference.problem import Problem

GROSS_ERROR = 1e-3


def scipy_pav(y: Any, *, sample_weight: Any = None) -> Any:
    """`scipy.optimize.isotonic_regression`."""
    from scipy.optimize import isotonic_regression

    return isotonic_regression(y, weights=sample_weight).x


def sklearn_pav(y: Any, **keywords: Any) -> Any:
    """`sklearn.isotonic.isotonic_regression`, which takes `sample_weight`, `y_min` and `y_max`."""
    from sklearn.isotonic import isotonic_regression

    return isotonic_regression(y, **keywords)


def _through_cvxpy(**options: Any) -> Callable[..., Any]:
    """The quadratic program, unscaled, on one of cvxpy's solvers at its default tolerances."""
    return lambda y, **keywords: quadratic_program.solve(Problem.read(y, **keywords), options)


clarabel = _through_cvxpy(solver="CLARABEL")
osqp = _through_cvxpy(solver="OSQP")
# Without a limit on iterations these two can spend seconds, or longer, on a few points.
scs = _through_cvxpy(solver="SCS", max_iters=2000)
highs = _through_cvxpy(solver="HIGHS", qp_iteration_limit=2000)

# Each peer, and the features it does not claim. The adapter, not cvxpy, would refuse bad input.
PEERS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "SciPy": (scipy_pav, ("lower", "upper", "value-bounds", "zero-weights", "empty")),
    "scikit-learn": (sklearn_pav, ("lower", "upper", "zero-weights", "empty")),
    "Clarabel": (clarabel, ("exact-bounds", "large", "refusals")),
    "OSQP": (osqp, ("exact-bounds", "large", "refusals")),
    "SCS": (scs, ("exact-bounds", "large", "refusals")),
    "HiGHS": (highs, ("exact-bounds", "large", "refusals")),
}
# A case is counted under the first of these features that it needs, or else as "ordinary".
KINDS = ("refusals", "extreme-scales", "wide-weights")


@dataclass(frozen=True)
class Finding:
    """How one peer did on one kind of input. The last four counts add up to `cases`."""

    peer: str
    inputs: str
    cases: int
    passed: int
    slightly_off: int  # by more than the contract allows, and at most GROSS_ERROR of the scale
    wrong: int  # by more than that, or not finite, or an answer to bad input
    gave_up: int  # raised an error, other than a ValueError on bad input


def findings(peers: Collection[str] = tuple(PEERS), cases: int = 500) -> list[Finding]:
    """Run the fixed cases and `cases` generated ones on each peer, to the end, and count."""
    found = []
    for peer in peers:
        function, without = PEERS[peer]
        terms = Terms(without=without)
        grades: dict[str, list[str]] = {kind: [] for kind in ("ordinary", *reversed(KINDS))}
        # Only answers count, whatever the caller's warning filter; OSQP and SCS also print.
        with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
            for _, case in select_cases(SOLVER, terms, cases, seed=0):
                grades[_kind(case)].append(_grade(SOLVER.verdict(function, case, terms)))
        for kind, listed in grades.items():
            if listed:
                counts = map(listed.count, ("passed", "slightly_off", "wrong", "gave_up"))
                found.append(Finding(peer, kind, len(listed), *counts))
    return found


def table(found: list[Finding]) -> str:
    """The findings in Markdown."""
    header = [field.name.replace("_", " ").capitalize() for field in fields(Finding)]
    rows = [header, ["---"] * len(header), *map(astuple, found)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def _kind(case: Case) -> str:
    return next((kind for kind in KINDS if SOLVER.features[kind](case)), "ordinary")


def _grade(verdict: Verdict) -> str:
    if not verdict.fault:
        return "passed"
    if isinstance(verdict.value, Exception):
        return "gave_up"
    return "slightly_off" if 0 < verdict.error <= GROSS_ERROR else "wrong"


if __name__ == "__main__":
    print(table(findings()))
