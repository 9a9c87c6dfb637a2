"""The regressor's trees are judged on rows that they have not seen, and stop when those say so."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._estimators import multicalibrated_regressor


@pytest.fixture
def cross_fit(monkeypatch):
    """Runs `_cross_fit` on labels 0 and 2, with trees of squared error `error(k)` at stage k."""

    def run(error, n=40, n_folds=5):
        class Trees:
            def __init__(self, **options):
                self.options = options

            def set_params(self, max_iter):
                self.n_trees = max_iter
                return self

            def fit(self, codes, target, weights):
                self.folds = set(codes[:, 1])

            def staged_predict(self, codes):
                assert self.folds == set(range(n_folds)) - set(codes[:, 1])
                assert len(self.folds) >= n_folds // 2
                for k in range(1, self.n_trees + 1):
                    yield 2.0 * codes[:, 0] + np.sqrt(error(k))

        monkeypatch.setattr(multicalibrated_regressor, "HistGradientBoostingRegressor", Trees)
        codes = np.c_[:n] % [2, n_folds]
        target = 2.0 * codes[:, 0]
        trees, predictions = multicalibrated_regressor._cross_fit(
            codes, target, np.ones(n), codes[:, 1]
        )
        return trees, (target - predictions) ** 2

    return run


@pytest.mark.parametrize(
    ("error", "n_trees"),
    [
        (lambda k: 0.5 * (1 - 0.00195) ** (k / 10), 20),
        (lambda k: 0.5 * (1 - 0.00205) ** (k / 10), 300),
        (lambda k: 0.99 ** min(k, 50), 60),
        (lambda k: 0.99**k if k <= 20 else 2, 40),
    ],
    ids=["too slow", "just fast enough", "levels off", "gets worse"],
)
def test_trees_are_added_while_the_last_ten_gain_a_fifth_of_a_percent(cross_fit, error, n_trees):
    trees, errors = cross_fit(error)
    assert [fit.n_trees for fit in trees] == [n_trees] * 5
    assert_allclose(errors, error(n_trees))


def test_trees_that_do_no_better_than_a_constant_are_dropped(cross_fit):
    trees, errors = cross_fit(lambda k: 1 + (20 - k) / 99)
    assert trees == []
    assert_array_equal(errors, 1)


@pytest.mark.parametrize(
    ("n", "n_folds", "n_fits"),
    [(24, 5, 0), (25, 5, 5), (40, 1, 0), (40, 2, 2), (19_999, 5, 5), (20_000, 5, 2)],
)
def test_trees_need_25_rows_in_two_folds_and_many_rows_need_only_two(cross_fit, n, n_folds, n_fits):
    assert len(cross_fit(lambda k: 0.5, n, n_folds)[0]) == n_fits


def test_larger_tables_get_larger_trees_that_hold_back_no_rows_of_their_own(cross_fit):
    small, large = (cross_fit(lambda k: 0.5, n)[0][0].options for n in (40, 10_000))
    assert small["max_leaf_nodes"] < large["max_leaf_nodes"] < np.cbrt(10_000)
    assert not large["early_stopping"]
