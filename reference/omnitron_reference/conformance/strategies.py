"""The suite's generators as hypothesis strategies, for property tests of your own.

Each gives a dictionary of arguments, with lists where the function takes arrays.
"""

from omnitron_reference._extras import reference_extra
from omnitron_reference.conformance.contract import Case, is_refused
from omnitron_reference.conformance.omnigap_contract import OMNIGAP
from omnitron_reference.conformance.solver_contract import SOLVER, exact_answer

with reference_extra():
    from hypothesis import strategies as st


def solver_cases() -> st.SearchStrategy[Case]:
    """Small problems that have a solution, at every scale and with any mix of features."""
    cases = st.randoms(use_true_random=False).map(SOLVER.random_case)
    return cases.filter(lambda case: not is_refused(exact_answer, case))


def omnigap_cases() -> st.SearchStrategy[Case]:
    """Small valid inputs of an omnigap function."""
    return st.randoms(use_true_random=False).map(OMNIGAP.random_case)
