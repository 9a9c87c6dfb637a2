"""Multicalibration boosting and calibrated multiaccuracy, as functions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from omnitron import metrics
from omnitron.losses import Absolute, Costs, Custom
from omnitron.multicalibration import (
    Groups,
    Linear,
    Stumps,
    calibrated_multiaccuracy,
    multicalibrate,
)
from omnitron_reference import calibration
from omnitron_reference import multicalibration as reference
from omnitron_reference.population import Population
from tests.strategies import arrays, binary_labels, populations
from tests.tables import array_forms, logistic_table

ROUNDING = 1e-12  # sums of at most a thousand numbers in [-1, 1]
# No violation equals one of these, where rounding would decide whether to go on.
alphas = st.sampled_from([0.0031415926, 0.0271828182, 0.0577215664])
both_fits = pytest.mark.parametrize("fit", [multicalibrate, calibrated_multiaccuracy])


@st.composite
def problems(draw):
    """A population, a learner and its X, and the matrix of the tests that the learner searches."""
    population = draw(populations(min_rows=3, max_rows=12))
    x, weighed = population.x, population.x[population.weights > 0]
    learner = draw(st.sampled_from([Linear(rescale=False), Stumps(), Groups()]))
    if learner == Groups():
        x = draw(arrays(binary_labels, len(population), 3))
    tests = x
    if learner == Stumps():
        cuts = [(j, value) for j in range(x.shape[1]) for value in np.unique(weighed[:, j])]
        tests = np.column_stack([x[:, j] > value for j, value in cuts]).astype(float)
    return population, learner, x, tests


def assert_equals_reference(fast, slow, problem, **options):
    population, learner, x, tests = problem
    y, weights, weighed = population.y, population.weights, population.weights > 0
    partition = fast(x, y, learner, sample_weight=weights, **options)
    twin = slow(Population(None, y, weights), tests, **options)
    assert_allclose(partition.predict(x)[weighed], twin.p[weighed], rtol=0, atol=ROUNDING)
    assert partition.alpha == pytest.approx(twin.alpha, abs=ROUNDING)
    assert partition.n_rounds == len(twin.rounds)


@given(problems(), alphas)
def test_boosting_equals_the_reference(problem, alpha):
    assert_equals_reference(multicalibrate, reference.multicalibrate, problem, alpha=alpha)


@given(problems(), alphas)
def test_calibrated_multiaccuracy_equals_the_reference(problem, alpha):
    fits = calibrated_multiaccuracy, reference.calibrated_multiaccuracy
    assert_equals_reference(*fits, problem, alpha=alpha, bucket_width=alpha**2)


@given(problems(), alphas)
def test_the_widest_buckets_keep_both_guarantees(problem, alpha):
    population, learner, x, tests = problem
    p = calibrated_multiaccuracy(
        x, population.y, learner, alpha=alpha, sample_weight=population.weights
    ).predict(x)
    assert calibration.calibration_error(population, p) <= ROUNDING
    assert calibration.multiaccuracy_error(population, p, tests) <= alpha


def test_one_default_step_fits_a_linear_truth_however_little_the_test_varies():
    """The paper's step would go 1/300 of the way, and its buckets would keep every row apart."""
    x = np.linspace(-0.1, 0.1, 200)[:, None]
    y = 0.5 + 4 * x[:, 0]
    fit = calibrated_multiaccuracy(x, y, Linear(rescale=False), alpha=0.005)
    assert (fit.n_rounds, len(fit.means)) == (1, 4)


def test_the_widest_buckets_carry_over_to_new_rows():
    X, y = logistic_table(4000, 4)

    def error(width):
        fit = calibrated_multiaccuracy(X[:2000], y[:2000], Linear(), bucket_width=width)
        return np.mean((fit.predict(X[2000:]) - y[2000:]) ** 2)

    assert error(None) < 0.85 * min(error(0.01**2), y.var())


