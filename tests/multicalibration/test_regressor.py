"""One `MulticalibratedRegressor` gives the mean, the quantiles and other losses' actions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor

from omnitron import MulticalibratedRegressor
from omnitron.losses import Absolute, ActionTable, Custom, Log, Pinball


@pytest.mark.parametrize("n_noise_columns", [0, 3])
def test_one_distribution_gives_the_mean_054_and_the_median_five_sixths(n_noise_columns):
    """The label is 0 with probability 0.4, and otherwise uniform on [0.8, 1]."""
    y = np.append(np.zeros(2000), np.linspace(0.8, 1, 3000))
    X = np.column_stack([np.ones(5000), np.random.default_rng(0).random((5000, n_noise_columns))])
    model = MulticalibratedRegressor().fit(X, y)
    assert_allclose(model.predict(X), 0.54, rtol=1e-12)
    assert_allclose(model.predict_action(X, Absolute()), 5 / 6, atol=1e-3)  # the width of a bin


def widening(n, seed):
    """The first column moves the label, and the second widens it."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (n, 3))
    return X, 2 * X[:, 0] + np.exp(X[:, 1]) * random.normal(size=n)


class TestOnNewRows:
    X, y = widening(10000, seed=1)

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls):
        return MulticalibratedRegressor().fit(*widening(5000, seed=0))

    def test_the_mean_is_as_good_as_that_of_trees_fitted_for_it_alone(self, model):
        peer = HistGradientBoostingRegressor().fit(*widening(5000, seed=0))
        assert model.score(self.X, self.y) >= peer.score(self.X, self.y)

    @pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
    def test_quantiles_cover_each_group(self, model, q):
        covered = self.y <= model.predict_action(self.X, Pinball(q))
        for group in np.hstack([self.X < -0.5, self.X > 0.5]).T:
            # Three standard errors of a median from the group's 1,250 training rows.
            assert covered[group].mean() == pytest.approx(q, abs=0.045)

    def test_the_second_score_ranks_rows_by_their_spread(self, model):
        spread = model._scores[1](model._coder(self.X))
        assert np.corrcoef(spread, self.X[:, 1])[0, 1] > 0.9

    def test_quantiles_do_not_cross(self, model):
        quantiles = [model.predict_action(self.X, Pinball(q)) for q in (0.49, 0.5, 0.51)]
        assert np.all(np.diff(quantiles, axis=0) >= 0)

    def test_a_custom_loss_is_served(self, model):
        squared = Custom(lambda y, action: (y - action) ** 2, bounds=(-5, 5))
        actions = model.predict_action(self.X[:3], squared)
        assert_allclose(actions, model.predict(self.X[:3]), atol=1e-6)  # 1e-7 of the range

    def test_a_loss_on_binary_labels_is_refused(self, model):
        with pytest.raises(ValueError, match="a loss on binary labels"):
            model.predict_action(self.X, Log())


def test_a_large_table_gives_quantiles_that_cover_new_rows():
    (X, y), (new, new_y) = widening(20000, seed=0), widening(10000, seed=1)
    upper = MulticalibratedRegressor().fit(X, y).predict_action(new, Pinball(0.9))
    assert np.mean(new_y <= upper) == pytest.approx(0.9, abs=0.015)  # four standard errors


def test_groups_that_differ_only_in_shape_are_told_apart():
    """Both have mean 0 and the same spread."""
    X = pd.DataFrame({"shop": ["A"] * 400 + ["B"] * 400})
    y = np.append(np.tile([-1, -1, -1, 3], 100), np.tile([1, 1, 1, -3], 100))
    model = MulticalibratedRegressor().fit(X, y)
    assert_array_equal(model.predict_action(X, Absolute()), np.repeat([-1, 1], 400))


def test_groups_that_differ_only_in_rare_large_labels_are_told_apart():
    claims = np.append(np.zeros(1900), np.linspace(1, 2, 100))
    X, y = np.repeat([[0], [1]], 2000, axis=0), np.append(claims, 10 * claims)
    assert_allclose(MulticalibratedRegressor().fit(X, y).predict([[0], [1]]), [0.075, 0.75])


def test_named_actions_are_served():
    model = MulticalibratedRegressor().fit([["dry"], ["wet"]], [0, 20], sample_weight=[50, 50])
    table = ActionTable({"go": (0, 9), "stay": (1, 1)}, labels=(0, 20))
    assert model.predict_action([["wet"], ["dry"]], table).tolist() == ["stay", "go"]


def test_whole_weights_equal_repeated_rows_in_any_order():
    random = np.random.default_rng(0)
    (X, y), counts = widening(300, seed=0), random.integers(0, 4, 300)
    rows = random.permutation(np.repeat(np.arange(300), counts))
    weighted = MulticalibratedRegressor().fit(X, y, counts)
    assert len(weighted.distributions_) > 1
    assert_array_equal(
        weighted.predict(X), MulticalibratedRegressor().fit(X[rows], y[rows]).predict(X)
    )


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_the_unit_of_the_labels_does_not_matter(unit):
    X, y = np.repeat([[0], [1]], 10, axis=0), np.arange(20.0)
    assert_allclose(
        MulticalibratedRegressor().fit(X, unit * y).predict([[0], [1]]) / unit, [4.5, 14.5]
    )
