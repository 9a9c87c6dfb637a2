"""The Omnitron on fresh rows (Hu, Tian and Yang): its omnigap on the population, less oracle error.

Seeds are fixed, and each check's verdict is wrong for at most one choice of seeds in 1,000.
"""

from math import log, sqrt

import numpy as np
from scipy import stats

from omnitron_reference.population import Population
from proofs_checks.definitions import oracle_error
from proofs_checks.implementations import Fast

CHANCE_OF_ERROR = 1e-3
POPULATION = Population([[1, 0], [-1, 0], [0.6, -0.8]], [0.95, 0.05, 0.7], [4, 4, 1])
# L = R = 1. Links this flat leave the gradient large, so a run that strays breaks the bounds.
LIMITS = {"lipschitz": 0.05, "radius": 1.0}
REACH = 1 + 1 / LIMITS["lipschitz"]

DELTA, LONG_RUN = 0.01, 900
ALLOWANCE = (1 + 4 * sqrt(2 * log(4 / DELTA))) / sqrt(LONG_RUN)


def draw(population, n, random):
    rows = random.choice(len(population), n, p=population.mass)
    return Population(population.x[rows], random.random(n) < population.y[rows])


def omnigap_and_oracle_error(implementation, steps, oracle):
    run = implementation.stochastic_omnitron(POPULATION, steps, oracle, **LIMITS)
    errors = [
        oracle_error(POPULATION, p, w, LIMITS["lipschitz"], REACH)
        for p, w in zip(run.heads.T, run.coef, strict=True)
    ]
    return implementation.omnigap(POPULATION, run.heads, **LIMITS), np.mean(errors)


def excesses(implementation, n_iter, n_runs):
    """The omnigap less the mean oracle error, for independent runs."""
    random = np.random.default_rng(0)
    samples = [[draw(POPULATION, n, random) for n in (n_iter, 6)] for _ in range(n_runs)]
    return np.array([np.subtract(*omnigap_and_oracle_error(implementation, *s)) for s in samples])


def test_the_omnitron_bound_holds_with_high_probability(implementation):
    n_runs = 6 if isinstance(implementation, Fast) else 2
    n_over = sum(excesses(implementation, LONG_RUN, n_runs) > ALLOWANCE)
    assert n_over <= stats.binom.isf(CHANCE_OF_ERROR, n_runs, DELTA)


def test_the_omnitron_bound_holds_in_expectation(implementation):
    """The upper confidence limit of the mean, by Student's t, is below 2LR / √T."""
    n_iter, n_runs = 64, 10
    found = excesses(implementation, n_iter, n_runs)
    margin = stats.t.isf(CHANCE_OF_ERROR, n_runs - 1) * stats.sem(found)
    assert found.mean() + margin <= 2 / sqrt(n_iter)


def test_rows_from_another_distribution_break_the_omnitron_bound():
    flipped = Population(POPULATION.x, 1 - POPULATION.y, POPULATION.weights)
    steps = draw(flipped, LONG_RUN, np.random.default_rng(0))
    value, error = omnigap_and_oracle_error(Fast(), steps, POPULATION)
    assert value - error > ALLOWANCE


def test_the_omnitron_bound_needs_its_oracle_error():
    steps = draw(POPULATION, LONG_RUN, np.random.default_rng(0))
    value, _ = omnigap_and_oracle_error(Fast(), steps, oracle=Population([[1, 0]], [1]))
    assert value > ALLOWANCE
