"""The automatic radius."""

import numpy as np
import pytest

from omnitron._learner import fixed_point, logistic
from omnitron._learner.radius import choose_steepness
from tests.learner.problems import standardised_problem
from tests.tables import logistic_table


@pytest.mark.parametrize(
    ("n", "d", "signal"),
    [
        (2000, 3, 2),
        (300, 40, 3),
        (100, 30, 20),
        (400, 10, 0.3),
        (99, 1, 99),
        (60, 20, 1),
        (200, 60, 0.5),
        (1500, 90, 1),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_the_radius_is_the_widest_near_the_most_evidence(n, d, signal, seed):
    problem = standardised_problem(*logistic_table(n, d, seed, signal))[0]
    start = logistic.fit_logistic(problem)
    chosen = choose_steepness(problem, start) * 4 / np.linalg.norm(start.w)
    pools = fixed_point.pool(problem, start, start.w, exact=False)

    def evidence(steepness):
        p = problem.fitter.fit(fixed_point.link_rule(problem, start.w, steepness / 4))
        likelihood = pools.sums @ np.log(p) + (pools.weights - pools.sums) @ np.log(1 - p)
        return likelihood - start.parameters * np.log(steepness)

    grid = [k for k in 2 ** (np.arange(-24, 9) / 4) if k >= 4 * start.band.typical_slope]
    best = max(grid, key=evidence)
    near = [k for k in grid if evidence(k) >= evidence(best) - 1 - n / 1000 and k <= max(best, 1.2)]
    assert chosen == pytest.approx(max(near))
