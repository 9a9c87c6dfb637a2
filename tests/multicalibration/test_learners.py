"""The classes of tests that the weak learners search."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator

from omnitron.multicalibration import Linear, Stumps
from omnitron.multicalibration._learners import bind


@pytest.mark.parametrize(
    ("mass", "limit", "thresholds"),
    [
        ([1, 1, 1, 90], 3, [0.5, 1.5, 2.5]),
        ([1] * 100, 3, [24.5, 49.5, 74.5]),
        ([0.1] * 100, 4, [19.5, 39.5, 59.5, 79.5]),
        ([1, 1, 1, 1, 90], 2, [3.5]),
        ([1, 1, 1, 1, 2], 2, [1.5, 3.5]),
    ],
)
def test_stumps_cut_every_gap_or_else_at_weighted_quantiles(mass, limit, thresholds):
    tests, _ = bind(Stumps(limit), np.c_[: len(mass)], np.array(mass, float))
    assert_array_equal(tests.thresholds, [thresholds])


def test_a_stump_is_1_above_its_threshold():
    tests, data = bind(Stumps(), [[0], [1], [2]], np.ones(3))
    assert_array_equal(tests.values((0, 1), data, np.zeros(3, int)), [0, 0, 1])


def test_a_linear_test_stays_within_one_on_new_rows():
    tests, _ = bind(Linear(), [[10], [20]], np.ones(2))
    assert_array_equal(tests.read([[-99], [17.5], [99]])[0], [[-1], [0.5], [1]])


def test_a_column_below_minus_one_is_no_test_as_it_stands():
    with pytest.raises(ValueError, match=r"X\[0, 0\] = -2"):
        bind(Linear(rescale=False), [[-2]], np.ones(1))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_names_are_compared_only_if_both_tables_have_them(order):
    fitted, new = [pd.DataFrame({"a": [0, 1]}), np.c_[[0, 1]]][order]
    assert_array_equal(bind(Linear(), fitted, np.ones(2))[0].read(new)[0], [[-1], [1]])


def test_a_learner_needs_both_fit_and_predict():
    with pytest.raises(TypeError, match="learner must be"):
        bind(SimpleNamespace(fit=None), [[0]], np.ones(1))


class Recorder(BaseEstimator):
    """Keeps what it is fitted to, and predicts the first column."""

    def fit(self, X, y, **options):
        self.rows, self.options = X[:, 0], options
        return self

    def predict(self, X):
        return X[:, 0]


class TestARegressor:
    X = np.c_[-1.0:6]
    cells = np.array([0, 0, 0, 0, 1, 1, 2])
    residuals = np.array([-0.5, 0.5, 0.25, 9, 0, 0, 9])

    def fits(self, mass):
        tests, data = bind(Recorder(), self.X, np.array(mass, float))
        return tests, tests.worst(data, self.cells, self.residuals, np.array(mass, float))

    def test_it_is_fitted_to_the_weighed_rows_of_each_cell_whose_residuals_vary(self):
        _, fits = self.fits([3, 3, 0, 0, 3, 3, 0])
        assert list(fits) == [0]
        assert (fits[0].rows.tolist(), fits[0].options) == ([-1, 0] * 10, {})

    def test_its_weights_average_one(self):
        _, fits = self.fits([2, 6, 0, 0, 1, 1, 0])
        assert_allclose(fits[0].options["sample_weight"], [0.5, 1.5] * 10)

    def test_its_test_is_1_where_it_predicts_a_positive_residual(self):
        tests, fits = self.fits([1] * 7)
        assert_array_equal(tests.values(fits, self.X, self.cells), [0, 0, 1, 1, 0, 0, 0])
