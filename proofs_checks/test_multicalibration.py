"""Multicalibration gives omniprediction (Gopalan, Kalai, Reingold, Sharan and Wieder)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import losses
from omnitron_reference.calibration import partition_alpha
from omnitron_reference.population import Population
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import expected_loss
from proofs_checks.implementations import ABSOLUTE, HINGE, pinball
from proofs_checks.instances import OUTLIERS, TWO_POINTS, audited
from tests import strategies as some

# Each of the losses has a best action at a label, or for the hinge at ±1.
LABELS = np.array([0.0, 0.25, 0.5, 1.0])
ACTIONS = np.array([-1.0, *LABELS])
lipschitz_losses = st.sampled_from([(ABSOLUTE, 1), (HINGE, 1), (pinball(0.2), 0.8)])


@st.composite
def sums_of_tests(draw, tests):
    """The values of some h = constant + Σ w_c c, and W = Σ |w_c|."""
    w = draw(some.arrays(some.between(-1.0, 1.0), tests.shape[1]))
    return draw(some.between(-1.0, 1.0)) + tests @ w, abs(w).sum()


def least_loss(population, cells, loss, labels, probabilities):
    """The expected loss of each cell's best action against its distribution of labels."""
    distributions = population.conditional_mean(probabilities, cells)
    return population.mean((distributions @ loss(labels[:, None], ACTIONS)).min(axis=1))


def least_binary_loss(population, cells, loss):
    probabilities = np.column_stack([1 - population.y, population.y])
    return least_loss(population, cells, loss, np.array([0.0, 1.0]), probabilities)


@given(audited(), some.lipschitz_losses(), st.data())
def test_any_partition_loses_at_most_two_b_w_alpha(drawn, lipschitz_loss, data):
    (population, tests), (loss, slope) = drawn, lipschitz_loss
    cells = data.draw(some.partitions(len(population)))
    h, size = data.draw(sums_of_tests(tests))
    lost = least_binary_loss(population, cells, loss) - expected_loss(population, loss, h)
    assert_at_most(lost, 2 * slope * size * partition_alpha(population, cells, tests))


@given(audited(), st.sampled_from([0.02, 0.1]), lipschitz_losses, st.data())
def test_a_boosted_partition_is_an_omnipredictor(
    implementation, drawn, alpha, lipschitz_loss, data
):
    (population, tests), (loss, slope) = drawn, lipschitz_loss
    h, size = data.draw(sums_of_tests(tests))
    action = implementation.multicalibrate(population, tests, alpha).action(loss)
    mine, theirs = (expected_loss(population, loss.reference, t) for t in (action, h))
    assert_at_most(mine - theirs, 2 * slope * size * alpha)


@given(audited(), st.data())
def test_squared_loss_is_covered_with_its_slope_on_the_range_of_actions(drawn, data):
    population, tests = drawn
    cells = data.draw(some.partitions(len(population)))
    h, size = data.draw(sums_of_tests(tests))
    p = population.conditional_mean(population.y, cells)
    mine, theirs = (expected_loss(population, losses.squared, action) for action in (p, h))
    slope = 2 * max(1, *abs(h), *abs(1 - h))
    assert_at_most(mine - theirs, 2 * slope * size * partition_alpha(population, cells, tests))


def test_the_factor_two_cannot_be_lowered():
    """h = y is the one test, so B = W = 1."""
    cells, h = np.zeros(2), TWO_POINTS.y
    assert expected_loss(TWO_POINTS, losses.absolute, h) == 0
    lost = least_binary_loss(TWO_POINTS, cells, losses.absolute)
    assert lost == 2 * partition_alpha(TWO_POINTS, cells, h)


def test_a_loss_that_is_not_convex_is_not_covered():
    def capped(label, action):
        return np.minimum(abs(label - action), 1)

    cells, h = np.zeros(4), 0.5 + 4 * OUTLIERS.x[:, 0]
    assert partition_alpha(OUTLIERS, cells, OUTLIERS.x) == 0
    assert least_binary_loss(OUTLIERS, cells, capped) == 1 / 2
    assert expected_loss(OUTLIERS, capped, h) == 1 / 9


@given(audited(max_rows=5), st.just(0.5) | some.between(0.05, 0.95), st.data())
def test_with_several_label_values_the_bound_is_b_w_alpha(drawn, quantile, data):
    population, tests = drawn
    counts = np.array([data.draw(some.weights(len(LABELS))) for _ in tests])
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    cells = data.draw(some.partitions(len(population), max_cells=2))
    h, size = data.draw(sums_of_tests(tests))
    loss, slope = losses.pinball(quantile), max(quantile, 1 - quantile)
    theirs = population.mean((probabilities * loss(LABELS, h[:, None])).sum(axis=1))
    lost = least_loss(population, cells, loss, LABELS, probabilities) - theirs
    assert_at_most(lost, slope * size * partition_alpha(population, cells, tests, probabilities))


def test_multicalibrating_only_the_mean_of_a_real_label_is_not_enough():
    """Both rows have mean label 1/2, but different spreads, which the test tells apart."""
    probabilities = np.array([[0, 0, 1, 0], [0.5, 0, 0, 0.5]])
    population = Population([0.0, 1.0], probabilities @ LABELS)
    cells, loss, h = np.zeros(2), losses.pinball(0.9), np.array([[0.5], [1.0]])
    assert partition_alpha(population, cells, population.x) == 0
    theirs = population.mean((probabilities * loss(LABELS, h)).sum(axis=1))
    assert least_loss(population, cells, loss, LABELS, probabilities) - theirs == about(0.025)


def test_the_bound_for_a_binned_label_does_not_reach_the_real_one():
    """With one bin α is zero, while the test is the real label itself."""
    real, cells = np.array([0.0, 0.25]), np.zeros(2)
    population = Population(real, real)
    assert partition_alpha(population, cells, population.x, np.ones((2, 1))) == 0
    assert least_loss(population, cells, losses.absolute, real, np.eye(2)) == 1 / 8


@given(audited(), st.sampled_from([0.02, 0.1]), st.data())
def test_thresholding_at_a_half_is_an_agnostic_learner(implementation, drawn, alpha, data):
    """It errs at most OPT + ε + 2Wα, if the best classifier is within ε of some h."""
    population, tests = drawn
    h, size = data.draw(sums_of_tests(tests))
    rival = data.draw(st.just(1.0 * (h >= 0.5)) | some.arrays(some.binary_labels, len(h)))
    fit = implementation.multicalibrate(population, tests, alpha)
    mine, theirs = (
        expected_loss(population, losses.absolute, guess) for guess in (fit.classes, rival)
    )
    reached = partition_alpha(population, fit.cells, tests)
    assert_at_most(mine - theirs, population.mean(abs(rival - h)) + 2 * size * reached)


def test_agnostic_learning_needs_a_sum_of_tests_near_the_classifier(implementation):
    """A halfspace is a threshold of the test x, but not near any multiple of it."""
    fit = implementation.multicalibrate(OUTLIERS, OUTLIERS.x, 0.01)
    assert partition_alpha(OUTLIERS, fit.cells, OUTLIERS.x) == 0
    assert expected_loss(OUTLIERS, losses.absolute, fit.classes) == 1 / 2
    assert expected_loss(OUTLIERS, losses.absolute, OUTLIERS.x[:, 0] > 0) == 1 / 9
