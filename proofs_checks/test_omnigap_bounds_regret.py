"""A small omnigap makes an omnipredictor (Hu, Tian and Yang), and what it does not promise."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.links import Logistic, PiecewiseLinear, Probit
from omnitron_reference.omnigap import omnigap_at
from omnitron_reference.population import Population
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import regret, squared_error
from proofs_checks.instances import OUTLIERS, TWO_POINTS, instances, linked_instances, predicted
from tests import strategies as some

shares = some.weights(3).map(lambda weights: weights / weights.sum())


@given(predicted(linked_instances(), n_heads=3), shares)
def test_regret_against_a_comparator_is_at_most_its_omnigap(implementation, drawn, head_weights):
    case, heads = drawn
    link = implementation.link(case.link)
    lost = regret(case.population, link, link.inverse(heads) @ head_weights, case.z)
    assert_at_most(lost, omnigap_at(case.population, heads, link, case.w, head_weights))


@given(
    predicted(instances(), n_heads=3, margin=0.001), shares, st.sampled_from([Logistic(), Probit()])
)
def test_a_longer_reach_covers_links_with_an_unbounded_inverse(
    implementation, drawn, head_weights, link
):
    case, heads = drawn
    link, lipschitz = implementation.link(link), max(case.lipschitz, link.lipschitz)
    actions = link.inverse(heads)
    limits = {"lipschitz": lipschitz, "radius": case.radius, "head_weights": head_weights}
    reach = abs(actions).max() + 1 / lipschitz
    certificate = implementation.omnigap(case.population, heads, **limits, reach=reach)
    assert_at_most(regret(case.population, link, actions @ head_weights, case.z), certificate)


def test_the_default_reach_does_not_cover_the_plain_logistic(implementation):
    population, p = Population([1.0], [0.5]), np.array([1e-9])
    lost = regret(population, Logistic(), Logistic().inverse(p), [0.0])
    assert lost > 3 * implementation.omnigap(population, p, lipschitz=0.25, radius=1.0)


def test_a_link_steeper_than_the_class_is_not_covered(implementation):
    p, steep = np.array([0.25, 0.75]), PiecewiseLinear([-0.25, 0.25], [0, 1])
    assert implementation.omnigap(TWO_POINTS, p, lipschitz=0.25, radius=1.0) == about(0)
    assert regret(TWO_POINTS, steep, steep.inverse(p), TWO_POINTS.x[:, 0]) == about(1 / 64)


def test_the_mean_of_heads_with_no_omnigap_can_have_a_large_one(implementation):
    population = Population(np.zeros(4), [0, 1, 0, 1], [1, 1, 3, 3])
    heads = np.array([[0.5, 0.75], [0.5, 0.25], [0, 0.25], [1, 0.75]])
    limits = {"lipschitz": 1.0, "radius": 1.0, "reach": 100.0}
    assert implementation.omnigap(population, heads, **limits) == 0
    assert implementation.omnigap(population, heads.mean(axis=1), **limits) > 6


def test_zero_omnigap_does_not_match_the_best_halfspace(implementation):
    p = np.full(4, 0.5)
    assert implementation.omnigap(OUTLIERS, p, lipschitz=4.0, radius=1.0) == 0
    assert OUTLIERS.mean((p >= 0.5) != OUTLIERS.y) == 1 / 2
    assert OUTLIERS.mean((OUTLIERS.x[:, 0] > 0) != OUTLIERS.y) == 1 / 9


def test_zero_omnigap_does_not_match_a_single_index_model_in_squared_error(implementation):
    p, link = np.full(4, 0.5), PiecewiseLinear([-1 / 8, 1 / 8], [0, 1])
    assert implementation.omnigap(OUTLIERS, p, lipschitz=link.lipschitz, radius=1.0) == 0
    assert squared_error(OUTLIERS, p) == 1 / 4
    assert squared_error(OUTLIERS, link(OUTLIERS.x[:, 0])) == 1 / 9
