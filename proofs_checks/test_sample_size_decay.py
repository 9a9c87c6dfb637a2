"""Hu, Tian and Yang's sample sizes have unstated constants, so only the decay is checked.

Seeds are fixed. Over other seeds each slope has a standard deviation of 0.05, and its mean is five
of those from its limit: a bootstrap puts the chance of a false alarm below 1 in 1,000.
"""

import numpy as np
import pytest
from hypothesis import given

from omnitron import isotron
from omnitron_reference.omnigap import omnigap_at
from proofs_checks.bounds import assert_at_most
from proofs_checks.experiments import sample_size
from proofs_checks.experiments.populations import agnostic
from proofs_checks.instances import bi_lipschitz_instances, predicted

POPULATION, SIZES = agnostic(n_points=128), np.array([32, 256, 2048])


def decay(learner):
    return sample_size.decay(SIZES, sample_size.mean_omnigaps(learner, POPULATION, SIZES, 12))


def test_the_population_omnigap_falls_at_least_as_the_fourth_root_of_the_rows():
    assert decay(sample_size.lipschitz_isotron) <= -1 / 4


def test_for_bi_lipschitz_links_it_falls_at_least_as_the_square_root():
    assert decay(sample_size.bi_lipschitz_isotron) <= -1 / 2


def test_a_learner_that_ignores_new_rows_shows_no_decay():
    def stubborn(population, x, y):
        return sample_size.lipschitz_isotron(population, x[:32], y[:32])

    assert decay(stubborn) > -1 / 8


@given(predicted(bi_lipschitz_instances(), n_heads=2))
def test_the_bi_lipschitz_omnigap_covers_every_bi_lipschitz_link(drawn):
    case, heads = drawn
    limits = case.limits | {"min_slope": case.min_slope}
    covering = sample_size.bi_lipschitz_omnigap(case.population, heads, **limits)
    assert_at_most(omnigap_at(case.population, heads, case.link, case.w), covering)


@pytest.mark.parametrize("n_iter", [4, 400])
def test_with_a_least_slope_isotron_bounds_the_bi_lipschitz_omnigap(n_iter):
    limits = sample_size.LIMITS | {"min_slope": sample_size.MIN_SLOPE}
    heads = isotron(POPULATION.x, POPULATION.y, **limits, n_iter=n_iter).predict_heads(POPULATION.x)
    bound = POPULATION.largest_norm * limits["radius"] / np.sqrt(n_iter)
    assert sample_size.bi_lipschitz_omnigap(POPULATION, heads, **limits) <= bound
