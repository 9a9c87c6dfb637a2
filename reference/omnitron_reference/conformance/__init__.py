"""Hold any solver or omnigap function to exact answers.

From a shell:  python -m omnitron_reference.conformance module:function
From pytest:   def test_my_solver(): check_solver(my_solver)
"""

from collections.abc import Callable, Collection

from omnitron_reference.conformance.contract import TOLERANCE
from omnitron_reference.conformance.omnigap_contract import OMNIGAP
from omnitron_reference.conformance.runner import CASES, ConformanceError, check
from omnitron_reference.conformance.solver_contract import SOLVER

__all__ = ["ConformanceError", "check_omnigap", "check_solver"]


def check_solver(
    solver: Callable[..., object],
    *,
    tolerance: float = TOLERANCE,
    cases: int = CASES,
    without: Collection[str] = (),
    seed: int = 0,
) -> int:
    """Test a function with the signature of `bounded_isotonic_regression`.

    It gets the fixed cases, and `cases` small ones generated from `seed`, less those that need a
    feature named in `without`. Its error must be at most `tolerance` times the largest |y| or |v|.
    Returns the number of cases passed, or raises `ConformanceError` with a shrunk input.
    """
    return check(SOLVER, solver, tolerance=tolerance, cases=cases, without=without, seed=seed)


def check_omnigap(
    omnigap: Callable[..., object],
    *,
    tolerance: float = TOLERANCE,
    cases: int = CASES,
    without: Collection[str] = (),
    seed: int = 0,
) -> int:
    """Test `omnigap(y, p, X, *, lipschitz, radius, reach, head_weights, sample_weight)`.

    It may return a number, or an object with a `value`. Its error must be at most `tolerance` times
    M + LR, which bounds the omnigap. Otherwise as `check_solver`.
    """
    return check(OMNIGAP, omnigap, tolerance=tolerance, cases=cases, without=without, seed=seed)