def test_buckets_that_undo_the_step_end_the_fit_above_its_target():
    fit = calibrated_multiaccuracy([[-1], [1]], [0.1, 0.3], Linear(), alpha=1e-4, bucket_width=0.5)
    assert (fit.n_rounds, fit.alpha) == (0, pytest.approx(0.1))


def test_alpha_is_what_an_audit_of_the_groups_finds():
    X, y = logistic_table(1000, 3)
    people = pd.DataFrame({"sex": np.where(X[:, 0] > 0, "F", "M"), "age": X[:, 1].round()})
    partition = multicalibrate(people, y, Groups(), alpha=0.005)
    found = metrics.multicalibration_error(y, partition.predict(people), people, n_bins=None)
    assert 0 < partition.alpha <= 0.005
    assert partition.alpha == pytest.approx(found, abs=ROUNDING)


def test_a_violation_that_cancels_across_cells_is_found():
    """Within a = 0 the group b is too low, and within a = 1 too high, so it is right on average."""
    masks = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    y = [0.1, 0.3, 0.9, 0.7]
    assert_allclose(multicalibrate(masks, y, Groups()).predict(masks), y)
    assert_allclose(
        calibrated_multiaccuracy(masks, y, Groups()).predict(masks), [0.2, 0.2, 0.8, 0.8]
    )


def test_linear_tests_do_not_depend_on_units():
    X, y = logistic_table(300, 3)
    moved = np.column_stack([X * [1e-200, 1, 1e307] + [0, 1000, 0], np.full(300, 7)])
    fits = [multicalibrate(x, y, Linear(), alpha=0.02).predict(x) for x in (X, moved)]
    assert_array_equal(*fits)


def test_stumps_on_quantiles_miss_at_most_the_mass_of_one_bin():
    X, y = logistic_table(500, 1)
    partition = multicalibrate(X, y, Stumps(max_thresholds=49), alpha=0.01)
    every_stump = (X > X.T).astype(float)
    alpha = calibration.partition_alpha(Population(X, y), partition.cells(X), every_stump)
    assert partition.alpha - ROUNDING <= alpha <= partition.alpha + 1 / 50


@both_fits
@pytest.mark.parametrize(
    "regressor", [DecisionTreeRegressor(max_depth=2), LinearRegression(), KNeighborsRegressor(19)]
)
def test_any_regressor_is_a_weak_learner(fit, regressor):
    X, y = logistic_table(3000, 2, signal=4)
    partition = fit(X[:1500], y[:1500], regressor, alpha=0.02)
    assert partition.alpha <= 0.02
    assert np.mean((partition.predict(X[1500:]) - y[1500:]) ** 2) < 0.8 * y.var()


def test_a_regressor_is_given_the_weights():
    X = [[0], [0], [1], [1]]
    partition = multicalibrate(X, [0, 1, 0, 1], LinearRegression(), sample_weight=[3, 1, 1, 3])
    assert_allclose(partition.predict([[0], [1]]), [0.25, 0.75])


