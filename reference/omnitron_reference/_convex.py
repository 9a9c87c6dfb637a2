"""cvxpy, for the functions that need it. They import this module when they are called."""

from copy import deepcopy
from typing import Any

from omnitron_reference._extras import reference_extra

with reference_extra():
    import cvxpy as cp

__all__ = ["CLARABEL", "SIMPLEX", "cp", "optimum"]

CLARABEL = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}
SIMPLEX = {
    "solver": "SCIPY",
    "scipy_options": {
        "method": "highs-ds",
        "primal_feasibility_tolerance": 1e-10,
        "dual_feasibility_tolerance": 1e-10,
    },
}


def optimum(objective: Any, constraints: list[Any], options: dict[str, Any]) -> float:
    """Solve a convex program, leave the solution in its variables, and return its value."""
    program = cp.Problem(objective, constraints)
    program.solve(**deepcopy(options))  # cvxpy may edit nested options
    if program.status != cp.OPTIMAL:
        raise RuntimeError(f"{options['solver']} ended with status {program.status}")
    return float(program.value)
