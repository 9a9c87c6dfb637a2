"""`CalibratedMultiaccurateClassifier` has the two properties that it is named for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from omnitron import CalibratedMultiaccurateClassifier, metrics
from omnitron.losses import Costs
from omnitron.multicalibration import Groups, Linear, Stumps
from tests.tables import logistic_table, unit_ball_table

X, y = unit_ball_table(2000, 4)


def test_it_is_calibrated_and_multiaccurate_on_the_training_rows():
    model = CalibratedMultiaccurateClassifier(Linear(rescale=False), alpha=0.004).fit(X, y)
    p, margin = model.predict_proba(X)[:, 1], 0.004**2
    assert metrics.calibration_error(y, p, n_bins=None) <= margin
    assert metrics.multiaccuracy_error(y, p, X) == pytest.approx(model.alpha_, abs=margin)
    assert model.alpha_ <= 0.004


def test_the_defaults_carry_over_to_new_rows():
    """They gain most of what the true model gains. Memorised rows would lose to a constant."""
    X, y = logistic_table(4000, 4)
    ours, true_model = (
        np.mean((model.fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1] - y[2000:]) ** 2)
        for model in (CalibratedMultiaccurateClassifier(), LogisticRegression())
    )
    assert ours < (true_model + y.var()) / 2


def test_weights_that_sum_to_one_give_the_unweighted_fit():
    weighted = CalibratedMultiaccurateClassifier().fit(X, y, np.full(2000, 1 / 2000))
    plain = CalibratedMultiaccurateClassifier().fit(X, y)
    assert_allclose(weighted.predict_proba(X), plain.predict_proba(X), atol=1e-12)  # rounding


def test_separable_classes_get_probabilities_strictly_inside():
    x = [[0.2], [0.3], [0.6], [0.9]]
    p = CalibratedMultiaccurateClassifier().fit(x, [0, 0, 1, 1]).predict_proba(x)[:, 1]
    assert 0 < p[0] < 0.5 < p[3] < 1


@pytest.mark.parametrize(
    ("alpha", "weights", "margin"),
    [
        ("auto", None, 1 / 8),
        ("auto", [50, 50], 1 / 400),
        ("auto", [1e9] * 2, 1e-6),
        (0.4, None, 0.16),
    ],
)
def test_probabilities_are_kept_alpha_squared_from_0_and_1(alpha, weights, margin):
    model = CalibratedMultiaccurateClassifier(alpha=alpha).fit([[0], [1]], [0, 1], weights)
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [margin, 1 - margin])


def test_the_loosest_alpha_gives_even_chances():
    model = CalibratedMultiaccurateClassifier(alpha=1).fit([[0], [1]], [0, 1])
    assert_array_equal(model.predict_proba([[0]]), 0.5)


def test_named_groups_lead_to_actions():
    model = CalibratedMultiaccurateClassifier(Groups())
    model.fit(["A", "A", "B", "B"], ["no", "yes", "no", "yes"], [900, 100, 700, 300])
    assert_array_equal(model.predict_action(["A", "B"], Costs(false_negative=4)), [0, 1])


def test_a_grid_search_finds_the_learner_that_suits_the_labels():
    grid = {"learner": [Linear(), Stumps()]}
    search = GridSearchCV(CalibratedMultiaccurateClassifier(), grid, cv=2)
    assert search.fit(X, abs(X[:, 0]) < 0.15).best_params_ == {"learner": Stumps()}