@both_fits
@pytest.mark.parametrize("learner", [Linear(), Stumps(max_thresholds=15)], ids=repr)
class TestOnATable:
    X, y = logistic_table(400, 3)
    new = logistic_table(400, 3, seed=1)[0] * 2

    def test_whole_weights_equal_repeated_rows_in_any_order(self, fit, learner):
        random = np.random.default_rng(0)
        counts = random.integers(0, 4, 400)
        rows = random.permutation(np.repeat(np.arange(400), counts))
        weighted = fit(self.X, self.y, learner, sample_weight=counts)
        repeated = fit(self.X[rows], self.y[rows], learner)
        assert_array_equal(weighted.predict(self.new), repeated.predict(self.new))

    @pytest.mark.parametrize("weight", [1 / 400, 1e-300, 1e300])
    def test_equal_weights_equal_none(self, fit, learner, weight):
        weighted = fit(self.X, self.y, learner, sample_weight=np.full(400, weight))
        plain = fit(self.X, self.y, learner)
        assert_allclose(weighted.predict(self.new), plain.predict(self.new), atol=ROUNDING)

    def test_the_training_rows_fill_the_cells_as_recorded(self, fit, learner):
        partition = pickle.loads(pickle.dumps(fit(self.X, self.y, learner)))
        cells = partition.cells(self.X)
        assert_allclose(np.bincount(cells) / 400, partition.mass)
        assert_allclose(np.bincount(cells, self.y) / np.bincount(cells), partition.means)

    @pytest.mark.parametrize("max_rounds", [0, 1])
    def test_max_rounds_stops_it_above_the_target(self, fit, learner, max_rounds):
        partition = fit(self.X, self.y, learner, alpha=1e-3, max_rounds=max_rounds)
        assert partition.n_rounds == max_rounds
        assert partition.alpha > 1e-3

    def test_the_form_of_the_data_does_not_matter(self, fit, learner):
        X = (3 * self.X[:60]).round()
        expected = fit(X, self.y[:60], learner).predict(X)
        for form in array_forms.values():
            assert_array_equal(fit(form(X), form(self.y[:60]), learner).predict(form(X)), expected)


def test_a_new_label_belongs_to_no_group():
    partition = multicalibrate(["a", "b", "c"], [1, 0.25, 0.25], Groups())
    assert partition.predict(["unseen"]) == 0.25


class TestDecisions:
    groups = ("low", "even", "high")
    partition = multicalibrate(groups, [0.2, 0.5, 0.9], Groups())

    def test_the_agnostic_classifier_says_1_from_a_half(self):
        assert_array_equal(self.partition.classify(self.groups), [0, 1, 1])

    def test_actions_are_best_for_each_cell(self):
        quartic = Custom(lambda y, action: (y - action) ** 4, bounds=(0, 1))
        odds = np.cbrt([1 / 4, 1, 9])
        actions = self.partition.predict_action(self.groups, quartic)
        assert_allclose(actions, odds / (1 + odds), atol=1e-7)  # what Custom promises

    def test_costs_may_differ_within_a_cell(self):
        costs = Costs(false_negative=[1, 9])
        assert_array_equal(self.partition.predict_action(["low", "low"], costs), [0, 1])

    def test_a_class_is_not_a_loss(self):
        with pytest.raises(TypeError, match="make an instance"):
            self.partition.predict_action(self.groups, Absolute)


@both_fits
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [-1, 1]}, r"y\[0\] = -1.0"),
        ({"y": []}, "y is empty"),
        ({"y": [0, 1, 1]}, "X has 2 rows, but y has 3"),
        ({"X": [[0], [np.nan]]}, r"X\[1, 0\] = nan"),
        ({"X": [0, 1]}, r"X must have shape \(rows, columns\)"),
        ({"alpha": 0}, "alpha must be at least"),
        ({"alpha": 1.5}, "alpha must be at most 1"),
        ({"max_rounds": -1}, "max_rounds must be an integer"),
        ({"sample_weight": [1, np.nan]}, r"sample_weight\[1\] = nan"),
        ({"learner": Linear(rescale=False)}, r"X\[1, 0\] = 2.0"),
        ({"learner": Stumps(0)}, "max_thresholds must be an integer"),
        ({"learner": Stumps}, "learner must be"),
        ({"learner": LinearRegression}, "learner must be"),
    ],
)
def test_bad_input_is_named(fit, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(**{"X": [[0], [2]], "y": [0, 1], "learner": Stumps()} | change)


@pytest.mark.parametrize("columns", [["b", "a"], ["a"]])
def test_new_rows_must_have_the_same_columns(columns):
    X = pd.DataFrame({"a": [0, 1], "b": [5, 5]})
    with pytest.raises(ValueError, match="in the fit"):
        multicalibrate(X, [0, 1], Stumps()).predict(X[columns])
