"""What scikit-learn's estimator checks would test, if they did not skip one-column estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from omnitron import DoubleIndexClassifier, LipschitzIsotonicRegression
from tests.tables import array_forms, logistic_table

X, Y = logistic_table(200, 1, seed=3, signal=4)
X = np.round(10 * X) * np.sign(np.cov(X[:, 0], Y)[0, 1])


@pytest.fixture(
    params=[DoubleIndexClassifier(), LipschitzIsotonicRegression(0.05, y_max=0.9)], ids=repr
)
def estimator(request):
    return clone(request.param)


def output(model, rows=X):
    return getattr(model, "predict_proba", model.predict)(rows)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_the_checks_that_need_no_data_pass(estimator, check):
    check(type(estimator).__name__, estimator)


def test_fit_returns_self_and_changes_neither_parameters_nor_data(estimator):
    parameters, rows, labels = estimator.get_params(), X.copy(), Y.copy()
    assert estimator.fit(rows, labels) is estimator
    assert estimator.get_params() == parameters
    assert_array_equal(np.c_[rows, labels], np.c_[X, Y])


def test_predicting_before_fitting_is_the_usual_error(estimator):
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_a_second_fit_forgets_the_first(estimator):
    assert_array_equal(output(estimator.fit(-X, Y).fit(X, Y)), output(clone(estimator).fit(X, Y)))


def test_it_pickles(estimator):
    assert_array_equal(output(pickle.loads(pickle.dumps(estimator.fit(X, Y)))), output(estimator))


def test_a_rows_prediction_does_not_depend_on_the_others(estimator):
    assert_array_equal(output(estimator.fit(X, Y), X[::-7]), output(estimator)[::-7])


@pytest.mark.parametrize("held", [*array_forms.values(), pd.DataFrame, np.ravel])
def test_any_form_of_the_column_gives_the_same_fit(estimator, held):
    expected = output(clone(estimator).fit(X, Y))
    assert_array_equal(output(estimator.fit(held(X), pd.Series(Y > 0)), held(X)), expected)


def test_whole_weights_repeat_rows_in_any_order(estimator):
    counts = np.arange(200) % 3
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(200), counts))
    expected = output(clone(estimator).fit(X[rows], Y[rows]))
    assert_allclose(output(estimator.fit(X, Y, counts / 77)), expected, atol=1e-12)  # rounding


def test_it_cross_validates_in_a_pipeline(estimator):
    pipeline = make_pipeline(StandardScaler(with_std=False), estimator)
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([], []), "empty|0 sample"),
        (([0, np.nan], [0, 1]), r"X\[1\] = nan"),
        (([[0, 1], [1, 2]], [0, 1]), "X must be one-dimensional"),
        (([0, 1, 2], [0, 1]), "y has 2 entries"),
        (([0, 1], [0, 1], [1, np.nan]), r"sample_weight\[1\] = nan"),
        (([0, 1], [0, 1], [0, 0]), "sample_weight is all zero"),
    ],
)
def test_bad_data_is_named(estimator, data, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data)
